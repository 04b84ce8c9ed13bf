"""Where a workspace's notifications go."""

from collections.abc import Sequence

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.data import storage, vault
from runs.errors import Conflict, Invalid
from runs.models import Channel, Receiver, Role, Topic, Workspace
from runs.notifications import channels, outbox
from runs.services.access import Actor, find, require_admin
from runs.shapes import validation


def listing(*, actor: Actor, workspace_id: str) -> QuerySet[Receiver]:
    """List the receivers. `stopped` is true if the person who added one has lost access."""
    stopped = ~Exists(Receiver.entitled().filter(pk=OuterRef("pk")))
    receivers = find(actor, Workspace, workspace_id).receivers
    return receivers.annotate(stopped=stopped).order_by("created_at")


def add(
    *,
    actor: Actor,
    workspace_id: str,
    channel: str,
    address: str,
    topics: Sequence[str] = tuple(Topic.values),
    new: bool = False,
) -> tuple[Receiver, str]:
    """Return the receiver and, for a webhook, its signing secret, which is shown only once.

    With `new`, an address that already gets this workspace's notifications is refused.
    """
    receiver = Receiver(
        workspace=find(actor, Workspace, workspace_id, Role.OPERATOR),
        user=actor.user,
        channel=validation.one_of("channel", channel, Channel),
        topics=[validation.one_of("topics", topic, Topic) for topic in dict.fromkeys(topics)],
    )
    if not topics:
        raise Invalid("topics", "Choose at least one topic.")
    if channel == Channel.EMAIL:
        receiver.label = address = _email(address.strip())
    else:
        require_admin(actor, "add a webhook, as this server then calls its address")
        address = validation.url("address", address)
        receiver.label = validation.host_of(address)
    secret = channels.new_secret() if channel == Channel.WEBHOOK else ""
    receiver.sealed_address, receiver.sealed_secret = vault.seal(address), vault.seal(secret)
    with locks.workspace(receiver.workspace_id):
        alike = receiver.workspace.receivers.filter(channel=channel, label=receiver.label)
        if new and any(vault.unseal(each.sealed_address) == address for each in alike):
            raise Invalid("address", "That address is a receiver already.")
        receiver.save()
        ledger.record(actor.name, "receiver.added", receiver.workspace_id, receiver=str(receiver))
    return receiver, secret


def remove(*, actor: Actor, receiver_id: str) -> Receiver:
    receiver = find_receiver(actor, receiver_id)
    with locks.workspace(receiver.workspace_id):
        locks.delete(Receiver.objects.filter(pk=receiver.pk))
        ledger.record(actor.name, "receiver.removed", receiver.workspace_id, receiver=str(receiver))
    return receiver


def try_out(*, actor: Actor, receiver_id: str) -> Receiver:
    """Queue a test message. Deliveries that were given up get one more attempt."""
    receiver = find_receiver(actor, receiver_id)
    if not Receiver.entitled().filter(pk=receiver.pk).exists():
        raise Conflict(f"Nothing is sent: {receiver.user}, who added it, has lost access here.")
    notice = outbox.Notice(
        type="test",
        timestamp=timezone.now().isoformat(),
        headline=f"A test from Helix ({receiver.workspace.name})",
        detail=f"{actor.name} asked for it.",
        url=f"{storage.address()}/inbox/",
        data={"workspace": receiver.workspace_id},
    )
    with locks.workspace(receiver.workspace_id):
        receiver.deliveries.update(due_at=timezone.now())
        outbox.enqueue([receiver], notice)
    return receiver


def find_receiver(actor: Actor, receiver_id: str) -> Receiver:
    own = find(actor, Receiver, receiver_id).user_id == actor.user.pk and not actor.is_limited
    return find(actor, Receiver, receiver_id, Role.VIEWER if own else Role.OWNER)


def _email(address: str) -> str:
    if not settings.HELIX_EMAIL_URL:
        raise Invalid("channel", "No mail server is set. An admin sets one with HELIX_EMAIL_URL.")
    try:
        validate_email(validation.text("address", address, limit=300))
    except ValidationError:
        raise Invalid("address", "Enter an e-mail address, such as ada@example.com.") from None
    return address
