"""Helix's own settings, on a data folder of their own and with no model or key of this machine."""

import atexit
import os
import re
import shutil
import tempfile

for name in list(os.environ):
    if re.match(r"HELIX_|OPENAI_|ANTHROPIC_|GOOGLE_|GEMINI_|OLLAMA_|OTEL_", name):
        del os.environ[name]
os.environ["HELIX_HOME"] = tempfile.mkdtemp(prefix="helix-home-")
atexit.register(shutil.rmtree, os.environ["HELIX_HOME"], ignore_errors=True)

from helixsite.settings import *  # noqa: E402, F403
from helixsite.settings import ALLOWED_HOSTS, DATABASES, HELIX_HOME  # noqa: E402

# A real file, which the driver's threads open with connections of their own.
DATABASES["default"]["TEST"] = {"NAME": str(HELIX_HOME / "test.sqlite3")}
ALLOWED_HOSTS.append("testserver")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
