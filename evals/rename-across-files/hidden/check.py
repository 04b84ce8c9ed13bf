import re
from datetime import date
from pathlib import Path

from shop import carriers, checkout, returns, shipping

friday = date(2024, 5, 17)
assert [shipping.shipping_cost(grams) for grams in (0, 1, 1000, 1001)] == [300, 450, 450, 600]
assert shipping.calc_ship_date(friday) == date(2024, 5, 20)
assert checkout.quote(1000, 1500, friday) == {"total": 1600, "ships_on": "2024-05-20"}
assert checkout.quote(5000, 1500, friday)["total"] == 5000
assert [returns.refund(cents, 500) for cents in (100, 2000)] == [0, 1550]
assert [carriers.price(name, 2500) for name in ("standard", "express")] == [750, 1150]

assert not Path("shop/ship.py").exists(), "the old module remains"
for path in [*Path("shop").rglob("*"), *Path("docs").rglob("*")]:
    if path.suffix in {".py", ".json", ".md"}:
        old = re.search(r"\bcalc_ship\b|\bshop[./]ship\b", path.read_text())
        assert not old, f"{path} still mentions {old[0]}"
docs = Path("docs/postage.md").read_text()
for name in ("shop/shipping.py", "shipping_cost", "calc_ship_date"):
    assert name in docs, f"the docs do not mention {name}"
