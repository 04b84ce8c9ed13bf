import pytest

from runs.models import Agent, Run, SavedRunbook, Trigger
from tests.support.api import runbook, sh
from tests.support.forms import form_in, open_form, submit


@pytest.fixture
def save(idle_ws):
    def saved(*steps, **fields):
        body = {"text": runbook(*(steps or [sh("ls")]), **fields)}
        made = idle_ws.api.post(f"workspaces/{idle_ws.id}/runbooks/", body, 201)
        return f"/runbooks/{made['id']}/"

    return saved


def schedule(ws):
    body = {"name": "nightly", "runbook": SavedRunbook.objects.get().pk, "cron": "0 3 * * *"}
    ws.api.post(f"workspaces/{ws.id}/triggers/", body, 201)


def test_the_form_needs_only_the_inputs_that_have_no_default(save, ada):
    inputs = {"where": {"choices": ["prod", "staging"]}, "who": {}, "note": {"default": ""}}
    form = open_form(ada, save(inputs=inputs), "Run the runbook")
    assert form_in(form.send(), "Run the runbook").invalid_names == ["field.where", "field.who"]
    form.send({"field.where": "staging", "field.who": "me"})
    assert Run.objects.get().inputs == {"where": "staging", "who": "me", "note": ""}


@pytest.mark.parametrize(
    ("declared", "typed", "value"),
    [
        ({}, {"field.a": "one\ntwo"}, "one\ntwo"),
        ({"default": "one\ntwo\n"}, {}, "one\ntwo\n"),
        ({"default": "\n x"}, {}, "\n x"),
        ({"default": "text"}, {"field.a": ""}, ""),
        ({"default": 1.5}, {}, "1.5"),
        ({"type": "integer", "default": 0}, {}, 0),
        ({"type": "number", "default": 2.5}, {}, 2.5),
        ({"type": "boolean", "default": False}, {}, False),
        ({"type": "boolean", "default": True}, {}, True),
        ({"type": "boolean", "default": True}, {"field.a": None}, False),
        ({"type": "integer", "choices": [1, 2], "default": 2}, {}, 2),
    ],
)
def test_an_input_reaches_the_run_exactly_as_it_was_shown_or_typed(
    save, ada, declared, typed, value
):
    form = open_form(ada, save(inputs={"a": declared}), "Run the runbook")
    form.send(typed)
    assert Run.objects.get().inputs == {"a": value}


def test_an_old_tab_does_not_run_steps_that_it_did_not_show(save, ada):
    page = save()
    old_tab = open_form(ada, page, "Run the runbook")
    submit(ada, f"{page}edit/", "Check and save", text=runbook(sh("make clean")))
    refused = old_tab.send()
    assert refused.status_code == 409
    assert "make clean" in refused.text
    assert not Run.objects.exists()
    form_in(refused, "Run the runbook").send()
    assert Run.objects.exists()


def test_the_editor_marks_the_line_of_an_error(save, ada):
    text = "name: A\ntasks:\n  - id: a\n    tool: shel\n"
    answer = submit(ada, f"{save()}edit/", "Check and save", text=text)
    assert "3\n<mark>4</mark>5\n" in answer.text
    assert form_in(answer, "Check and save")["text"] == text


def test_a_new_input_that_stops_a_schedule_is_warned_of_and_can_be_given(save, idle_ws, ada):
    page = save()
    schedule(idle_ws)
    saved = submit(
        ada, f"{page}edit/", "Check and save", text=runbook(sh("ls"), inputs={"env": {}})
    )
    places = [f"/workspaces/{idle_ws.id}/{tab}" for tab in ("", "triggers/")]
    for shown in (saved, *map(ada.get, places)):
        assert "The input env is required" in shown.text
    submit(ada, "/triggers/nightly/edit/", "Save", inputs="env=prod")
    assert Trigger.objects.get().inputs == {"env": "prod"}
    assert not [place for place in (page, *places) if "cannot start" in ada.get(place).text]


def test_removing_an_agent_names_its_runbook_and_schedule(save, idle_ws, ada):
    idle_ws.api.post(f"workspaces/{idle_ws.id}/agents/", {"name": "writer"}, 201)
    page = save({"goal": "Write", "agent": "writer"}, name="Notes")
    schedule(idle_ws)
    removal = f"/agents/{Agent.objects.get().pk}/remove/"
    asked = ada.get(removal).text
    assert "“Notes” has a step for this agent" in asked
    assert "<code>nightly</code> starts" in asked
    assert "cannot start their runs: nightly" in submit(ada, removal, "Remove").text
    assert "the agent writer, which does not exist" in ada.get(page).text


def test_a_runbook_whose_tool_is_gone_can_be_edited_and_deleted(save, ada):
    page = save()
    SavedRunbook.objects.update(text=runbook({"tool": "docs_find"}))
    shown = ada.get(page).text
    assert "the tool docs_find, which does not exist" in shown
    assert f'href="{page}edit/"' in shown
    assert submit(ada, page, "Run the runbook").status_code == 400
    submit(ada, f"{page}remove/", "Delete the runbook")
    assert not SavedRunbook.objects.exists()


def test_an_old_tab_says_that_the_runbook_was_edited_even_if_its_inputs_no_longer_fit(save, ada):
    address = save()
    old_tab = open_form(ada, address, "Run the runbook")
    submit(ada, f"{address}edit/", "Check and save", text=runbook(sh("id"), inputs={"who": {}}))
    assert "the runbook has been edited" in old_tab.send().text


def test_an_old_tab_does_not_fire_a_trigger_whose_runbook_was_edited(save, idle_ws, ada):
    address = save()
    schedule(idle_ws)
    old_tab = open_form(ada, f"/workspaces/{idle_ws.id}/triggers/", "Fire it")
    submit(ada, f"{address}edit/", "Check and save", text=runbook(sh("id")))
    refused = old_tab.send()
    assert not Run.objects.exists()
    form_in(refused, "Fire it").send()
    assert Run.objects.count() == 1


def test_a_schedule_that_lacks_an_input_stays_off_and_says_how_to_mend_it(save, idle_ws, ada):
    address, triggers = save(), f"/workspaces/{idle_ws.id}/triggers/"
    schedule(idle_ws)
    assert "0 3 * * *" in submit(ada, triggers, "Switch off").text
    submit(ada, f"{address}edit/", "Check and save", text=runbook(sh("id"), inputs={"who": {}}))
    said = submit(ada, triggers, "Switch on").text
    assert "stays off. The input who is required. Edit the trigger first." in said
