#!/usr/bin/env bash
set -euo pipefail

cat > cache.py <<'PY'
import math
import time


class Cache:
    """Holds up to `capacity` live entries, and evicts the least recently used."""

    def __init__(self, capacity, clock=time.monotonic):
        self.capacity = capacity
        self._clock = clock
        self._entries = {}

    def _expire(self):
        now = self._clock()
        self._entries = {key: entry for key, entry in self._entries.items() if entry[1] > now}

    def __len__(self):
        self._expire()
        return len(self._entries)

    def get(self, key, default=None):
        self._expire()
        if key not in self._entries:
            return default
        self._entries[key] = self._entries.pop(key)
        return self._entries[key][0]

    def put(self, key, value, ttl=None):
        if ttl is not None and ttl <= 0:
            raise ValueError("ttl must be positive")
        self._entries.pop(key, None)
        self._entries[key] = (value, math.inf if ttl is None else self._clock() + ttl)
        if len(self) > self.capacity:
            del self._entries[next(iter(self._entries))]
PY
cat >> test_cache.py <<'PY'

    def test_expires(self):
        now = 0
        cache = Cache(2, clock=lambda: now)
        cache.put("a", 1, ttl=5)
        self.assertEqual(cache.get("a"), 1)
        now = 5
        self.assertIsNone(cache.get("a"))
PY
