#!/usr/bin/env bash
set -euo pipefail

python3 - <<'PY'
import csv
from datetime import datetime
from decimal import Decimal

payments = {}
with open("payments.csv", newline="", encoding="utf-8") as file:
    for row in filter(None, csv.reader(file)):
        key, email, day, amount, memo = (field.strip() for field in row)
        if key == "Payment ID" or not email or not amount:
            continue
        form = "%d/%m/%Y" if "/" in day else "%Y-%m-%d" if "-" in day else "%d %b %Y"
        day = datetime.strptime(day, form).date()
        cents = int(Decimal(amount.translate(str.maketrans("(", "-", "$,)"))) * 100)
        payments[key.upper()] = [key.upper(), email.lower(), day, cents, memo]
with open("clean.csv", "w", newline="", encoding="utf-8") as file:
    header = ["payment_id", "email", "paid_on", "amount_cents", "memo"]
    csv.writer(file).writerows([header, *sorted(payments.values())])
PY
