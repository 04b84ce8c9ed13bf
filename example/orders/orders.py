"""A service that retries failed orders. Copy it to $HELIX_HOME/plugins/."""

import os
from typing import Any

import httpx

from helix_operator.plugins import Choose, Context, Use, capability, observer, service

SHOP = os.environ.get("SHOP_URL", "http://127.0.0.1:8100")


@service(id="orders", mode="approval_required", capabilities=["retry_order"])
class Orders:
    @observer("orders.failed")
    def failed(self, payload: dict[str, Any]) -> Use | Choose | None:
        retry = Use("retry_order", {"order": payload["order"]})
        if payload.get("reason") == "timeout":
            return retry
        if payload.get("reason") == "declined":
            return None
        return Choose("Is this failure likely to pass?", {"retry": retry, "leave": None})

    @capability(approval="auto", key="retry-{order}", reconcile="was_retried")
    def retry_order(self, context: Context, order: int) -> str:
        """Try an order's payment again."""
        once = {"Idempotency-Key": context.idempotency_key}
        httpx.post(f"{SHOP}/orders/{order}/retry", headers=once, timeout=None).raise_for_status()
        return f"Order {order} was retried."

    def was_retried(self, context: Context, order: int) -> str | None:
        keys = httpx.get(f"{SHOP}/orders/{order}").json()["retries"]
        return f"Order {order} was retried." if context.idempotency_key in keys else None
