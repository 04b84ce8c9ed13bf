import pytest

from tests.support.drafts import LINES, no_copy_is_left


@pytest.fixture(autouse=True)
def needs_the_sandbox(sandbox):
    pass


@pytest.fixture
def project(ws, git):
    """A workspace that is a repository with one commit."""
    ws.write("a.txt", LINES)
    ws.write("src/b.txt", "b\n")
    ws.write(".gitignore", "*.log\n.env\nnode_modules/\n")
    git("add", ".")
    git("commit", "-m", "First")
    no_copy_is_left()  # the driver removes those of earlier tests
    return ws
