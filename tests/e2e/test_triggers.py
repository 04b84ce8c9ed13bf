"""The example's service retries each order once, even if its worker is killed."""

import threading

import httpx

from tests.support.http import Handler, serving
from tests.support.server import kill
from tests.support.triggers import EXAMPLE, TIMEOUT, add, fire
from tests.support.waiting import until


def test_one_retry_for_each_order_across_a_kill_and_doubled_triggers(
    server, shop, folder, short_lease
):
    release = threading.Event()

    class Slow(Handler):
        """Passes requests on to the shop, and holds the answer to a retry."""

        def do_GET(self):
            answer = httpx.request(
                self.command, shop.url + self.path, headers=dict(self.headers), trust_env=False
            )
            if self.command == "POST":
                release.wait(60)
            self.answer(200, answer.content)

        do_POST = do_GET

    (server.home / "plugins").mkdir(parents=True)
    (server.home / "plugins/orders.py").write_text((EXAMPLE / "orders.py").read_text())
    with serving(Slow) as server.env["SHOP_URL"]:
        ws = server.sign_in().start().api.workspace(folder, grants=["retry_order"])
        add(ws, service="orders", mode="governed_auto")
        runs = [
            fire(ws, {**TIMEOUT, "order": order}, key=key)
            for order in (1, 2)
            for key in (f"{order}", f"{order}", "")
        ]
        until(lambda: shop(1) and shop(2))
        worker = server.child("worker")
        kill([worker, *worker.children(recursive=True)])
        release.set()
        for run in runs:
            run.reaches("completed", 60)
    assert len({run.id for run in runs}) == 4
    assert (shop(1), shop(2)) == (["retry-1"], ["retry-2"])
