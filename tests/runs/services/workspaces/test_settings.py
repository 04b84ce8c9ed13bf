"""A setting is declared on its column, and the service, the API and the page all follow it."""

import pytest

from runs.errors import Invalid
from runs.models import Trigger, Workspace
from runs.models.setting import settings_of
from runs.services.workspaces.code_hosts import OWN_FIELDS
from runs.shapes.demands import Demands
from tests.support.forms import open_form, submit
from tools.secrets.connections import Connection

NUMBERS = [
    setting
    for model in (Workspace, Trigger)
    for setting in settings_of(model).values()
    if setting.between
]


@pytest.mark.parametrize("setting", NUMBERS, ids=lambda setting: setting.name)
def test_a_number_is_accepted_up_to_its_bounds_and_no_further(setting):
    least, most = setting.between
    assert setting.clean(least) == least
    assert setting.clean(most) == most
    for wrong in (least - 1, most + 1, least + 0.5, "7"):
        with pytest.raises(Invalid, match=f"^{setting.name}: Enter a whole number"):
            setting.clean(wrong)


def test_the_api_takes_back_every_setting_that_it_returns(idle_ws):
    address = f"workspaces/{idle_ws.id}/"
    before = idle_ws.api.get(address)
    settings = {name: before[name] for name in settings_of(Workspace)}
    assert idle_ws.api.patch(address, settings) == before


def test_a_column_that_is_not_a_setting_cannot_be_set(idle_ws):
    refusal = idle_ws.api.patch(f"workspaces/{idle_ws.id}/", {"revision": "x"}, 400)
    assert "not a known field" in refusal["revision"][0]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings", [name for name, each in settings_of(Workspace).items() if each.section]),
        ("rules", [*Demands.model_fields, "max_age_seconds", "after_seconds"]),
        ("connections/?preset=git", Connection.model_fields.keys() - {"contents", *OWN_FIELDS}),
        ("connections/?preset=gitea", ["address", "token"]),
    ],
)
def test_a_page_has_a_field_for_each_declared_setting(idle_ws, ada, page, names):
    html = ada.get(f"/workspaces/{idle_ws.id}/{page}", follow=True).text
    assert [name for name in names if f'name="{name}"' not in html] == []


def test_an_emptied_field_clears_only_a_setting_that_can_be_empty(idle_ws, ada):
    idle_ws.set(hosts=["example.com"], card_seconds=60, stuck_turns=9)
    form = open_form(ada, f"/workspaces/{idle_ws.id}/settings/", "Save")
    assert form.send({"stuck_turns": ""}).status_code == 400
    form.send({"hosts": "", "card_seconds": ""})
    saved = Workspace.objects.get()
    assert saved.hosts == []
    assert saved.card_seconds is None
    assert saved.stuck_turns == 9


def test_saving_the_page_untouched_changes_no_setting(idle_ws, ada):
    variables = {"LINES": "one\ntwo=2", "PADDED": " x ", "QUOTED": '"x"', "EMPTY": ""}
    idle_ws.set(
        variables=variables, budget={"cost_usd": 0.5, "seconds": 60}, max_budget={"turns": 0}
    )
    before = idle_ws.api.get(f"workspaces/{idle_ws.id}/")
    assert "are saved" in submit(ada, f"/workspaces/{idle_ws.id}/settings/", "Save").text
    assert idle_ws.api.get(f"workspaces/{idle_ws.id}/") == before
