#!/usr/bin/env bash
set -euo pipefail

sed -i 's/start < merged/start <= merged/; s/\[0\], end)/[0], max(merged[-1][1], end))/' bookings.py
