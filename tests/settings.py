"""Helix's own settings, on a data folder of their own and with no model or key of this machine."""

import atexit
import os
import re
import shutil
import tempfile

# Set by `tests.support.backends`, for a run of the tests on PostgreSQL and Redis.
POSTGRES, REDIS = (os.environ.get(f"TEST_{name}_URL", "") for name in ("POSTGRES", "REDIS"))
for name in list(os.environ):
    if re.match(r"HELIX_|OPENAI_|ANTHROPIC_|GOOGLE_|GEMINI_|OLLAMA_|OTEL_", name):
        del os.environ[name]
os.environ["HELIX_HOME"] = tempfile.mkdtemp(prefix="helix-home-")
atexit.register(shutil.rmtree, os.environ["HELIX_HOME"], ignore_errors=True)
if POSTGRES:
    os.environ.update(HELIX_DATABASE_URL=POSTGRES, HELIX_REDIS_URL=REDIS)

from helixsite.settings import *  # noqa: E402, F403
from helixsite.settings import ALLOWED_HOSTS, DATABASES, HELIX_HOME  # noqa: E402

if not POSTGRES:  # a real file, which the driver's threads open with connections of their own
    DATABASES["default"]["TEST"] = {"NAME": str(HELIX_HOME / "test.sqlite3")}
ALLOWED_HOSTS.append("testserver")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or else every new client would list all static files
DATABASES["default"]["CONN_MAX_AGE"] = None
