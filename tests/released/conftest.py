"""These tests use only what a release promises: commands, HTTP, `helix_operator` and the tables."""

import os
from contextlib import closing

import pytest

from tests.released.release import all_releases
from tests.released.upgrade import Upgrade
from tests.support.http import Inbox
from tests.support.model import Model
from tests.support.server import Server

# A pinned data folder holds a SQLite database, so on PostgreSQL there is only the backup.
WAYS = ["restored"] if os.environ.get("TEST_POSTGRES_URL") else ["in place", "restored"]


@pytest.fixture(scope="module", params=all_releases(), ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture(scope="module", params=WAYS)
def upgrade(request, release, tmp_path_factory):
    """The tests share it, so each one keeps to runs and files that no other changes."""
    server = Server(tmp_path_factory.mktemp("released"))
    with Model().running() as model, Inbox().running() as inbox, closing(server):
        yield Upgrade(release, server, model, inbox, restored=request.param == "restored").start()


@pytest.fixture
def shop(upgrade):
    return upgrade.workspace("shop")


@pytest.fixture
def scripted(upgrade):
    """The saved model, without what an earlier test left in its script."""
    upgrade.model.replies.clear()
    upgrade.model.requests.clear()
    return upgrade.model
