"""What every API view shares: who is asking, how input is read, and how lists look."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from rest_framework import exceptions, serializers
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import CursorPagination
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.shapes import field_for
from runs.services.access import Actor
from runs.shapes import validation
from runs.shapes.settings import Setting
from tools.core.text import storable, suggest


class Input(serializers.Serializer[Any]):
    """A request's body. A misspelt field is an error, not something to ignore."""

    # Each of these settings gets a field, beside the fields that the class declares itself.
    settings: Mapping[str, Setting] = {}

    def get_fields(self) -> dict[str, Any]:
        derived = {name: field_for(setting) for name, setting in self.settings.items()}
        return derived | super().get_fields()

    def to_internal_value(self, data: Any) -> Any:
        for name in data if isinstance(data, dict) else ():
            if name not in self.fields:
                cause = f"This is not a known field. {suggest(name, self.fields)}"
                raise exceptions.ValidationError({storable(name): [cause]})
        return super().to_internal_value(data)


class ShallowJSONParser(JSONParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            parsed = super().parse(*args, **kwargs)
            validation.shallow(parsed)
        except RecursionError:
            raise exceptions.ParseError("The JSON is nested too deeply.") from None
        return parsed


class Pages(CursorPagination):
    page_size = 500
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        properties = {"results": schema, "next": link}
        return {"type": "object", "required": ["results", "next"], "properties": properties}


class Endpoint(GenericAPIView[Any]):
    """An API view. `serializer_class` shapes its answers, and `ordering` sorts its list."""

    parser_classes = [ShallowJSONParser]
    pagination_class = Pages
    ordering: tuple[str, ...] = ("-created_at", "-id")

    @property
    def actor(self) -> Actor:
        assert isinstance(self.request.auth, Actor)
        return self.request.auth

    def body(self, shape: type[Input], *, partial: bool = False) -> dict[str, Any]:
        given = shape(data=self.request.data, partial=partial)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def answer(self, instance: object, status: int = 200, **more: object) -> Response:
        return Response({**self.get_serializer(instance).data, **more}, status)

    def page(self, rows: QuerySet[Any]) -> Response:
        found = self.paginate_queryset(self.filter_queryset(rows))
        return self.get_paginated_response(self.get_serializer(found, many=True).data)
