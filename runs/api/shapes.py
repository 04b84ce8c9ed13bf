"""Fields and serializers that several routes share."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from runs.models import Event
from runs.shapes.budget import DEFAULT_BUDGET
from runs.shapes.demands import Demands
from runs.shapes.settings import JSON_TYPES, Kind, Setting, fields_of


@extend_schema_field(
    {"type": "object", "properties": {key: {"type": "number"} for key in DEFAULT_BUDGET}},
    component_name="Budget",
)
class BudgetField(serializers.DictField):
    pass


def _schema_of(setting: Setting) -> dict[str, Any]:
    if setting.kind is Kind.CHOICE:
        return {"type": "string", "enum": setting.values}
    return {"type": JSON_TYPES[setting.kind]}


# The service checks the keys and the values, so the field only describes them.
@extend_schema_field(
    {
        "type": "object",
        "properties": {name: _schema_of(setting) for name, setting in fields_of(Demands).items()},
    },
    component_name="Demands",
)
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
    return serializers.DictField(child=_exact_text(), required=False)


def field_for(setting: Setting) -> "serializers.Field[Any, Any, Any, Any]":
    """Make the field of a request that takes this setting. The service checks its value."""
    options: dict[str, Any] = {"required": setting.required, "help_text": setting.help or None}
    if setting.kind is Kind.ID:
        return serializers.CharField(source=f"{setting.name}_id", **options)
    options["allow_null"] = setting.nullable
    match setting.kind:
        case Kind.TEXT:
            return serializers.CharField(allow_blank=setting.allow_blank, **options)
        case Kind.WHOLE_NUMBER:
            return serializers.IntegerField(**options)
        case Kind.NUMBER:
            return serializers.FloatField(**options)
        case Kind.FLAG:
            return serializers.BooleanField(**options)
        case Kind.CHOICE:
            return serializers.ChoiceField(setting.choices, **options)
        case Kind.LIST:
            return serializers.ListField(child=serializers.CharField(), **options)
        case Kind.MAPPING:
            value = _exact_text() if setting.allow_blank else serializers.CharField()
            return serializers.DictField(child=value, **options)
        case Kind.BUDGET:
            return BudgetField(**options)


def _exact_text() -> serializers.CharField:
    return serializers.CharField(allow_blank=True, trim_whitespace=False)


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


_EVENTS = EventSerializer()  # reused, because its fields take longer to build than to use


class PullRequestSerializer(serializers.Serializer[Any]):
    url = serializers.CharField()
    number = serializers.IntegerField()
    repository = serializers.CharField()
    branch = serializers.CharField()
    base = serializers.CharField(help_text="The branch that it asks to be merged into.")
