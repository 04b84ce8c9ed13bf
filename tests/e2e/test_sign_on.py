"""Single sign-on against a provider that signs its ID tokens, and can be made to get them wrong."""

import base64
import hashlib
import json
import re
import secrets
import time
from contextlib import closing
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.http import Handler, serving
from tests.support.server import NO_TLS, Server

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
SECRET = "a client's secret that is long enough for HMAC"
VERIFIED = {"email": "ada@example.com", "email_verified": True}


class Provider(Handler):
    url = id_token = profile = challenge = None

    def do_GET(self):
        route = urlsplit(self.path)
        query = {name: value for name, [value] in parse_qs(route.query).items()}
        if route.path == "/authorization":
            Provider.challenge = query["code_challenge"]
            back = urlencode({"code": "a-code", "state": query["state"]})
            self.answer(302, b"", {"Location": f"{query['redirect_uri']}?{back}"})
        elif route.path == "/keys":
            keys = {"old": rsa.generate_private_key(65537, 2048), "new": KEY}
            public = jwt.algorithms.RSAAlgorithm.to_jwk
            self._json(
                {"keys": [public(k.public_key(), True) | {"kid": n} for n, k in keys.items()]}
            )
        elif route.path == "/userinfo":
            self._json(self.profile)
        else:
            names = ("authorization", "token", "userinfo")
            endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
            self._json({"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints})

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"][0].encode()).digest())
        assert (proof.decode().rstrip("="), form["client_secret"]) == (self.challenge, [SECRET])
        self._json(
            {"access_token": "access", **({"id_token": self.id_token} if self.id_token else {})}
        )

    def _json(self, body):
        self.answer(200, json.dumps(body).encode(), {"Content-Type": "application/json"})


@pytest.fixture(scope="module")
def helix(tmp_path_factory):
    with serving(Provider) as Provider.url:
        settings = {"ISSUER": Provider.url, "CLIENT_ID": "helix", "CLIENT_SECRET": SECRET}
        settings = {f"HELIX_OIDC_{name}": value for name, value in settings.items()}
        settings |= {"HELIX_OIDC_DOMAINS": "example.com", "no_proxy": "127.0.0.1"}
        with closing(Server(tmp_path_factory.mktemp("sign-on"), **settings)) as server:
            yield server.sign_in().start()


def sign_on(helix, *, key=KEY, algorithm="RS256", kid="new", profile=VERIFIED, **claims):
    """Return "in" if that signs the person in, or else the page. A claim of None is absent."""
    now, subject = int(time.time()), secrets.token_hex(4)
    claims = {"iss": Provider.url, "aud": "helix", "sub": subject, "exp": now + 3600} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    Provider.id_token = algorithm and jwt.encode(claims, key, algorithm, kid and {"kid": kid})
    Provider.profile = {"sub": subject, **profile}
    options = {"trust_env": False, "verify": NO_TLS, "timeout": 60}
    with httpx.Client(base_url=helix.url, **options) as browser:
        [token, *_] = re.findall(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/login/").text)
        form = {"csrfmiddlewaretoken": token}
        page = browser.post("/oidc/sso/login/", data=form, follow_redirects=True)
        assert page.status_code < 500
        return "in" if browser.get("/account/").status_code == 200 else page.text


@pytest.mark.parametrize(
    "token",
    [
        {},
        {"kid": None},
        {"aud": ["helix", "api"], "azp": "helix"},
        {"algorithm": "HS256", "key": SECRET},
    ],
    ids=["usual", "no key named", "two audiences", "signed with the client's secret"],
)
def test_a_rightly_signed_token_signs_a_person_in(helix, token):
    assert sign_on(helix, **token) == "in"


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ({"key": OTHER_KEY}, "signature"),
        ({"key": OTHER_KEY, "kid": None}, "signature"),
        ({"kid": "unknown"}, "signature"),
        ({"algorithm": "none", "key": None}, "signature"),
        ({"algorithm": "HS256", "key": f"not {SECRET}"}, "signature"),
        ({"algorithm": None}, "is missing"),
        ({"aud": "other"}, "another application"),
        ({"aud": ["helix", "other"], "azp": "other"}, "another application"),
        ({"iss": "https://other.example"}, "another issuer"),
        ({"exp": 1_600_000_000}, "has expired"),
        ({"exp": None}, "incomplete"),
        ({"aud": None}, "incomplete"),
        ({"sub": "someone else"}, "another person"),
    ],
)
def test_a_wrong_token_is_refused_with_its_cause(helix, token, cause):
    assert cause in sign_on(helix, **token)


def test_entra_id_gets_in_only_with_its_own_claim_for_a_verified_domain(helix):
    entra = {"profile": {"email": "ada@example.com"}, "email": "ada@example.com"}
    assert sign_on(helix, **entra, xms_edov=True) == "in"
    assert sign_on(helix, **entra, xms_edov="1") == "in"
    for claims in ({}, {"xms_edov": False}, {"xms_edov": True, "email": "eve@example.org"}):
        assert "verified e-mail address at example.com" in sign_on(helix, **entra | claims)
