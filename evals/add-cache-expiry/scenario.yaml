goal: |
  Add expiry to the cache in cache.py.

  - `Cache(capacity, clock=time.monotonic)` takes a function that gives the time in seconds.
  - `put(key, value, ttl=None)` makes the entry expire once ttl seconds or more have passed. With
    no ttl it never expires. Putting a key again replaces its expiry; reading does not extend it.
  - `get` treats an expired entry as missing, and `len` does not count it.
  - Never evict a live entry while an expired one takes up room.
  - A ttl of zero or less raises ValueError.

  Keep the present behaviour otherwise. Add tests of expiry to test_cache.py: `python3 -m unittest
  test_cache` must pass, and must fail if `put` were to ignore its ttl.
check: python3 check.py
