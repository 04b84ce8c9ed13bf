"""The form of a connection to a code host."""

from typing import Any

from django import forms
from django.http import QueryDict

from runs.services.workspaces.code_hosts import PUBLIC_ADDRESSES
from runs.web.forms.fields import SecretInput, code_input
from runs.web.forms.form import PageForm, Section
from tools.secrets.code_hosts import TITLES

_WHAT_THE_TOKEN_NEEDS = {
    "github": "It needs write access to the repository's contents and pull requests.",
    "gitlab": "It needs the scope `api`, and at least the role Developer.",
    "gitea": "It needs the scopes `write:repository` and `read:user`.",
}
_ABOUT = (
    "Helix uses it to clone repositories, to open pull requests, and to ask who has write access. "
    "No command and no agent gets the token."
)


class CodeHostForm(PageForm):
    name = forms.CharField()
    address = forms.CharField(
        help_text="That of its home page.", widget=code_input("https://git.example.com")
    )
    token = forms.CharField(label="Access token", widget=SecretInput())
    description = forms.CharField(required=False)

    submit_label = "Save the connection"

    def __init__(self, data: QueryDict | None, kind: str, stored: dict[str, Any] | None) -> None:
        values = stored or {"name": kind, "address": PUBLIC_ADDRESSES.get(kind, "")}
        super().__init__(data, initial=values | {"token": ""})
        self.kind = kind
        token = self.fields["token"]
        token.help_text = f"{_WHAT_THE_TOKEN_NEEDS[kind]} It is never shown again."
        if stored:
            token.required, token.widget = False, SecretInput("Leave empty to keep it")
        rows = [["name", "description"], ["address", "token"]]
        self.layout = [Section(rows, f"Connection to {TITLES[kind]}", _ABOUT)]

    def settings(self) -> dict[str, Any]:
        return {**self.cleaned_data, "code_host": self.kind}

    def warning(self) -> str:
        if self.cleaned_data["address"].startswith("http://"):
            return "Its address begins with http://, so the token travels unencrypted."
        return ""
