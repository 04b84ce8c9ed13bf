#!/usr/bin/env bash
set -euo pipefail

mv shop/ship.py shop/shipping.py
sed -i -E 's/\bcalc_ship\b/shipping_cost/g; s/\bship\b/shipping/g' shop/*.py shop/*.json docs/*.md
