"""Storing attachments: what is taken, what is kept of it, and who gets it back."""

import io
import os
import random
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from runs.data import storage
from runs.models import Attachment, Message, Run
from runs.services.system import retention
from tests.support.api import runbook, step
from tests.support.forms import form_in, open_form
from tests.support.model import use
from tests.support.pictures import png

RED = png((255, 0, 0))


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def fetch(ws, attachment):
    return ws.api.http.get(f"/api/v1/attachments/{attachment['id']}/")


def test_text_is_redacted_however_it_was_saved(idle_ws):
    ws = idle_ws
    ws.write(".env", "API_KEY=sk-canary-12345\n")
    text = "Größe für café: sk-canary-12345\nDie Übergabe schlägt fehl\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        made = ws.attach("app.log", text.replace("\n", "\r\n").encode(encoding))
        assert fetch(ws, made).text == text.replace("sk-canary-12345", "[redacted:API_KEY]")
    own_secrets = ws.attach("prod.env", b"DB_PASSWORD=another-canary\n")
    assert fetch(ws, own_secrets).text == "DB_PASSWORD=[redacted:DB_PASSWORD]\n"
    assert os.listdir(ws.root) == [".env"]


def test_an_image_is_known_by_its_content_and_scaled(idle_ws):
    ws = idle_ws
    assert fetch(ws, ws.attach("notes.txt", RED)).content == RED
    assert ws.attach("fake.png", b"<script>alert(1)</script>")["media_type"] == "text/plain"
    assert ws.attach("a.gif", saved(Image.new("P", (9, 9)), "GIF"))["media_type"] == "image/png"
    noise = Image.frombytes("RGB", (2000, 1000), random.Random(1).randbytes(6_000_000))
    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was held on its side
    photo = ws.attach("photo.jpg", saved(noise, "JPEG", exif=exif, quality=95))
    stored = Image.open(io.BytesIO(fetch(ws, photo).content))
    assert stored.width < stored.height <= 1568
    assert photo["size"] <= 500_000
    assert not stored.getexif()


def test_what_no_model_can_read_is_refused_with_the_reason(idle_ws):
    refused = {
        b"PK\x03\x04\x14\0\0\0\x08\0\xff\x01": "neither text nor an image",
        b"%PDF-1.4\n1 0 obj\n": "neither text nor an image",
        RED[:60]: "damaged",
        saved(Image.new("1", (10_000, 10_000)), "PNG"): "too many pixels",
        b"": "is empty",
    }
    for data, reason in refused.items():
        assert reason in idle_ws.attach("a", data, 400)["file"][0]


def test_only_an_upload_may_be_over_2_mb(idle_ws):
    ws, largest = idle_ws, b"a" * 20 * 1024 * 1024
    assert ws.attach("a.log", largest)["size"] == len(largest)
    assert "over 20 MB" in ws.attach("a.log", largest + b"a", 413)["file"][0]
    ws.api.post("runs/", expect=413, files={"file": ("a", largest[:3_000_000])})
    words = {"files": {"file": ("a", b"a")}, "data": {"words": "a" * 3_000_000}}
    ws.api.post(f"workspaces/{ws.id}/attachments/", expect=413, **words)


def test_a_goal_takes_only_its_workspaces_files_and_a_key_covers_them(idle_ws, model):
    ws, api = idle_ws, idle_ws.api
    goal, key = {"workspace": ws.id, "goal": "Look"}, {"Idempotency-Key": "k"}
    elsewhere = api.workspace_of_its_own().attach("a.png", RED)["id"]
    api.post("runs/", {**goal, "attachments": [elsewhere]}, 404)

    def start(name, expect):
        body = {**goal, "attachments": [ws.attach(name, RED)["id"]]}
        return api.post("runs/", body, expect, headers=key)

    first = start("a.png", 202)
    assert start("a.png", 202)["id"] == first["id"]
    start("b.png", 409)
    fixed = {"workspace": ws.id, "runbook": runbook(step("list_files"))}
    refusal = api.post("runs/", {**fixed, "attachments": [first["attachments"][0]["id"]]}, 400)
    assert "Only a model" in refusal["attachments"][0]


def test_files_follow_a_message_that_answers_or_starts_the_next_run(ws, model):
    model.script(use("helix_ask", question="Which?"), use("helix_ask", question="Sure?"))
    ids = [ws.attach("a.png", RED)["id"]]
    run = ws.start(goal="Look")
    run.card("question")
    run.say("This one", attachments=ids)
    assert [file.id for file in Message.objects.get().attached] == ids
    run.card("question")
    run.do("cancel")
    model.script(use("helix_ask", question="Again?"))
    following = run.say("Again", attachments=ids).rests("waiting")
    assert [file["id"] for file in following.data["attachments"]] == ids


def test_a_form_keeps_its_files_through_an_error_and_is_done_once(idle_ws, model, ada):
    form = open_form(ada, f"/workspaces/{idle_ws.id}/", "Start")

    def send(form, **files):
        picked = [SimpleUploadedFile(name, data) for name, data in files.items()]
        data = form.data() | {"goal": "Look"}
        return ada.post(form.action, data | {"attachments": [*data["attachments"], *picked]})

    refused = send(form, shot=RED, archive=b"PK\x03\x04\0\0\xff")
    assert refused.status_code == 400
    assert "archive is neither text nor an image" in refused.text
    again = form_in(refused, "Start")
    assert send(again, log=b"boom").url == send(again, log=b"boom").url
    assert [file.name for file in Run.objects.get().attached] == ["shot", "log"]


def test_a_form_whose_session_had_ended_names_the_files_that_it_lost(idle_ws, model, ada):
    form = open_form(ada, f"/workspaces/{idle_ws.id}/", "Start")
    ada.logout()
    sent = form.data() | {"goal": "Look", "attachments": SimpleUploadedFile("shot.png", RED)}
    idle_ws.api.user.set_password("a long password")
    idle_ws.api.user.save()
    sign_in = form_in(ada.post(form.action, sent), "Sign in")
    back = sign_in.send({"username": "ada", "password": "a long password"}, follow=True)
    assert "shot.png was not kept. Attach it again." in back.text
    assert not Attachment.objects.exists()


def test_read_file_and_the_file_viewer_show_an_image(ws, ada):
    ws.write("chart.dat", RED)
    run = ws.run(step("read_file", path="chart.dat")).completes()
    (image,) = run.calls[0]["observations"][0]["attachments"]
    assert f'<img src="/attachments/{image["id"]}/"' in ada.get(f"/runs/{run.id}/").text
    assert ada.get(f"/attachments/{image['id']}/").content == RED
    assert ada.get(f"/workspaces/{ws.id}/files/?path=chart.dat&image").content == RED


@pytest.mark.usefixtures("model")
def test_retention_keeps_the_files_of_kept_runs_and_recent_uploads(idle_ws):
    ws = idle_ws
    ids = {name: ws.attach(name, name.encode())["id"] for name in ("old", "live", "lost", "new")}
    ws.start(goal="Old", attachments=[ids["old"]]).do("cancel")
    ws.start(goal="Live").say("See", attachments=[ids["live"]])
    for name, days in (("old", 1), ("live", 30), ("lost", 30), ("new", 1)):
        row = Attachment.objects.get(pk=ids[name])
        row.created_at -= timedelta(days=days)
        row.save()
        os.utime(storage.blobs().path(row.attached.content), (0, 0))
    retention.prune(before=timezone.now())
    statuses = {name: fetch(ws, {"id": id}).status_code for name, id in ids.items()}
    assert statuses == {"old": 404, "live": 200, "lost": 404, "new": 200}
    assert Attachment.objects.count() == 2
