import random
import subprocess
import sys
import unittest

from cache import Cache

# Random operations, compared with a plain dictionary kept in order of use.
now, model, dice = 0, {}, random.Random(1)
cache = Cache(3, clock=lambda: now)
for step in range(5000):
    now += dice.choice([0, 0, 1])
    model = {key: entry for key, entry in model.items() if entry[1] > now}
    key, action = dice.choice("abcde"), dice.choice(["put", "put", "get", "len"])
    if action == "put":
        ttl = dice.choice([None, 0.5, 1, 3])
        cache.put(key, step, ttl=ttl)
        model.pop(key, None)
        model[key] = (step, now + (ttl or float("inf")))
        model = dict(list(model.items())[-3:])
    elif action == "get":
        if key in model:
            model[key] = model.pop(key)
        assert cache.get(key, "gone") == model.get(key, ["gone"])[0], f"get, at step {step}"
    else:
        assert len(cache) == len(model), f"len, at step {step}"

for ttl in (0, -1):
    with unittest.TestCase().assertRaises(ValueError):
        Cache(1).put("a", 1, ttl=ttl)

IGNORE_TTL = """
import cache
put = cache.Cache.put
cache.Cache.put = lambda self, key, value, ttl=None: put(self, key, value)
"""
for patch, should_pass in [("", True), (IGNORE_TTL, False)]:
    code = patch + "import unittest; unittest.main('test_cache')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode == 0) == should_pass, f"{patch}\n{result.stderr}"
