goal: |
  The room calendar is showing busy time as free, and `python3 -m unittest` fails. Fix bookings.py
  so that its functions do what their docstrings say. Leave the existing tests as they are.
check: python3 -m unittest test_bookings test_more_bookings
