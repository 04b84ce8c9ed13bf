"""Every form of the URL configuration, used without JavaScript. A form with no case fails."""

from contextlib import contextmanager

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import resolve
from django.utils.html import escape

from runs.data import vault
from runs.models import (
    Agent,
    McpServer,
    Membership,
    Memory,
    SavedConnection,
    SavedModel,
    SavedRunbook,
    Submission,
    Trigger,
    Workspace,
)
from runs.web.forms.page import FormPage
from runs.web.urls import urlpatterns
from tests.runs.web.forms.cases import CASES
from tests.runs.web.forms.world import World
from tests.support.forms import form_in, open_form

FORM_ROUTES = [
    route.name
    for route in urlpatterns
    if issubclass(getattr(route.callback, "view_class", object), FormPage)
]


def stored():
    models = [User, *(m for m in apps.get_app_config("runs").get_models() if m is not Submission)]
    rows = {model.__name__: list(model.objects.order_by("pk").values()) for model in models}
    for user in rows["User"]:
        del user["last_login"]
    return rows


def settings_stored():
    """Without the audit trail, and decrypted, since each encryption of a text differs."""
    models = [Workspace, Agent, Memory, Trigger, SavedRunbook, Membership, SavedModel]
    sealed = [row.sealed for model in (SavedConnection, McpServer) for row in model.objects.all()]
    return [row | {"revision": ""} for model in models for row in model.objects.values()] + list(
        map(vault.unseal, sealed)
    )


@contextmanager
def taken_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Trial:
    def __init__(self, route, world):
        self.route, self.case, self.world = route, CASES[route], world
        self.client = world.client if self.case.signed_in else Client()
        self.values = self.filled(self.case.values)
        self.taken = self.filled(self.case.taken)
        self.address = self.case.page.format(w=world)

    def filled(self, values):
        return {
            name: value.format(w=self.world) if isinstance(value, str) else value
            for name, value in values.items()
        }

    def open(self):
        form = open_form(self.client, self.address, self.case.button)
        action = form.buttons[0].attributes.get("formaction", form.action)
        assert resolve(action.partition("?")[0]).url_name == self.route
        return form

    def is_refused(self, form, values, status):
        """Return the answer, having checked that nothing was stored."""
        before = stored()
        answer = form.send(self.values | values)
        assert answer.status_code == status, answer.text.partition("<main")[2]
        assert stored() == before
        return answer

    def keeps(self, shown, values):
        passwords = [control.name for control in shown.controls if control.kind == "password"]
        for name, value in values.items():
            if name not in passwords:
                assert shown[name] == value

    def refuses_beside_the_field(self, values):
        answer = self.is_refused(self.open(), values, 400)
        shown = form_in(answer, self.case.button)
        assert shown.invalid_names == list(values)
        described = next(c for c in shown.controls if c.name in values).attributes
        assert f'id="{described["aria-describedby"].split()[-1]}" class="error"' in answer.text
        self.keeps(shown, self.values | values)
        return answer

    def survives_anything_in_any_field(self):
        form = self.open()
        for name in {control.name for control in form.controls} - {"submission"}:
            with taken_back():
                answer = form.send(self.values | {name: '<b>"\0'})
            assert answer.status_code < 500
            assert '<b>"' not in answer.text

    def refuses_a_stale_version(self):
        form = self.open()
        self.case.meanwhile(self.world)
        answer = self.is_refused(form, {}, 409)
        assert "changed" in answer.text
        if "version" in form:
            shown = form_in(answer, self.case.button)
            self.keeps(shown, self.values)
            self.is_refused(shown, {}, 409)
            assert shown.send({"overwrite": True}).status_code == 302

    def is_done_once(self):
        form, before = self.open(), stored()
        first = form.send(self.values)
        after = stored()
        second = form.send(self.values)
        assert first.status_code in (200, 302), first.text.partition("<main")[2]
        assert (after == before) == self.case.stores_nothing
        assert stored() == after
        assert second.status_code == first.status_code
        if first.status_code == 200:
            assert escape(first.context["done"].secret) in second.text
        else:
            assert second["Location"] == first["Location"]
            assert self.client.get(second["Location"], follow=True).status_code == 200


@pytest.fixture
def world(idle_ws, ada, start_driver, tmp_path):
    return World(idle_ws, ada, start_driver, tmp_path)


def test_every_form_has_a_case():
    assert sorted(FORM_ROUTES) == sorted(CASES)


def test_no_page_takes_a_post_unless_it_is_a_form(ada):
    others = [route for route in urlpatterns if route.name not in (*FORM_ROUTES, "login")]
    request = ada.post("/").wsgi_request
    for route in others:
        arguments = dict.fromkeys(route.pattern.regex.groupindex, "x")
        assert route.callback(request, **arguments).status_code == 405, route


@pytest.mark.parametrize("route", FORM_ROUTES)
def test_a_form_refuses_bad_input_and_a_taken_name_and_is_done_once(route, world):
    trial = Trial(route, world)
    case, form = trial.case, trial.open()
    assert case.bad or not form.typed_names, "Say what bad input is for this form."
    assert case.taken or not {"name", "username"} & set(form.typed_names), "Give a taken name."
    assert "version" in form or not route.startswith("edit-"), "An edit needs a version."
    assert case.meanwhile or "version" not in form, "Say how its record can change meanwhile."
    if case.bad:
        trial.refuses_beside_the_field(trial.filled(case.bad))
    if case.taken:
        answer = trial.refuses_beside_the_field(trial.taken)
        assert "taken" in answer.text or "already" in answer.text
    trial.is_done_once()


@pytest.mark.parametrize("route", [route for route in FORM_ROUTES if CASES[route].meanwhile])
def test_a_form_refuses_a_record_that_changed_meanwhile(route, world):
    Trial(route, world).refuses_a_stale_version()


@pytest.mark.parametrize(
    "route",
    [
        "settings",
        "tools",
        "network",
        *(route for route in FORM_ROUTES if route.startswith("edit-")),
    ],
)
def test_saving_an_untouched_form_changes_nothing(route, world):
    world.ws.set(name="two\nlines", max_autonomy="advisory")
    world.api.patch(f"triggers/{world.trigger}/", {"autonomy": "full", "inputs": {"count": "2"}})
    world.add("agents", name="reader", description="two\nlines", tools=["shell", "read_file"])
    form, before = Trial(route, world).open(), settings_stored()
    answer = form.send()
    assert answer.status_code == (400 if route == "edit-secret" else 302)
    assert settings_stored() == before


@pytest.mark.parametrize(
    "route", [route for route in FORM_ROUTES if CASES[route].bad and CASES[route].signed_in]
)
def test_no_text_in_any_field_crashes_a_form_or_becomes_markup(route, world):
    Trial(route, world).survives_anything_in_any_field()
