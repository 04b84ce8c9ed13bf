"""One file's whole diff. A page that lists changes shows it when its address has `?diff=PATH`."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from runs.models import Run
from runs.web.diffs import DiffBudget
from tools.changes.preview import Preview


def is_asked_for(request: HttpRequest) -> bool:
    return "diff" in request.GET


def page(request: HttpRequest, run: Run, preview: Preview) -> HttpResponse:
    file = next((file for file in preview.files if file.path == request.GET["diff"]), None)
    if file is None:
        raise Http404
    context = {
        "run": run,
        "workspace": run.workspace,
        "file": file,
        "rows": DiffBudget().rows_of_diff(file.diff, file.path),
    }
    return render(request, "runs/whole_diff.html", context)
