"""Keeping the input of a form that could not be accepted because of the sender's session.

The session may have ended, or been replaced by a later sign-in. The input is kept, encrypted, until
the form is next shown. It is never carried out without being sent again.
"""

import json

from django.http import HttpRequest, QueryDict

from runs.data import vault

FIELD = "unsent"  # in the sign-in form, and then in the session
NOT_KEPT = "files.not_kept"  # in a form's data: a sentence on each file that it has lost
_PURPOSE = "unsent form"
_LARGEST = 1_000_000  # the sign-in form has to carry it, within the limit on requests


def pack(request: HttpRequest) -> str:
    entered = dict(request.POST.lists())
    if names := [file.name for _, files in request.FILES.lists() for file in files]:
        entered[NOT_KEPT] = [f"{name} was not kept. Attach it again." for name in names]
    kept = json.dumps([request.get_full_path(), entered])
    return vault.seal(kept, _PURPOSE) if len(kept) <= _LARGEST else ""


def keep(request: HttpRequest, packed: str) -> None:
    if vault.unseal(packed, _PURPOSE):
        request.session[FIELD] = packed


def take(request: HttpRequest) -> QueryDict | None:
    """Return the input that was meant for this address, if there is any, and forget it."""
    if not (kept := vault.unseal(request.session.get(FIELD, ""), _PURPOSE)):
        return None
    address, entered = json.loads(kept)
    if address != request.get_full_path():
        return None
    del request.session[FIELD]
    data = QueryDict(mutable=True)
    for name, values in entered.items():
        data.setlist(name, values)
    return data
