from django.contrib import admin
from django.urls import reverse

from runs.models import Call, Decision
from tests.support.api import step
from tests.support.hooks import add_hook, deliver
from tests.support.model import done, finish, plan, use


def test_history_is_searchable_and_read_only_even_for_a_superuser(ws, ada, model):
    model.script(plan("work"), [use("write_file", path="needle.txt", content="hay"), done("work")])
    model.script(finish())
    run = ws.start(goal="Go").choose("approve_for_run", comment="Fine").completes()
    ws.api.post(f"workspaces/{ws.id}/agents/", {"name": "reader"}, 201)
    add_hook(ws, "standard", when="wanted")
    deliver(ws.api, "standard", {}, 200)

    ours = [model for model in admin.site._registry if model._meta.app_label == "runs"]
    assert len(ours) > 8
    for kind in ours:
        name, row = f"admin:runs_{kind._meta.model_name}", kind.objects.first()
        assert ada.get(reverse(f"{name}_changelist"), {"q": run.id}).status_code == 200
        assert ada.get(reverse(f"{name}_change", args=[row.pk])).status_code == 200
        assert ada.post(reverse(f"{name}_change", args=[row.pk])).status_code == 403
        assert (
            ada.post(reverse(f"{name}_delete", args=[row.pk]), {"post": "yes"}).status_code == 403
        )
        assert ada.get(reverse(f"{name}_add")).status_code == 403

    found = ada.get(reverse("admin:runs_call_changelist"), {"q": "needle.txt"}).context["cl"]
    assert list(found.result_list) == list(Call.objects.filter(tool="write_file"))
    assert "+hay" in ada.get(reverse("admin:runs_approval_change", args=[run.cards[1]["id"]])).text


def test_the_audit_calls_a_card_a_card(ws, ada):
    ws.run(step("write_file", path="a", content="1")).approve().completes()
    for page in (
        "",
        "runs/approval/",
        "runs/decision/",
        f"runs/decision/{Decision.objects.last().pk}/change/",
    ):
        assert "Approval" not in ada.get(f"/admin/{page}").text


def test_the_queue_is_no_way_to_run_code():
    assert reverse("admin:index")  # the URLs fill the site
    assert {model._meta.app_label for model in admin.site._registry} == {"runs", "auth"}
