from collections.abc import Callable

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_large_requests(get_response: Handler) -> Handler:
    """Django's own limit answers 400, and the API's parser does not pass through it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            # A chunked request declares no length, and the API would take it to have no body.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        except RequestDataTooBig:
            detail = "The request is too large. The limit is 2 MB."
            return JsonResponse({"detail": detail}, status=413)
        return get_response(request)

    return middleware
