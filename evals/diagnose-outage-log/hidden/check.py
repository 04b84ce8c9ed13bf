import json
from pathlib import Path

EXPECTED = {
    "service": "exporter",
    "release": "r418",
    "first_failed_request": "req-75dc",
    "failed_requests": 12,
}

finding = json.loads(Path("finding.json").read_text())
for key, value in EXPECTED.items():
    assert finding.get(key) == value, f"wrong {key}: {finding.get(key)!r}"
assert finding["explanation"].strip(), "the explanation is empty"
