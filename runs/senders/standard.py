"""Any sender that follows the Standard Webhooks specification."""

import re

from standardwebhooks import Webhook, WebhookVerificationError

from runs.errors import Invalid, Unauthenticated
from runs.senders.base import Dialect, Post

_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
_SECRET = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2,3}={0,2})?")


class Standard(Dialect):
    id_header = "webhook-id"
    signs_its_id = True
    default_title = "type"
    where_the_secret_goes = "Give the sender the address, and the secret as its signing secret."

    def authenticate(self, post: Post, secret: str) -> None:
        headers = {name: post.required_header(name) for name in _HEADERS}
        try:
            Webhook(secret).verify(post.body, headers, json_parse=False)
        except WebhookVerificationError as error:
            raise Unauthenticated(f"{error}. Check the sender's secret and its clock.") from None

    def check_secret(self, secret: str) -> None:
        if not _SECRET.fullmatch(secret):
            raise Invalid("secret", "A secret of Standard Webhooks is whsec_ followed by base64.")
