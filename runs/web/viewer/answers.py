"""What a page's address can ask of its viewer, apart from the page itself.

| Query | Answer |
|---|---|
| `diff=PATH` | One file on a page of its own; with `whole`, all its lines |
| `image=PATH&side=SIDE` | The image "before" or "after" |
| `download=patch` | The patch |
| `list=deleted` | The name of every file that goes |
| `part=file`, `part=files`, `part=tree` | A piece of the page, for viewer.js |
"""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from runs.downloads import download
from runs.web.viewer.files import view_of_one
from runs.web.viewer.tree import MoreRow, Tree
from runs.web.viewer.viewer import Viewer
from tools.changes.preview import FileChange

_ASKED = ("diff", "image", "download", "list", "part")


def is_asked_for(request: HttpRequest) -> bool:
    return any(name in request.GET for name in _ASKED)


def answer(request: HttpRequest, viewer: Viewer) -> HttpResponse:
    query, run = viewer.query, viewer.run
    context = {"viewer": viewer, "run": run, "workspace": run.workspace}
    if "diff" in query:
        shown = view_of_one(viewer, _file(viewer, query["diff"]), whole="whole" in query)
        template = "viewer/file.html" if "part" in query else "viewer/one_file.html"
        return render(request, template, context | {"shown": shown})
    if "image" in query:
        file = _file(viewer, query["image"])
        image = viewer.comparison.image(file, query.get("side", ""), run)
        return download(image.data, image.media_type, "image")
    if "download" in query:
        patch = viewer.comparison.patch(run)
        return download(patch, "application/octet-stream", f"helix-{run.pk}.patch")
    if "list" in query:
        names = "\n".join(file.path for file in viewer.comparison.outline.going.files)
        return render(request, "viewer/every_deletion.html", context | {"names": names})
    if query["part"] == "tree":
        return render(request, "viewer/tree.html", context | {"rows": _rows_of_a_folder(viewer)})
    return render(request, "viewer/files.html", context)


def _file(viewer: Viewer, path: str) -> FileChange:
    file = viewer.comparison.outline.get(path)
    if file is None:
        raise Http404
    return file


def _rows_of_a_folder(viewer: Viewer) -> list[object]:
    folder = viewer.outline.folders.get(viewer.query.get("folder", ""))
    if folder is None:
        raise Http404
    rows: list[object] = [*Tree(viewer).rows(folder)]
    # The page already has the rows on the other side.
    if side := viewer.query.get("only"):
        end = 0 if side == "later" else -1
        if rows and isinstance(rows[end], MoreRow):
            del rows[end]
    return rows
