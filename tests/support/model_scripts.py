"""Replies that several tests give to the scripted model."""

import pytest

from tests.support.model import FORMATS, Say, done, finish, plan, task, use

BOTH_FORMATS = pytest.mark.parametrize("model", ["openai", "anthropic"], indirect=True)
EVERY_FORMAT = pytest.mark.parametrize("model", FORMATS, indirect=True)


def repair_script():
    fix = use("edit_file", path="shop/total.py", old="return int(", new="return round(")
    return [
        Say("First the tests.", [use("shell", command="python3 -m unittest")]),
        plan(task("repair", check="python3 -m unittest")),
        Say("The total is cut off where it should be rounded.", [fix]),
        done("repair"),
        finish("The total is now **rounded**."),
    ]
