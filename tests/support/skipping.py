"""What happens to a test that needs a program which this machine lacks."""

import os

import pytest


def skip_or_fail(reason):
    """CI has everything, so there a test that cannot run is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
