"""Django's settings. People set only the HELIX_ names: see docs/operations.md."""

import re
import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from helixsite import environment as env
from helixsite import keys

HELIX_HOME = env.home()
SECRET_KEY = keys.stored(HELIX_HOME, "secret_key")
env.load_file(HELIX_HOME)

HELIX_URL = env.site("HELIX_URL")
HELIX_PREVIEW_DOMAIN = env.domain("HELIX_PREVIEW_DOMAIN")
HELIX_KEEPER_ADDRESS = env.own_address("HELIX_KEEPER_ADDRESS")
HELIX_MODEL = env.text("HELIX_MODEL")
HELIX_MODEL_BASE_URL = env.url("HELIX_MODEL_BASE_URL")
HELIX_MODEL_API_KEY = env.text("HELIX_MODEL_API_KEY")
HELIX_MODEL_CONTEXT = int(env.number("HELIX_MODEL_CONTEXT", 0, least=0)) or None
HELIX_MODEL_INPUT_PRICE = env.optional_number("HELIX_MODEL_INPUT_PRICE")
HELIX_MODEL_OUTPUT_PRICE = env.optional_number("HELIX_MODEL_OUTPUT_PRICE")
HELIX_MODEL_CACHED_PRICE = env.optional_number("HELIX_MODEL_CACHED_PRICE")
HELIX_MODEL_EFFORT = env.one_of(
    "HELIX_MODEL_EFFORT", "auto", "minimal", "low", "medium", "high", "xhigh", "max"
).removeprefix("auto")
HELIX_MODEL_IMAGES = {"yes": True, "no": False}.get(
    env.one_of("HELIX_MODEL_IMAGES", "auto", "yes", "no")
)
HELIX_MODEL_SETTINGS = env.json_object("HELIX_MODEL_SETTINGS")
HELIX_CRITIC_MODEL = env.text("HELIX_CRITIC_MODEL")
HELIX_SANDBOX = env.one_of("HELIX_SANDBOX", "auto", "off")
HELIX_LEASE_SECONDS = env.number("HELIX_LEASE_SECONDS", 10)
HELIX_DRAIN_SECONDS = env.number("HELIX_DRAIN_SECONDS", 15, least=0)
HELIX_COMMAND_MEMORY_MB = int(env.number("HELIX_COMMAND_MEMORY_MB", 4000))
HELIX_COMMAND_PROCESSES = int(env.number("HELIX_COMMAND_PROCESSES", 512))
HELIX_PROCESS_IDLE_SECONDS = env.number("HELIX_PROCESS_IDLE_SECONDS", 3600)
HELIX_CLONE_LIMIT_MB = int(env.number("HELIX_CLONE_LIMIT_MB", 5_000))
HELIX_AGENT_SILENCE_SECONDS = env.number("HELIX_AGENT_SILENCE_SECONDS", 120)
HELIX_DRAFT_LIMIT_MB = int(env.number("HELIX_DRAFT_LIMIT_MB", 10_000))
HELIX_API_RATE = int(env.number("HELIX_API_RATE", 3000))
HELIX_INTERNAL_HOSTS = env.hosts("HELIX_INTERNAL_HOSTS")
HELIX_EMAIL_URL = env.text("HELIX_EMAIL_URL")
HELIX_OIDC_ISSUER = env.url("HELIX_OIDC_ISSUER")
HELIX_OIDC_NAME = env.text("HELIX_OIDC_NAME", "single sign-on")
HELIX_OIDC_DOMAINS = env.text("HELIX_OIDC_DOMAINS").lower().replace(",", " ").split()
HELIX_TRACING = any(env.text(f"OTEL_EXPORTER_OTLP_{kind}ENDPOINT") for kind in ("", "TRACES_"))
HELIX_AUDIT_KEY = keys.audit_key(HELIX_HOME)
HELIX_OWN_SECRETS = keys.own_secrets(secret_key=SECRET_KEY, audit_key=HELIX_AUDIT_KEY)
if HELIX_TRACING:
    env.require_extra("telemetry", "opentelemetry.exporter.otlp", "An OTLP endpoint")

# A wheel has these folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
HELIX_EXAMPLE = _ASSETS / "example"

DEBUG = False
ROOT_URLCONF = "helixsite.urls"
ASGI_APPLICATION = "helixsite.asgi.application"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "helixsite.formats"
INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",  # filled by urls.py, not by every command
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_q",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "runs",
]
MIDDLEWARE = [
    "helixsite.middleware.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "helixsite.middleware.refuse_large_requests",
    "runs.live.zones.use_readers_zone",
    "helixsite.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "runs.web.accounts.signing_in.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "runs.web.refusals.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "runs.web.tags",
                "runs.web.form_tags",
                "runs.web.viewer.tags",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "runs.web.frame.context",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
# WhiteNoise gives Django a plain iterator. Our files are small enough to be read in one go.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

_SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": HELIX_HOME / "helix.sqlite3",
    "OPTIONS": {
        # A deferred transaction that has to become a writer fails at once when another writes.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
}
DATABASES: dict[str, Any] = {"default": env.postgres("HELIX_DATABASE_URL") or _SQLITE}
if DATABASES["default"] is not _SQLITE:
    # A process that is frozen in a transaction must let go of its rows before its lease ends.
    _IDLE_MS = int(max(HELIX_LEASE_SECONDS / 2, 5) * 1000)
    _OPTIONS = DATABASES["default"].setdefault("OPTIONS", {})
    _OPTIONS.setdefault("connect_timeout", 10)
    _OPTIONS["options"] = (
        f"-c idle_in_transaction_session_timeout={_IDLE_MS} {_OPTIONS.get('options', '')}"
    )
if HELIX_REDIS_URL := env.text("HELIX_REDIS_URL"):
    env.require_extra("redis", "channels_redis", "HELIX_REDIS_URL")
    if not HELIX_REDIS_URL.startswith(("redis://", "rediss://", "unix://")):
        raise env.BadSetting("HELIX_REDIS_URL must begin with redis://, rediss:// or unix://.")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# A driver claims runs for this long, and then has as long again to finish its calls.
HELIX_DRIVER_BOX_SECONDS = 3700
Q_CLUSTER = {
    "name": "helix",
    "orm": "default",
    "workers": 2,  # a driver, and its successor while it drains
    "timeout": 2 * HELIX_DRIVER_BOX_SECONDS + 600,
    "retry": 2 * HELIX_DRIVER_BOX_SECONDS + 1200,
    "queue_limit": 1,  # prefetching uses up the retry clock
    "bulk": 1,
    "ack_failures": True,
    "save_limit": -1,
    "scheduler": False,  # it ticks only every 30 s, so the driver fires the timers
    "poll": 0,  # the broker waits for a wake-up instead
    "guard_cycle": 1,
    "log_level": "WARNING",
}

_PUBLIC = urlsplit(HELIX_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _PUBLIC.hostname:
    ALLOWED_HOSTS.append(f"[{_PUBLIC.hostname}]" if ":" in _PUBLIC.hostname else _PUBLIC.hostname)
ALLOWED_HOSTS += [re.sub(":[0-9]+$", "", host) for host in HELIX_INTERNAL_HOSTS]
CSRF_TRUSTED_ORIGINS = [f"{_PUBLIC.scheme}://{_PUBLIC.netloc}"] if HELIX_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _PUBLIC.scheme == "https"
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]  # probes come from behind the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
# These two want HSTS for all subdomains and in browsers' lists, which is not for Helix to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SILENCED_SYSTEM_CHECKS += ["security.W001"]  # it overlooks our subclass of SecurityMiddleware
# Browsers share cookies between ports, and the projects that people work on use Django too.
SESSION_COOKIE_NAME = "helix_session"
if HELIX_PREVIEW_DOMAIN and SESSION_COOKIE_SECURE:
    # A preview's script can set cookies for a domain that it shares with Helix, but none so named.
    SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "__Host-helix_session", "__Host-helix_csrftoken"
DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
HELIX_LARGEST_UPLOAD = 64 * 1024 * 1024  # a request with attachments
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
CSRF_FAILURE_VIEW = "runs.web.accounts.signing_in.csrf_failure"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# Locking by name alone would let anyone lock anyone out. Locking by address alone would let one
# person's typos lock out a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "helixsite.middleware.client_address"
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

if HELIX_OIDC_ISSUER:
    env.require_extra("oidc", "allauth", "HELIX_OIDC_ISSUER")
    INSTALLED_APPS += [
        "allauth",
        "allauth.account",
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
    ]
    MIDDLEWARE.insert(-2, "allauth.account.middleware.AccountMiddleware")
    ACCOUNT_EMAIL_VERIFICATION = "none"
    SOCIALACCOUNT_ADAPTER = "runs.web.accounts.sign_on.Adapter"
    _PROVIDER = {
        "provider_id": "sso",
        "name": HELIX_OIDC_NAME,
        "client_id": env.required("HELIX_OIDC_CLIENT_ID", "HELIX_OIDC_ISSUER"),
        "secret": env.text("HELIX_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": HELIX_OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_PROVIDER]}}

EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, _SCHEME = env.mail_server(
    "HELIX_EMAIL_URL"
)
EMAIL_USE_TLS = _SCHEME == "submission"
EMAIL_USE_SSL = _SCHEME == "smtps"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text(
    "HELIX_EMAIL_FROM", f"Helix <helix@{_PUBLIC.hostname or 'localhost'}>"
)

REST_FRAMEWORK = {
    "DEFAULT_THROTTLE_CLASSES": ["runs.api.throttle.PerUser"],
    "DEFAULT_AUTHENTICATION_CLASSES": ["runs.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "runs.api.errors.handle_exception",
    "DATETIME_FORMAT": "%Y-%m-%dT%H:%M:%S.%fZ",
    "NON_FIELD_ERRORS_KEY": "body",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Helix",
    "DESCRIPTION": "Start runs, follow them, and decide their cards.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/helix/icon.svg",
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "runs.api.schema.add_errors",
    ],
    "ENUM_NAME_OVERRIDES": {
        name: f"runs.models.{name}"
        for name in (
            "RunStatus",
            "TaskStatus",
            "CallStatus",
            "CardStatus",
            "CloneStatus",
            "CallKind",
            "CardKind",
            "MemoryKind",
            "Autonomy",
            "Threshold",
            "Scope",
            "Mode",
            "Role",
            "Ruling",
            "Sender",
            "DeliveryOutcome",
        )
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "runs.telemetry.logs.PlainFormatter"},
        "json": {"()": "runs.telemetry.logs.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": env.one_of("HELIX_LOG_FORMAT", "plain", "json"),
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Only Helix's own level can be set. At `info`, other libraries log secret addresses.
        "runs": {"level": env.one_of("HELIX_LOG_LEVEL", "warning", "info", "error").upper()},
        # A refused request is not news, and its path may be a one-time link.
        "django.request": {"level": "ERROR"},
        # It logs a traceback for each message of a hosted agent that it does not understand.
        "acp": {"level": "CRITICAL"},
    },
}
