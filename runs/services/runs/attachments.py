"""Files that people attach to a goal or a message. They are never written to the workspace."""

import json
import re
from collections.abc import Sequence
from typing import IO

from django.utils import timezone

from runs.audit.chain import sha256
from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid, NotFound, TooLarge
from runs.models import Attachment, Role, Workspace
from runs.services.access import Actor, find
from tools.context import Context
from tools.core import images
from tools.core.attached import Attached
from tools.core.encoding import decode
from tools.core.errors import ToolError
from tools.core.text import storable
from tools.secrets.redaction import secret_values

LARGEST = 20 * 1024 * 1024
MOST = 10  # of one goal or message
ONLY_A_MODEL_READS = "Only a model reads attachments, and this work has none. Leave them out."
_UNREADABLE = (
    "is neither text nor an image (PNG, JPEG, GIF, WebP, AVIF or BMP), so a model cannot read it. "
    "Attach its text or a screenshot, or put it in the workspace for commands to open."
)


def upload(*, actor: Actor, workspace_id: str, name: str, file: IO[bytes]) -> Attached:
    """Store a file, redacted or scaled. Sending the same file again gives the same id."""
    workspace = find(actor.as_starter, Workspace, workspace_id, Role.OPERATOR)
    context = context_for(workspace)
    name = context.clean_name(name) or "file"
    stored = _store(context, name, file.read(LARGEST + 1))
    context.blobs.settle()
    pk = sha256(json.dumps([workspace.pk, name, stored.content]))[:20]
    fields = {"file": stored.model_dump() | {"id": pk}, "created_at": timezone.now()}
    return Attachment.objects.update_or_create(fields, pk=pk, workspace=workspace)[0].attached


def named(workspace: Workspace, ids: Sequence[str]) -> list[Attached]:
    """Return the files for a goal or a message. The caller has checked the actor's role."""
    ids = list(dict.fromkeys(map(storable, ids)))
    if len(ids) > MOST:
        raise Invalid("attachments", f"Attach at most {MOST} files at a time.")
    rows = workspace.attachments.in_bulk(ids)
    for pk in ids:
        # Renewing a blob keeps a retention that is under way from removing it.
        if pk not in rows or not storage.blobs().renew(rows[pk].attached.content):
            raise NotFound(f"The workspace has no attachment {pk[:40]!r}. Attach the file again.")
    return [rows[pk].attached for pk in ids]


def fetch(*, actor: Actor, attachment_id: str) -> tuple[Attached, bytes]:
    file = find(actor, Attachment, attachment_id).attached
    try:
        return file, storage.blobs().read(file.content)
    except FileNotFoundError:
        raise NotFound(f"{file.name} is no longer stored.") from None


def _store(context: Context, name: str, data: bytes) -> Attached:
    if len(data) > LARGEST:
        raise TooLarge("file", f"{name} is over 20 MB. Attach only the part that matters.")
    if images.is_raster(data):
        try:
            return context.keep_image(name, data)
        except ToolError as error:
            raise Invalid("file", str(error)) from None
    document = None if data.startswith(b"%PDF-") else decode(data)
    if document is None:
        raise Invalid("file", f"{name} {_UNREADABLE}")
    if not document.text.strip():
        raise Invalid("file", f"{name} is empty.")
    if context.workspace_paths.is_secret(name):
        context.also_redact(secret_values(name, data))
    text = context.redactor.redact(re.sub(r"\r\n?", "\n", document.text))
    return Attached.text(name, storable(text), context.blobs)
