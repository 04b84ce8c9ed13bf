#!/usr/bin/env bash
set -euo pipefail

sed -i '/^    remaining = /,$d; 1i from collections import Counter\n\n' ledger.py
cat >> ledger.py <<'PY'
    unused = Counter(payments)
    remaining = []
    for key, customer, cents in invoices:
        if unused[customer, cents]:
            unused[customer, cents] -= 1
        else:
            remaining.append(key)
    return remaining
PY
