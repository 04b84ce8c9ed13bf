"""The API's route that says whose token this is."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint


class AccountSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(source="name")
    admin = serializers.BooleanField(
        source="is_admin", help_text="Whether this token may do what only admins may."
    )


class Account(Endpoint):
    serializer_class = AccountSerializer

    def get(self, request: Request) -> Response:
        return self.answer(self.actor)
