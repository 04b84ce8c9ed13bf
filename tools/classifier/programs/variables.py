"""What the name of an environment variable tells about using or setting it."""

import re
from fnmatch import fnmatchcase

from tools.classifier.programs import origins
from tools.classifier.programs.judgement import Circumstances, Judgement, code

# Setting one of these makes an ordinary program load or run other code.
_RUNS_CODE = frozenset(
    {
        *("PATH", "IFS", "ENV", "BASH_ENV", "SHELL", "SHELLOPTS", "BASHOPTS", "PROMPT_COMMAND"),
        *("PS4", "CDPATH", "GLOBIGNORE", "ZDOTDIR", "HOME", "XDG_CONFIG_HOME", "GCONV_PATH"),
        *("LESSOPEN", "LESSCLOSE", "BROWSER", "TAR_OPTIONS", "RIPGREP_CONFIG_PATH", "GIT_SSH"),
        *("GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "GIT_EXEC_PATH", "GIT_PROXY_COMMAND"),
        *("GIT_TEMPLATE_DIR", "PYTHONSTARTUP", "PYTHONHOME", "PYTHONBREAKPOINT", "PERL5OPT"),
        *("PERL5LIB", "PERL5DB", "RUBYOPT", "RUBYLIB", "RUSTC", "RUSTC_WRAPPER", "MAKEFILES"),
        *("RSYNC_RSH", "BASH_CMDS", "BASH_ALIASES", "PYTEST_PLUGINS", "KUBECTL_EXTERNAL_DIFF"),
    }
)
_RUNS_CODE_PREFIXES = ("LD_", "DYLD_", "GIT_CONFIG", "BASH_FUNC_")
_NAMES_PROGRAM = ("PAGER", "EDITOR", "VISUAL", "ASKPASS")
_INERT_PROGRAMS = frozenset({"", "cat", "true", "false", ":"})
# These hold options, of which only some load code.
_LOADING_OPTIONS = {
    "NODE_OPTIONS": ("-r", "--require", "--import", "--loader", "--experimental-loader"),
    "JAVA_TOOL_OPTIONS": ("-javaagent", "-agent"),
    "GOFLAGS": ("-toolexec", "-exec", "-vettool", "--toolexec", "--exec"),
    "PYTEST_ADDOPTS": ("-p", "-c", "-o", "--override-ini", "--basetemp"),
    "MAKEFLAGS": ("-E", "--eval", "SHELL"),
}
# These say where a tool finds its modules or its settings, which must be the project's own.
_FINDS_CODE = re.compile(
    r"(PYTHON|NODE_|CLASS|GEM_|MYPY)PATH|PYTHON(USERBASE|PYCACHEPREFIX)|\w+(?<!S)RC|\w*CONFIG\w*"
    r"|GIT_(COMMON_)?DIR|BUNDLE_GEMFILE|(CARGO|GRADLE_USER)_HOME|\w+(OPTS|OPTIONS|FLAGS)"
    r"|CC|CXX|\w+_(RUNNER|WRAPPER)|npm_config_\w+"
)
# Outside a sandbox, nothing limits what a program loads or writes where one of these tells it to.
_STEERS = re.compile(
    r"GIT_(?!AUTHOR_|COMMITTER_|TERMINAL_PROMPT|OPTIONAL_LOCKS)\w+|LESS\w*|MAN\w+|GOENV|GZIP|ZIPOPT"
    r"|PYTHON(WARNINGS|INSPECT|PLATLIBDIR)|\w+(PATH|FILE|_HOME|_DIR|_OPT|_CONF|_LOG|_MODULES?)"
    r"|\w+_(APP|PLUGINS?|CMD|COMMAND|BIN|PROGRAM|PYTHON|ARGS)"
)

_SECRET_WORDS = frozenset(
    {
        *("SECRET", "SECRETS", "TOKEN", "PASSWORD", "PASSWD", "PASS", "PASSPHRASE", "PWD", "KEY"),
        *("APIKEY", "CREDENTIAL", "CREDENTIALS", "CREDS", "PAT", "JWT", "AUTH", "BEARER"),
        "COOKIE",
    }
)
_ABOUT_A_SECRET = ("_FILE", "_PATH", "_DIR", "_NAME", "_SOCK", "_URL", "_HOST", "_TTL", "_LENGTH")
_PUBLIC_WORDS = frozenset({"PUBLIC", "CACHE", "SORT", "PRIMARY", "PARTITION", "MAX"})
_ADDRESSES_WITH_PASSWORDS = (
    *("*DATABASE_UR[LI]", "*DB_UR[LI]", "*POSTGRES*_UR[LI]", "*MYSQL_UR[LI]", "*REDIS_UR[LI]"),
    *("*MONGO*_UR[LI]", "*AMQP_URL", "*BROKER_URL", "*DSN", "*CONNECTION_STRING", "*WEBHOOK*"),
)


def setting(name: str, value: str, context: Circumstances) -> Judgement:
    if _loads_code(name, value, context):
        return code(f"sets {name}, which can make programs run other code")
    return Judgement()


def _loads_code(name: str, value: str, context: Circumstances) -> bool:
    if name.endswith(_NAMES_PROGRAM):
        return value not in _INERT_PROGRAMS
    if name in _RUNS_CODE or name.startswith(_RUNS_CODE_PREFIXES):
        return True
    if any(word.startswith(_LOADING_OPTIONS.get(name, ())) for word in value.split()):
        return True
    if origins.is_confined(context) or context.remote:
        named = (word for word in re.split(r"[\s:=]+", value)[:32] if "/" in word or word == "~")
        return bool(_FINDS_CODE.fullmatch(name)) and any(
            origins.is_scratch(word, context) for word in named
        )
    if name in _LOADING_OPTIONS:
        return "/" in value
    return bool(value and (_FINDS_CODE.fullmatch(name) or _STEERS.fullmatch(name)))


def is_secret(name: str) -> bool:
    name = name.upper()
    words = set(name.split("_"))
    if name == "PWD" or name.endswith(_ABOUT_A_SECRET) or words & _PUBLIC_WORDS:
        return False
    return bool(words & _SECRET_WORDS) or name.endswith(("PASSWORD", "TOKEN", "SECRET"))


def is_secret_when_printed(name: str) -> bool:
    """Connecting to `$DATABASE_URL` is ordinary; printing it shows the password inside."""
    return is_secret(name) or any(fnmatchcase(name.upper(), p) for p in _ADDRESSES_WITH_PASSWORDS)


def split_assignment(word: str) -> tuple[str, str] | None:
    """The name and value of `NAME=value`, `NAME+=value` or `NAME[0]=value`."""
    target, equals, value = word.partition("=")
    name = target.removesuffix("+").partition("[")[0]
    return (name, value) if equals and name.isascii() and name.isidentifier() else None
