"""API routes for the user's own tokens."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Scope, Token
from runs.services.accounts import tokens


class TokenInput(Input):
    label = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]
    scope = serializers.ChoiceField(Scope.choices, required=False)
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class TokenSerializer(serializers.ModelSerializer[Token]):
    secret = serializers.CharField(
        required=False, help_text="Shown only once, when the token is created."
    )

    class Meta:
        model = Token
        fields = ["id", "hint", *TokenInput().fields, "created_at", "secret"]


class Tokens(Endpoint):
    queryset = Token.objects.none()
    serializer_class = TokenSerializer

    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(Token.objects.filter(user=self.actor.user))

    @extend_schema(request=TokenInput, responses={201: TokenSerializer})
    def post(self, request: Request) -> Response:
        token, secret = tokens.create(actor=self.actor, **self.body(TokenInput))
        return self.answer(token, 201, secret=secret)


class OneToken(Endpoint):
    serializer_class = TokenSerializer

    def delete(self, request: Request, id: str) -> Response:
        tokens.revoke(actor=self.actor, token_id=id)
        return Response(status=204)
