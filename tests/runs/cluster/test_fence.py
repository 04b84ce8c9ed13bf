"""The check that a job makes just before its effect."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.backends.signals import connection_created

from runs.engine.calls import fence
from runs.engine.state.journal import Fenced
from runs.models import Run
from tests.support.api import step


@pytest.fixture
def run(idle_ws):
    yield Run.objects.get(pk=idle_ws.run(step("wait", seconds=0)).id)
    fence.disconnect()


@pytest.fixture
def opened():
    """The database connections that other threads open."""
    connections = []

    def note(connection, **_):
        connections.append(connection.connection)

    fence.disconnect()
    connection_created.connect(note)
    yield connections
    connection_created.disconnect(note)


def test_only_the_holder_of_the_current_epoch_passes(run):
    fence.check(run.pk, run.epoch)

    Run.objects.update(epoch=run.epoch + 1)

    with pytest.raises(Fenced):
        fence.check(run.pk, run.epoch)


def test_many_effects_at_once_share_one_connection(run, opened):
    with ThreadPoolExecutor(20) as jobs:
        list(jobs.map(lambda _: fence.check(run.pk, run.epoch), range(100)))

    assert len(opened) == 1


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no server.")
def test_a_lost_connection_is_opened_again(run, opened):
    fence.check(run.pk, run.epoch)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 30000)", [opened[0].info.backend_pid])

    fence.check(run.pk, run.epoch)

    assert len(opened) == 2
