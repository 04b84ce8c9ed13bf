#!/usr/bin/env bash
set -euo pipefail

cat > finding.json <<'JSON'
{
  "service": "exporter",
  "release": "r418",
  "first_failed_request": "req-75dc",
  "failed_requests": 12,
  "explanation": "Each empty batch left four connections open, until the database had none free."
}
JSON
