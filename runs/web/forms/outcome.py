"""What came of a submission, and the answer that says so."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from runs.services.system.submissions import Earlier
from runs.web.forms.submission import new_token
from runs.web.refusals import by_script

_DOUBLE_CLICK = timedelta(seconds=3)
_SECRET_SHOWN_FOR = timedelta(minutes=5)
_REPEATED = (
    "You had already sent this form, so it was not done a second time. "
    "To do it again, open the form afresh."
)


@dataclass(frozen=True)
class Done:
    location: str
    message: str = ""  # left out only where the next page itself shows what happened
    warning: str = ""
    secret: str = ""  # shown on a page of its own, whose heading is the message
    stay: bool = False  # a live page shows the result by itself, and need not go to `location`

    @classmethod
    def again(cls, earlier: Earlier) -> "Done":
        """Return the outcome for a repeat. A double click gets just what its first click did."""
        done = cls(**earlier.outcome)
        if earlier.age < _DOUBLE_CLICK:
            return done
        if not done.secret:  # its message may no longer be true
            return cls(done.location, warning=_REPEATED, stay=done.stay)
        if earlier.age > _SECRET_SHOWN_FOR:
            return cls(done.location, warning=f"The secret is not shown again. {_REPEATED}")
        return replace(done, warning=_REPEATED)


def respond(request: HttpRequest, done: Done) -> HttpResponse:
    if by_script(request) and done.stay:
        return JsonResponse({"submission": new_token()})
    if done.warning:
        messages.warning(request, done.warning)
    if done.secret:  # it goes through no session, cookie or address
        return render(request, "forms/secret.html", {"done": done})
    if done.message:
        messages.success(request, done.message)
    if by_script(request):
        return JsonResponse({"location": done.location})
    return redirect(done.location)
