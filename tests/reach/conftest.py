import os
import secrets
import sys
from pathlib import Path

import pytest

from tests.support import programs


@pytest.fixture(scope="module")
def postgres():
    with programs.postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    name = f"db_{secrets.token_hex(4)}"
    postgres.ask(f"CREATE DATABASE {name}", "postgres")
    return name


@pytest.fixture
def toolchain(monkeypatch, sandbox):
    """Commands get this Python, which has Django, and the programs that scripts/test installed."""
    folders = [Path(sys.executable).parent, Path(sys.base_prefix, "bin"), programs.INSTALLED]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
