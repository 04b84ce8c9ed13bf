"""The language models that plan and review. Only admins set them."""

import re

from django.db import transaction

from runs import locks
from runs.audit import ledger
from runs.data import vault
from runs.engine.drafts.agent_choice import why_they_do_not_fit
from runs.errors import Invalid, NotFound
from runs.models import Agent, Effort, ModelRole, SavedModel
from runs.planners.model import providers
from runs.planners.model.request import SMALLEST_CONTEXT
from runs.planners.model.settings import ModelChoice, without_secrets
from runs.services.access import Actor, require_admin
from runs.services.versions import Version, require_free, require_unchanged
from runs.shapes import model_settings, validation
from tools.core.text import storable


def save(
    *,
    actor: Actor,
    name: str,
    role: str = "",
    base_url: str = "",
    api_key: str = "",
    context: float | None = None,
    input_price: float | None = None,
    output_price: float | None = None,
    cached_price: float | None = None,
    effort: str = "",
    images: bool | None = None,
    settings: object = None,
    new: bool = False,
    expected: Version | None = None,
    dry_run: bool = False,
) -> SavedModel:
    """Add a model or, unless `new` is set, change the model of this name.

    Without `api_key`, the stored key stays.
    """
    require_admin(actor, "set a model")
    name = validation.model_name("name", name)
    providers.require_usable("name", name)
    namesakes = SavedModel.objects.filter(name=name)
    if new:
        require_free(namesakes)
    saved = namesakes.first() or SavedModel(name=name)
    base_url = _address(base_url.strip(), stored=saved.base_url)
    _set_key(saved, api_key.strip(), base_url)
    if saved.role == ModelRole.PLANNER and role == ModelRole.CRITIC:
        raise Invalid(
            "role",
            "This model is the planner, which is its own critic by default. "
            "Choose another model as the critic.",
        )
    saved.base_url, saved.role = base_url, role and validation.one_of("role", role, ModelRole)
    saved.context = None if context is None else int(_within("context", context, SMALLEST_CONTEXT))
    saved.input_price = None if input_price is None else _within("input_price", input_price, 0)
    saved.output_price = None if output_price is None else _within("output_price", output_price, 0)
    saved.cached_price = None if cached_price is None else _within("cached_price", cached_price, 0)
    saved.effort, saved.images = effort and validation.one_of("effort", effort, Effort), images
    saved.settings = model_settings.checked("settings", {} if settings is None else settings)
    if not dry_run:
        with transaction.atomic():
            locks.in_order(SavedModel.objects.all())
            require_unchanged(expected)
            if new:
                require_free(namesakes)
            _require_to_fit_its_agents(saved)
            SavedModel.objects.filter(role=role).exclude(pk=saved.pk).update(role="")
            saved.save()
            shown = without_secrets(base_url)
            ledger.record(actor.name, "model.saved", name=name, role=role, base_url=shown)
    return saved


def find_model(actor: Actor, model_id: str) -> SavedModel:
    require_admin(actor, "manage the models")
    if not (saved := SavedModel.objects.filter(pk=storable(model_id)).first()):
        raise NotFound("There is no such model.")
    return saved


def remove(*, actor: Actor, model_id: str) -> None:
    saved = find_model(actor, model_id)
    with transaction.atomic():
        saved.delete()
        ledger.record(actor.name, "model.removed", name=saved.name)


def _require_to_fit_its_agents(saved: SavedModel) -> None:
    """The formats that a model is served in depend on its address."""
    agents = Agent.objects.filter(model=saved.name, workspace__removed_at=None)
    for agent in agents.select_related("workspace"):
        if agent.is_hosted and (problem := why_they_do_not_fit(agent, ModelChoice.of(saved))):
            remedy = f"First give that agent of {agent.workspace.name} another model."
            raise Invalid("base_url", f"{problem} {remedy}")


def _set_key(saved: SavedModel, api_key: str, base_url: str) -> None:
    if api_key:
        if not re.fullmatch(r"[!-~]{1,2000}", api_key):
            raise Invalid(
                "api_key", "The key has a space or a character that no key has. Copy it again."
            )
        saved.sealed_key = vault.seal(api_key)
    elif saved.sealed_key and base_url != saved.base_url:
        raise Invalid(
            "api_key", "Enter the key again. A stored key is never sent to another address."
        )


def _address(given: str, *, stored: str) -> str:
    if given == without_secrets(stored):
        return stored
    if vault.HIDDEN in given:
        cause = "Enter the password or key again. A stored one is never sent to another address."
        raise Invalid("base_url", cause)
    return given and validation.url("base_url", given).rstrip("/")


def _within(field: str, value: float, least: float) -> float:
    if not isinstance(value, int | float) or not least <= value <= 1e8:
        raise Invalid(field, f"Enter a number from {least:,} to 100,000,000.")
    return value
