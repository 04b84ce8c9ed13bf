"""`python -m helixsite` is the same as `helix`."""

from helixsite.cli import main

main(prog_name="helix")
