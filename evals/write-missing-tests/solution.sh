#!/usr/bin/env bash
set -euo pipefail

cat > test_retry.py <<'PY'
import unittest

from retry import retry_delay


class RetryTest(unittest.TestCase):
    def test_backs_off_then_gives_up(self):
        self.assertEqual([retry_delay(503, n) for n in range(1, 7)], [2, 4, 8, 16, 30, None])

    def test_statuses(self):
        self.assertEqual([retry_delay(status, 1) for status in (404, 429, 500)], [None, 2, 2])

    def test_the_server_may_ask_for_no_wait(self):
        self.assertEqual(retry_delay(429, 1, retry_after=0), 0)

    def test_attempts_count_from_one(self):
        with self.assertRaises(ValueError):
            retry_delay(500, 0)
PY
