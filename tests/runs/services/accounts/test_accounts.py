from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.test import Client
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from runs.models import Invitation, Membership, Token
from runs.services.accounts import accounts
from tests.support.api import step
from tests.support.browser import PASSWORD


def invite(ada, **form):
    return ada.post("/people/invite/", {"role": "viewer", **form}).context["done"].secret


def test_an_invitation_works_once_and_only_by_its_form(idle_ws, ada):
    link, guest = invite(ada, workspace_id=idle_ws.id, role="operator"), Client()
    assert link.split("/")[-2] not in str(list(Invitation.objects.values()))
    assert [guest.get(link).status_code, guest.head(link).status_code] == [200, 200]
    for username, password in (("ADA", PASSWORD), ("\u0430da", PASSWORD), ("bob", "123")):
        assert guest.post(link, {"username": username, "password": password}).status_code == 400
    assert guest.post(link, {"username": "bob", "password": PASSWORD}).status_code == 302
    assert guest.get(f"/workspaces/{idle_ws.id}/").context["may_act"]
    assert Client().post(link, {"username": "eve", "password": PASSWORD}).status_code == 404


def test_an_invitation_can_expire_or_be_withdrawn(ada):
    expired = invite(ada)
    Invitation.objects.update(expires_at=timezone.now())
    withdrawn = invite(ada)
    ada.post(f"/invitations/{Invitation.objects.latest('expires_at').pk}/withdraw/")
    assert [Client().get(link).status_code for link in (expired, withdrawn)] == [404, 404]


def sign_in(password, address="10.0.0.1", **headers):
    browser, form = (
        Client(REMOTE_ADDR=address, headers=headers),
        {"username": "bob", "password": password},
    )
    return browser, browser.post("/login/", form).status_code


def test_a_new_password_signs_other_browsers_out(api_for):
    accounts.add_user(username="bob", password=PASSWORD)
    (here, _), (there, _) = sign_in(PASSWORD), sign_in(PASSWORD)
    form = {
        "old_password": "wrong",
        "new_password1": "another phrase",
        "new_password2": "another phrase",
    }
    refused = here.post("/account/password/", form)
    assert (refused.status_code, "another phrase" in refused.text) == (400, False)
    here.post("/account/password/", {**form, "old_password": PASSWORD})
    assert [browser.get("/inbox/").status_code for browser in (here, there)] == [200, 302]
    assert sign_in("another phrase")[1] == 302


def test_guessing_locks_a_name_out_at_that_address(api_for):
    accounts.add_user(username="bob", password=PASSWORD)
    guesses = [sign_in("guess", **{"X-Forwarded-For": f"10.1.0.{n}"})[1] for n in range(5)]
    assert guesses == [200, 200, 200, 200, 429]
    assert (sign_in(PASSWORD)[1], sign_in(PASSWORD, "10.0.0.2")[1]) == (429, 302)


def test_a_token_is_hashed_expires_and_can_be_revoked(api, ada):
    def works(secret):
        return api.http.get(
            "/api/v1/runs/", headers={"Authorization": f"Bearer {secret}"}
        ).is_success

    brief = ada.post("/account/tokens/", {"scope": "full", "days": "1"}).context["done"].secret
    lasting = api.post("tokens/", {"label": "CI"}, 201)
    assert (works(brief), works(lasting["secret"])) == (True, True)
    assert brief not in str(list(Token.objects.values())) + ada.get("/account/").text
    Token.objects.exclude(expires_at=None).update(expires_at=timezone.now())
    api.delete(f"tokens/{lasting['id']}/")
    assert (works(brief), works(lasting["secret"])) == (False, False)


def test_a_token_makes_none_that_outlives_it(api_for):
    api = api_for("bob", expires_at=timezone.now() + timedelta(hours=1))
    assert api.post("tokens/", {}, 201)["expires_at"] == api.all("tokens/")[-1]["expires_at"]
    api_for("bob").delete(f"tokens/{api.all('tokens/')[-1]['id']}/")
    assert Token.objects.count() == 1


def test_the_api_limits_each_users_rate(api, api_for, settings):
    settings.HELIX_API_RATE = 1
    answers = [api.http.get("/api/v1/runs/") for _ in range(9)]  # even if a minute ends meanwhile
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert (answers[0].status_code, 0 < int(refused.headers["Retry-After"]) <= 60) == (200, True)
    api_for("bob").get("runs/")


def test_an_account_that_is_switched_off_can_do_nothing(ada, api_for):
    bob = api_for("bob")
    ada.post("/people/bob/disable/")
    bob.get("runs/", 401)


def switch_off_and_on(ada, name):
    ada.post(f"/people/{name}/disable/")
    ada.post(f"/people/{name}/enable/")


def browser_of(user):
    browser = Client()
    browser.force_login(user)
    return browser


def sets_a_password(link):
    return Client().get(link).status_code == 200


@pytest.mark.parametrize("way", ["on the page", "in the database"])
def test_switching_an_account_on_revives_no_session_token_or_link(ada, api_for, way):
    bob = api_for("bob")
    browser, link = browser_of(bob.user), accounts.password_link(User.objects.get(username="bob"))
    assert sets_a_password(link)
    if way == "on the page":
        ada.post("/people/bob/disable/")
    else:
        User.objects.filter(username="bob").update(is_active=False)
    assert not sets_a_password(link)
    ada.post("/people/bob/enable/")
    bob.get("runs/", 401)
    assert browser.get("/inbox/").status_code == 302
    assert not sets_a_password(link)


def test_an_account_that_is_switched_on_again_can_begin_afresh(ada, api_for):
    accounts.password_link(accounts.add_user(username="bob", password=PASSWORD))
    switch_off_and_on(ada, "bob")
    assert sets_a_password(ada.post("/people/bob/link/").context["done"].secret)
    assert sign_in(PASSWORD)[0].get("/inbox/").status_code == 200
    api_for("bob").get("runs/")


def test_switching_an_account_off_or_on_signs_nobody_else_out(ada, api_for):
    api_for("bob")
    carol = api_for("carol")
    browser = browser_of(carol.user)
    uid = urlsafe_base64_encode(str(carol.user.pk).encode())
    link = f"/password/{uid}/{default_token_generator.make_token(carol.user)}/"
    switch_off_and_on(ada, "bob")
    ada.post("/people/carol/enable/")
    carol.get("runs/")
    assert browser.get("/inbox/").status_code == 200
    assert sets_a_password(link)


@pytest.mark.parametrize(("take", "give"), [("disable", "enable"), ("demote", "promote")])
def test_the_links_that_an_admin_made_end_with_their_role(ada, api_for, take, give):
    bobs = browser_of(api_for("bob", admin=True).user)
    invitation, link = invite(bobs), bobs.post("/people/ada/link/").context["done"].secret
    ada.post(f"/people/bob/{take}/")
    assert not sets_a_password(link)
    ada.post(f"/people/bob/{give}/")
    assert not sets_a_password(link)
    assert Client().get(invitation).status_code == 404


@pytest.mark.parametrize("button", ["demote", "disable"])
def test_the_last_admin_stays(ada, button):
    assert ada.post(f"/people/ada/{button}/").status_code == 409
    assert User.objects.get(is_superuser=True, is_active=True)


@pytest.mark.parametrize("button", ["demote", "disable"])
def test_the_last_admin_is_told_so_before_any_confirmation(ada, button):
    page = ada.get(f"/people/ada/{button}/").text
    assert "Make someone else an admin first" in page
    assert "danger solid" not in page


def test_the_last_owner_is_told_so_before_any_confirmation(idle_ws, ada):
    page = ada.get(f"/memberships/{Membership.objects.get().pk}/remove/").text
    assert "Make someone else an owner first" in page
    assert "danger solid" not in page


def test_the_last_owner_stays(idle_ws, member):
    base = f"workspaces/{idle_ws.id}/members/"
    idle_ws.api.delete(f"{base}ada/", 409)
    idle_ws.api.post(base, {"username": "ada", "role": "viewer"}, 409)
    member("olga", "owner").delete(f"{base}ada/")


def test_a_removed_workspace_keeps_its_files_and_its_history(ws, ada):
    run = ws.run(step("write_file", path="a", content="kept"))
    card = run.card()
    ws.api.delete(f"workspaces/{ws.id}/", 409)
    run.decide(card, "approve")
    run.completes()
    ws.api.delete(f"workspaces/{ws.id}/")
    assert (ws.api.all("workspaces/"), ws.api.all("runs/"), ws.read("a")) == ([], [], "kept")
    assert "kept" in ada.get(f"/admin/runs/run/{run.id}/story/").text


def test_an_owner_who_is_switched_off_does_not_count_as_the_last_one(idle_ws, ada, member):
    member("olga", "owner")
    ada.post("/people/olga/disable/")
    base = f"workspaces/{idle_ws.id}/members/"
    idle_ws.api.delete(f"{base}ada/", 409)
    idle_ws.api.post(base, {"username": "ada", "role": "viewer"}, 409)
    idle_ws.api.delete(f"{base}olga/")


@pytest.mark.parametrize(
    ("change", "said"),
    [("demote", "ada is no longer an admin"), ("disable", "ada is switched off")],
)
def test_an_admin_who_gives_up_their_own_access_is_told_what_happened(ada, api_for, change, said):
    api_for("bob", admin=True)
    answer = ada.post(f"/people/ada/{change}/", follow=True)
    assert answer.status_code == 200
    assert said in answer.text
