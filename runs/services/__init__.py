"""What people can do. Pages, API, admin and command line all call these functions."""
