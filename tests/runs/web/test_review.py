"""The review's page, used as a browser without JavaScript uses it."""

import re

import pytest
from django.test import Client

from runs.models import Decision, UnsentNote
from tests.support.api import sh
from tests.support.drafts import LINES, changed, in_draft, work
from tests.support.forms import open_form
from tests.support.model import finish
from tests.support.pages import files_on, link, words_of

pytestmark = pytest.mark.usefixtures("sandbox")
EDIT = "sed -i 's/^line 10$/agent/' a.txt"


@pytest.fixture
def project(ws, git):
    ws.write("a.txt", LINES)
    ws.write("b.txt", "b\n")
    ws.write(".gitignore", "*.log\n")
    git("add", ".")
    git("commit", "-m", "First")
    return ws


@pytest.fixture
def signed_in(member):
    def as_member(*details):
        client = Client()
        client.force_login(member(*details).user)
        return client

    return as_member


def page_of(run):
    return f"/cards/{run.review()['id']}/"


def text_at(client, address):
    return words_of(client.get(address).text.partition("<main")[2])


def add_note(client, page, line, text, path="a.txt"):
    form = open_form(client, f"{page}?diff={path}", "Save the note")
    assert form.send({"line": line, "text": text}).status_code == 302


def toggle(client, page, path, among=""):
    assert open_form(client, f"{page}?diff={path}&set={among}", "Include").send().status_code == 302


def sent_notes():
    return Decision.objects.get(choice="revise").args["notes"]


def test_among_other_cards_a_review_only_leads_to_its_page(project, ada):
    run = in_draft(project, EDIT)
    page = page_of(run)
    for address in ("/inbox/", f"/runs/{run.id}/"):
        listed = ada.get(address).text
        assert link(listed, "Open the review") == page
        assert 'value="approve"' not in listed


def test_the_page_shows_the_summary_commits_and_checks(project, ada, model):
    commands = (EDIT, "git commit -qam 'Name the agent'")
    *steps, _ = work(*commands, check="grep -q agent a.txt")
    model.script(*steps, finish("It is **named** now."))
    text = text_at(ada, page_of(project.start(goal="Name it", draft=True, autonomy="full")))
    assert "It is named now." in text
    assert "Name the agent" in text
    assert "passed grep -q agent a.txt on these files" in text


def test_approving_applies_the_whole_diff(project, ada):
    run = in_draft(project, f"{EDIT}; echo c > c.txt")
    open_form(ada, page_of(run), "Apply 2 files").send()
    run.completes()
    assert project.read("c.txt") == "c\n"


def test_a_file_that_is_left_out_stays_in_the_draft(project, ada):
    run = in_draft(project, f"{EDIT}; mv b.txt moved.txt")
    page = page_of(run)
    toggle(ada, page, "a.txt")
    open_form(ada, page, "Apply 1 of 2 files").send()
    run.completes()
    assert project.read("moved.txt") == "b\n"
    assert changed(run.draft()) == {"a.txt": "modified"}
    assert "The approval is for 1 of 2 files." in text_at(ada, page)
    assert "Apply 1 file" in text_at(ada, page_of(run.ask_for_review()))


def test_one_file_can_be_picked_after_leaving_all_out(project, ada):
    page = page_of(in_draft(project, "touch x y z"))
    open_form(ada, page, "none").send()
    assert "Pick at least one file" in text_at(ada, page)
    toggle(ada, page, "y")
    assert "Apply 1 of 3 files" in text_at(ada, page)


def test_an_ignored_file_is_applied_only_if_it_is_picked(project, ada):
    run = in_draft(project, f"{EDIT}; echo 1 > one.log; echo 2 > two.log")
    page = page_of(run)
    toggle(ada, page, "one.log", "ignored")
    open_form(ada, page, "Apply 1 file and 1 ignored file").send()
    run.completes()
    assert [path.name for path in project.root.glob("*.log")] == ["one.log"]


def test_a_button_applies_no_other_files_than_it_named(project, ada):
    page = page_of(in_draft(project, "touch x y"))
    toggle(ada, page, "x")
    form = open_form(ada, page, "Apply 1 of 2 files")
    toggle(ada, page, "x")
    assert form.send().status_code == 409


def test_an_approval_that_deletes_needs_confirming(project, ada):
    page = ada.get(page_of(in_draft(project, f"{EDIT}; rm b.txt"))).text
    confirmation = page.partition('<details class="confirm">')[2].partition("</details>")[0]
    assert "Yes: apply 2 files, deleting 1" in words_of(confirmation)
    assert page.count('value="approve"') == 1


def test_a_note_is_shown_under_its_line_and_only_to_its_author(project, ada, signed_in):
    page = page_of(in_draft(project, EDIT))
    add_note(ada, page, 10, "Which <agent>?")
    assert re.search(r"\+agent Your note on line 10.*Which <agent>\?", text_at(ada, page))
    assert "Which" not in text_at(signed_in("bob"), page)


def test_asking_for_changes_sends_the_notes_and_the_next_review_shows_the_news(project, ada, model):
    model.script(*work(f"{EDIT}; echo c > c.txt"))
    run = project.start(goal="Name it", draft=True, autonomy="full")
    page = page_of(run)
    add_note(ada, page, 10, "Capitalise it.")
    model.script(*work("sed -i s/agent/Agent/ a.txt", name="again"))
    open_form(ada, page, "Send it back").send()
    assert sent_notes() == [{"path": "a.txt", "line": 10, "text": "Capitalise it."}]
    assert not UnsentNote.objects.exists()
    since = link(ada.get(page_of(run)).text, "Since the last review")
    assert files_on(ada.get(since).text) == ["a.txt"]
    assert "+agent ada on line 10 Capitalise it." in text_at(ada, page)


def test_notes_picks_and_viewed_marks_survive_a_stale_card(project, ada):
    run = in_draft(project, f"{EDIT}; touch x y")
    old = page_of(run)
    add_note(ada, old, 10, "Which agent?")
    toggle(ada, old, "x")
    open_form(ada, f"{old}?diff=y", "Viewed").send()
    project.write("a.txt", f"a new first line\n{LINES}")
    waiting = open_form(ada, old, "Check the folder again").send()["Location"]
    new = page_of(run)
    assert ada.get(waiting)["Location"] == new
    text = text_at(ada, new)
    assert "+agent Your note on line 11" in text
    assert "Apply 2 of 3 files" in text
    assert "1 viewed" in text
    assert link(ada.get(old).text, "Open the new review") == new


def test_a_note_quotes_a_line_that_has_another_number_in_the_draft(project, ada, model):
    run = in_draft(project, EDIT)
    run.review()
    project.write("a.txt", f"a new first line\n{LINES}")
    page = page_of(run.ask_for_review())
    add_note(ada, page, 11, "Why?")
    open_form(ada, page, "Send it back").send()
    assert sent_notes()[0]["text"] == "Why?\n(About the line: agent)"


def test_a_conflict_is_named_and_cannot_be_applied(project, ada):
    run = in_draft(project, EDIT)
    run.review()
    project.write("a.txt", LINES.replace("line 10\n", "person\n"))
    page = ada.get(page_of(run.ask_for_review())).text
    assert "1 file conflicts with newer edits in the folder: a.txt" in words_of(page)
    assert 'value="approve"' not in page
    assert "+<<<<<<<" in text_at(ada, link(page, "Conflicts"))


def test_a_branch_gets_the_name_that_was_entered(project, ada, git):
    run = in_draft(project, EDIT)
    form = open_form(ada, page_of(run), "Put the draft on this branch")
    refused = form.send({"branch": "two..dots"})
    assert refused.status_code == 400
    assert 'value="two..dots"' in refused.text
    form.send({"branch": "tidy"})
    run.completes()
    assert (project / ".git/refs/heads/tidy").exists()


def test_without_git_the_page_says_why_there_is_no_branch(ws, ada):
    assert "not a git repository" in text_at(ada, page_of(in_draft(ws, "touch a")))


def test_discarding_cancels_the_run(project, ada):
    run = in_draft(project, EDIT)
    page = page_of(run)
    open_form(ada, page, "Yes: throw the draft away").send()
    run.rests("cancelled")
    assert "ada discarded the draft" in text_at(ada, page)


def test_a_second_approver_is_offered_the_files_that_the_first_picked(project, ada, signed_in):
    project.rule("ask", "merge", demands={"approvers": 2})
    bob, run = signed_in("bob"), in_draft(project, "touch x y")
    page = page_of(run)
    toggle(bob, page, "y")
    toggle(ada, page, "x")
    open_form(ada, page, "Add my approval for 1 of 2 files").send()
    assert "You have approved this card" in text_at(ada, page)
    open_form(bob, page, "Apply 1 of 2 files").send()
    run.completes()
    assert changed(run.draft()) == {"x": "created"}


@pytest.mark.parametrize("route", ["pick/", "notes/", "review-again/", "decide/"])
def test_a_viewer_can_read_a_review_and_not_act_on_it(project, signed_in, route):
    page, reader = page_of(in_draft(project, EDIT)), signed_in("vera", "viewer")
    shown = reader.get(page).text
    assert "+agent" in words_of(shown)
    assert page + route not in shown
    assert reader.post(page + route, {"path": "a.txt", "line": 1, "text": "x"}).status_code == 403


def test_a_call_that_leaves_its_draft_shows_the_unreviewed_changes(project, ada):
    steps = sh(EDIT), sh("git push origin main")
    card = project.run(*steps, draft=True, autonomy="full").card()
    page = ada.get(f"/cards/{card['id']}/").text
    assert '<details class="file unreviewed">' in page
    assert "+agent" in words_of(page)
    assert files_on(ada.get(link(page, "Read them on a page")).text) == ["a.txt"]


def test_a_short_card_names_every_file_that_its_review_deletes(ws, ada):
    for number in range(12):
        ws.write(f"old{number:02}", f"{number}")
    in_draft(ws, "rm old*").review()
    assert "old11" in ada.get("/inbox/").text


@pytest.mark.parametrize("left_out", ["b.txt", "d/old"])
def test_a_file_that_is_left_out_is_not_removed_to_make_way_for_another(project, ada, left_out):
    project.write("d/old", "old\n")
    page = page_of(in_draft(project, "rm -r b.txt d; mkdir b.txt; echo 1 > b.txt/new; echo 2 > d"))
    toggle(ada, page, left_out)
    refused = open_form(ada, page, "Yes: apply 3 of 4 files").send()
    assert refused.status_code == 400
    assert "Include both or neither." in refused.text


def test_a_message_takes_its_senders_notes_to_the_agent(project, ada, model):
    model.script(work(EDIT), finish())
    run = project.start(goal="Name it", draft=True, autonomy="full")
    add_note(ada, page_of(run), 10, "Which agent?")
    run.say("See my note.").review()
    assert "a.txt, line 10: Which agent?" in model.requests[1].last
    assert not UnsentNote.objects.exists()


@pytest.mark.parametrize(
    ("choice", "sentence"),
    [
        ("approve", "The draft was applied to the folder."),
        ("branch", "The work is on the branch helix/runbook."),
        ("discard", "The draft was discarded."),
    ],
)
def test_a_decided_review_says_what_became_of_the_draft(project, ada, choice, sentence):
    run = in_draft(project, EDIT)
    page = page_of(run)
    run.end_review(choice).reaches("cancelled" if choice == "discard" else "completed")
    assert sentence in text_at(ada, page)


def test_a_very_long_diff_starts_folded(project, ada):
    page = ada.get(page_of(in_draft(project, "seq 10001 > long.txt"))).text
    assert "very long" in page
    assert "+10,001" in page
    assert '<details class="file" open' not in page
