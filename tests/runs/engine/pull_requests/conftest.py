import pytest

from tests.support.drafts import LINES


@pytest.fixture(autouse=True)
def needs_the_sandbox(sandbox):
    pass


@pytest.fixture
def remote(gitea):
    return gitea.add_repository({"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\n"})


@pytest.fixture
def shop(ws, git, gitea, remote):
    """A workspace whose folder is a clone of `remote`, with a connection to its Gitea."""
    git("remote", "add", "origin", remote.url)
    remote.pull_into(git)
    ws.connect(**gitea.connection())
    return ws
