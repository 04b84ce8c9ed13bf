"""Shapes that several routes share."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from runs.engine.state.budgets import DEFAULTS
from runs.models import Event
from runs.shapes.demands import RANKS


@extend_schema_field(
    {"type": "object", "properties": {key: {"type": "number"} for key in DEFAULTS}},
    component_name="Budget",
)
class BudgetField(serializers.DictField):
    pass


_COUNT, _FLAG = {"type": "integer"}, {"type": "boolean"}
_DEMANDS = {
    "role": {"type": "string", "enum": list(RANKS)},
    "approvers": _COUNT,
    "not_starter": _FLAG,
    "no_edit": _FLAG,
    "card_seconds": _COUNT,
}


@extend_schema_field({"type": "object", "properties": _DEMANDS}, component_name="Demands")
class DemandsField(serializers.DictField):
    pass


_TEXT = {"type": "string"}


@extend_schema_field({"oneOf": [_TEXT, {"type": "array", "items": _TEXT}]})
class WordsField(serializers.ListField):
    """A list of words, or a text that is split as the shell would."""

    child = serializers.CharField(trim_whitespace=False)

    def to_internal_value(self, data: Any) -> Any:
        return data if isinstance(data, str) else super().to_internal_value(data)


def texts() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False)


def texts_by_name() -> serializers.DictField:
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)
    return serializers.DictField(child=text, required=False)


class BlankAsNull(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, read_only=True, **options)

    def to_representation(self, value: str) -> Any:
        return str(value) or None


class FileChangeSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    change = serializers.ChoiceField(["created", "modified", "deleted", "renamed"])
    diff = serializers.CharField(allow_blank=True)
    old_path = BlankAsNull()
    note = BlankAsNull(help_text="What a diff cannot say: a size, a mode, a link's target.")
    lost = serializers.BooleanField(help_text="Its content is deleted or emptied.")


class EventSerializer(serializers.ModelSerializer[Event]):
    data = serializers.DictField()  # type: ignore[assignment]

    class Meta:
        model = Event
        fields = ["seq", "type", "at", "actor", "data"]


def as_json(event: Event) -> dict[str, Any]:
    return _EVENTS.to_representation(event)


_EVENTS = EventSerializer()  # its fields take longer to build than to use
