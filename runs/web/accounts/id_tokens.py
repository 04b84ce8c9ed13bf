"""Checking the ID token that a sign-on provider gives."""

from typing import Any

import jwt
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest

from runs.errors import Refusal

_CLOCK_SKEW_SECONDS = 60
_SIGNED_WITH_THE_SECRET = ("HS256", "HS384", "HS512")
_CAUSES: dict[type[jwt.PyJWTError], str] = {
    jwt.InvalidSignatureError: "does not have the provider's signature",
    jwt.InvalidAlgorithmError: "does not have the provider's signature",
    jwt.InvalidAudienceError: "was made for another application",
    jwt.InvalidIssuerError: "comes from another issuer",
    jwt.ExpiredSignatureError: "has expired. Check this machine's clock",
    jwt.ImmatureSignatureError: "is not valid yet. Check this machine's clock",
}


class CheckingAdapter(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    """allauth's own trusts the connection to the provider, so it checks no signature."""

    def complete_login(self, request: HttpRequest, app: Any, token: Any, **given: Any) -> Any:
        claims = self._verified(given["response"].get("id_token"), app)
        found = {"id_token": claims}
        if "userinfo_endpoint" in self.openid_config:
            found["userinfo"] = self._get(self.profile_url, Authorization=f"Bearer {token.token}")
            if str(found["userinfo"].get("sub")) != str(claims["sub"]):
                raise _refused("is for another person than the provider's profile")
        return self.get_provider().sociallogin_from_response(request, found)

    def _verified(self, id_token: object, app: Any) -> dict[str, Any]:
        if not isinstance(id_token, str):
            raise _refused("is missing")
        try:
            claims = self._decode(id_token, app)
        except jwt.PyJWTError as error:
            raise _refused(_CAUSES.get(type(error), "is incomplete, or cannot be read")) from None
        if claims.get("azp", app.client_id) != app.client_id:
            raise _refused(_CAUSES[jwt.InvalidAudienceError])
        return claims

    def _decode(self, id_token: str, app: Any) -> dict[str, Any]:
        header = jwt.get_unverified_header(id_token)
        for key, algorithm in self._keys_for(header, app):
            try:
                return jwt.decode(
                    id_token,
                    key,
                    algorithms=[algorithm],
                    issuer=self.openid_config["issuer"],
                    audience=app.client_id,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["exp", "sub"]},
                )
            except jwt.InvalidSignatureError:
                continue  # a token that names no key may have been signed with any of them
        raise jwt.InvalidSignatureError

    def _keys_for(self, header: dict[str, Any], app: Any) -> list[tuple[Any, str]]:
        """The token names its algorithm, so a published key must never serve as a shared secret."""
        algorithm = str(header.get("alg"))
        if algorithm in _SIGNED_WITH_THE_SECRET:
            return [(app.secret, algorithm)] if app.secret else []
        kind = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}.get(algorithm[:2])
        return [
            (jwt.PyJWK(key, algorithm).key, algorithm)
            for key in self._get(self.openid_config["jwks_uri"]).get("keys", ())
            if kind and key.get("kty") == kind and header.get("kid") in (None, key.get("kid"))
        ]

    def _get(self, url: str, **headers: str) -> dict[str, Any]:
        with get_adapter().get_requests_session() as session:
            response = session.get(url, headers=headers)
        response.raise_for_status()
        return dict(response.json())


def _refused(cause: str) -> Refusal:
    return Refusal(f"The sign-on was refused: the provider's ID token {cause}.")
