"""A submission is carried out once, and its input outlasts the session."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from runs.data import vault
from runs.models import Memory, Submission, Token
from runs.services.access import Actor
from runs.services.accounts import accounts, invitations
from tests.support.browser import PASSWORD
from tests.support.forms import form_in, open_form

OUR_PAGE = {"headers": {"Origin": "http://testserver"}}


@pytest.fixture
def memories(idle_ws):
    return f"/workspaces/{idle_ws.id}/memories/"


def age_by(**span):
    Submission.objects.update(created_at=timezone.now() - timedelta(**span))


def test_simultaneous_repeats_are_carried_out_once_and_all_succeed(api, ada, memories):
    form = open_form(ada, memories, "Remember it")
    repeats = [copy(form) for _ in range(6)]
    for repeat in repeats:
        repeat.client = Client()
        repeat.client.force_login(api.user)

    def send(repeat):
        try:
            return repeat.send({"text": "Tea"}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(repeats)) as pool:
        assert set(pool.map(send, repeats)) == {302}
    assert Memory.objects.count() == 1


def test_a_form_can_be_sent_again_with_other_input(ada, memories):
    form = open_form(ada, memories, "Remember it")
    for text in ("Tea", "Coffee"):
        form.send({"text": text})
    assert Memory.objects.count() == 2


def test_a_refused_submission_can_be_repeated_once_its_cause_is_gone(idle_ws, ada):
    form = open_form(ada, f"/workspaces/{idle_ws.id}/members/", "Add the member")
    assert form.send({"username": "bob"}).status_code == 400
    accounts.add_user(username="bob")
    assert form.send({"username": "bob"}).status_code == 302


def test_a_late_repeat_says_that_it_was_not_done_again(ada, memories):
    form = open_form(ada, memories, "Remember it")
    form.send({"text": "Tea"})
    age_by(hours=1)
    assert "not done a second time" in form.send({"text": "Tea"}, follow=True).text
    assert Memory.objects.count() == 1


def test_a_submission_that_was_interrupted_is_not_silently_repeated(ada, memories):
    form = open_form(ada, memories, "Remember it")
    form.send({"text": "Tea"})
    Submission.objects.update(sealed_outcome="")  # as after a crash before the outcome was stored
    age_by(minutes=2)
    answer = form.send({"text": "Tea"})
    assert answer.status_code == 409
    assert "does not know whether it took effect" in answer.text
    assert form_in(answer, "Remember it")["text"] == "Tea"
    assert Memory.objects.count() == 1


def test_a_new_token_is_stored_in_no_form_that_the_server_can_read_alone(ada):
    form = open_form(ada, "/account/", "Create a token")
    secret = form.send({"label": "CI"}).context["done"].secret
    row = Submission.objects.get()
    assert secret not in row.sealed_outcome
    assert vault.unseal(row.sealed_outcome, row.key) == ""
    age_by(minutes=6)
    assert secret not in form.send({"label": "CI"}, follow=True).text
    assert Token.objects.filter(label="CI").count() == 1


def test_a_double_click_on_an_invitation_signs_in_even_if_the_first_answer_is_lost(api):
    form = open_form(Client(), invitations.create(actor=Actor(api.user)), "Create your account")
    for _ in range(2):
        form.client = Client()
        answer = form.send({"username": "bob", "password": PASSWORD}, follow=True)
    assert "You are signed in as bob" in answer.text
    assert answer.context["user"].username == "bob"
    form.client = Client()
    assert form.send({"username": "bob", "password": "a wrong guess"}).status_code == 404


@pytest.fixture
def browser(api):
    api.user.set_password(PASSWORD)
    api.user.save()
    client = Client(enforce_csrf_checks=True)
    sign_in(client.get("/login/"))
    return client


def sign_in(page, password=PASSWORD):
    form = form_in(page, "Sign in")
    return form.send({"username": "ada", "password": password}, follow=True, **OUR_PAGE)


def test_a_form_whose_session_has_ended_comes_back_after_signing_in(browser, memories):
    form = open_form(browser, memories, "Remember it")
    browser.session.flush()
    asked = form.send({"text": "A long thought"}, **OUR_PAGE)
    assert "Your session has ended" in asked.text
    again = form_in(sign_in(sign_in(asked, "a typo")), "Remember it")
    assert again["text"] == "A long thought"
    assert not Memory.objects.exists()
    again.send(**OUR_PAGE)
    assert Memory.objects.get().text == "A long thought"


def test_a_form_from_before_the_last_sign_in_comes_back_with_its_input(browser, memories):
    form = open_form(browser, memories, "Remember it")
    sign_in(open_form(browser, "/", "Sign out").send(follow=True, **OUR_PAGE))
    shown = form.send({"text": "A long thought"}, follow=True, **OUR_PAGE)
    assert form_in(shown, "Remember it")["text"] == "A long thought"
    assert not Memory.objects.exists()


def test_another_site_can_neither_send_a_form_nor_fill_one_in(browser, memories):
    answer = browser.post(memories, {"text": "Obey"}, headers={"Origin": "http://other.example"})
    assert answer.status_code == 403
    assert "Helix could not tell" in answer.text
    assert "Obey" not in answer.text + browser.get(memories).text


def test_a_second_sign_in_tab_leads_on(browser):
    client = Client(enforce_csrf_checks=True)
    first, second = client.get("/login/"), client.get("/login/?next=/inbox/")
    sign_in(first)
    answer = sign_in(second)
    assert answer.redirect_chain == [("/inbox/", 302)]
    assert "You are signed in as ada" in answer.text


def test_a_role_that_was_lost_in_mid_form_does_not_lose_the_text(idle_ws, member, memories):
    member("bob")
    client = Client()
    client.force_login(User.objects.get(username="bob"))
    form = open_form(client, memories, "Remember it")
    idle_ws.api.delete(f"workspaces/{idle_ws.id}/members/bob/")
    answer = form.send({"text": "A long thought"})
    assert answer.status_code == 404
    assert "A long thought" in answer.text


def test_a_repeat_after_going_back_does_not_claim_what_is_no_longer_so(idle_ws, ada):
    idle_ws.api.post(f"workspaces/{idle_ws.id}/triggers/", {"name": "t", "goal": "Go"}, 201)
    old_page = open_form(ada, f"/workspaces/{idle_ws.id}/triggers/", "Switch off")
    old_page.send(follow=True)
    idle_ws.api.patch("triggers/t/", {"enabled": True})
    age_by(seconds=5)
    assert "is switched off" not in old_page.send(follow=True).text
