"""A promotion's receipt, and checking one. This needs neither a server nor a database."""

import base64
import hmac
import json
from collections.abc import Sequence
from typing import Any, Literal

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import AwareDatetime, BaseModel, Field, ValidationError


class BadReceipt(Exception):
    pass


class Named(BaseModel):
    id: str
    name: str


class Action(BaseModel):
    call: str
    tool: str
    args: dict[str, Any]
    risk: str
    workspace_state: str | None = Field(description="The hash that the evidence was bound to.")
    change_set: str | None = Field(description="The hash of what it changed in the workspace.")
    result: Literal["succeeded", "failed", "unknown"]
    source: Literal["observed", "reported"] = Field(description="Of the result.")
    finished_at: AwareDatetime


class Approver(BaseModel):
    name: str
    choice: str
    card: str
    digest: str
    at: AwareDatetime


class Authority(BaseModel):
    started_by: str
    decided_by: str = Field(description="A rule, the level, a plan, ...")
    why: str
    demands: dict[str, Any]
    approvers: Sequence[Approver]


class Proof(BaseModel):
    name: str
    command: str
    call: str
    source: Literal["observed", "reported"] = Field(description="Reported: by an outside agent.")
    passed_at: AwareDatetime
    max_age_seconds: int


class Probe(BaseModel):
    command: str
    status: str
    exit_code: int | None
    at: AwareDatetime


class Outcome(BaseModel):
    status: Literal["pending", "held", "failed", "unknown"]
    checks: Sequence[Probe] = ()
    rollback: Probe | None = None


class Receipt(BaseModel):
    version: Literal[1]
    issued_at: AwareDatetime
    workspace: Named
    run: Named
    what: Action
    authority: Authority
    evidence: Sequence[Proof]
    outcome: Outcome | None


class Signature(BaseModel):
    algorithm: Literal["Ed25519"]
    public_key: str = Field(description="Its 32 bytes, in Base64.")
    value: str = Field(description="Over `receipt` in the canonical form of RFC 8785, in Base64.")


class SignedReceipt(BaseModel, title="Helix receipt"):
    receipt: Receipt
    signature: Signature


def public_key_of(key: Ed25519PrivateKey) -> str:
    return base64.b64encode(key.public_key().public_bytes_raw()).decode()


def sign(receipt: Receipt, key: Ed25519PrivateKey) -> str:
    body = json.loads(receipt.model_dump_json(), parse_int=_portable)
    value = base64.b64encode(key.sign(rfc8785.dumps(body))).decode()
    signature = Signature(algorithm="Ed25519", public_key=public_key_of(key), value=value)
    document = {"receipt": body, "signature": signature.model_dump()}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def verify(document: str | bytes, public_key: str) -> Receipt:
    """Return the receipt if its signature is valid, or raise BadReceipt.

    The key inside the document proves nothing, so pass a `public_key` that you trust.
    """
    try:
        given = json.loads(document, object_pairs_hook=_without_duplicates)
        signed = SignedReceipt.model_validate(given)
        body = rfc8785.dumps(given["receipt"])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BadReceipt(f"It is not a receipt: {place} {first['msg'].lower()}.") from None
    except (ValueError, RecursionError) as error:
        raise BadReceipt(f"It is not a receipt: {error}") from None
    has_only_signed_parts = set(given) == set(SignedReceipt.model_fields)
    if not has_only_signed_parts or set(given["signature"]) != set(Signature.model_fields):
        raise BadReceipt("It has parts that its signature does not cover.")
    if signed.signature.public_key != public_key.strip():
        raise BadReceipt(f"It was signed with another key: {signed.signature.public_key[:44]!r}.")
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
        key.verify(base64.b64decode(signed.signature.value), body)
    except (InvalidSignature, ValueError):
        raise BadReceipt("It was changed after it was signed.") from None
    return signed.receipt


def _portable(digits: str) -> int | str:
    """Keep a large integer as text, because JSON's numbers are exact only up to 2 ** 53."""
    return int(digits) if abs(int(digits)) < 2**53 else digits


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key: a person would read its first value, but the last is verified."""
    if len(dict(pairs)) != len(pairs):
        raise ValueError("a key occurs twice.")
    return dict(pairs)


def key_from(secret: str) -> Ed25519PrivateKey:
    """Derive an installation's signing key from its audit key."""
    return Ed25519PrivateKey.from_private_bytes(hmac.digest(secret.encode(), b"receipts", "sha256"))
