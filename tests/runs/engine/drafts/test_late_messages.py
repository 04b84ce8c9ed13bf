"""What people say between a review's approval and the end of its merge."""

import pytest

from runs.cluster import leases, queue
from runs.engine import lifecycle
from runs.engine.state.journal import Journal
from runs.models import Run
from tests.support.drafts import in_draft

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def approved(project, driver):
    """A run whose review is approved, and that no driver has taken up since."""
    run = in_draft(project, "echo new > new.txt")
    card = run.review()
    driver.stop()
    run.decide(card, "approve")
    return run


def lose_its_driver_until_a_card_asks():
    lease = leases.take("tests")
    for _ in range(leases.MOST_CRASHES):
        (journal,) = queue.claim(lease, [])
        leases.release(journal.run.pk, journal.run.epoch, "Its worker stopped.", crashed=True)


def goals_after(run):
    return list(Run.objects.exclude(pk=run.id).values_list("goal", flat=True))


def test_a_message_starts_the_next_run_but_an_answer_to_try_again_does_not(
    approved, project, start_driver
):
    lose_its_driver_until_a_card_asks()
    approved.choose("answer", "question", comment="Try again.")
    with Journal.open(approved.id, "ada") as journal:
        lifecycle.tell(journal, "Now add a test.")
    start_driver()
    approved.completes()
    assert project.read("new.txt") == "new\n"
    assert goals_after(approved) == ["Now add a test."]
