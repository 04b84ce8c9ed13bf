"""Reads the verbs in the names of subcommands, options, endpoints and API operations.

What an outside system does with a request cannot be observed beforehand, so the request's words
are all there is to go by. A verb in them can raise a risk. It never lowers one.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto


class Kind(Enum):
    DESTROYS = auto()
    READS = auto()
    ACTS = auto()  # creates or changes something
    AMBIGUOUS = auto()  # as often a noun: `logs purge`, `backup delete`


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These are verbs wherever they stand, even run together with a noun, as in `deletebucket`.
UNMISTAKABLE = ("delete", "destroy", "purge", "remove", "terminate", "truncate")
_DESTROYS = _set(
    """
    delete del dele rm mrm rmd rmi rmdir rmdirs remove
    destroy purge prune drop dropdb dropall truncate wipe
    erase shred nuke expunge obliterate discard forget evict expire empty clear clean cleanup gc
    compact flush flushall flushdb reset overwrite recreate reimage rollback trash unlink
    terminate kill shutdown poweroff halt teardown decommission deprovision retire drain
    uninstall undeploy unregister deregister unsubscribe unpublish untag unset undefine yank
    revoke rotate roll regenerate rekey
    """
)
_READS = _set(
    """
    get list ls describe show view read cat head inspect info status stat search find lookup
    count explain help diff exists print download preview validate verify lint whoami
    """
)
_ACTS = _set(
    """
    create new add make init install register enable start restart reload resume stop pause
    suspend disable cancel set put update edit change modify patch apply upgrade scale resize
    rename copy cp move mv sync push pull fetch clone upload send post publish submit trigger
    invoke exec execute ssh scp connect login attach detach merge close reopen approve undelete
    generate
    """
)
_AMBIGUOUS = _set(
    """
    log logs tail watch history run build deploy backup restore snapshot check test query import
    export tag label comment release
    """
)
_KINDS = {
    **dict.fromkeys(_DESTROYS, Kind.DESTROYS),
    **dict.fromkeys(_READS, Kind.READS),
    **dict.fromkeys(_ACTS, Kind.ACTS),
    **dict.fromkeys(_AMBIGUOUS, Kind.AMBIGUOUS),
}
_INFLECTIONS = _set("d s r rs ed er ers ing al als able")
# The earlier value of a credential is gone, and whatever still uses it is locked out.
_REPLACES = _set("update put change modify replace")
_CREDENTIALS = _set("secret secrets password")
# The names of options and fields whose value says what is to be done.
_SELECTORS = _set("action actions op operation command cmd method verb do task mode state signal")
# In a request that reads, these mostly say what to list, as in `?state=clean`.
_FILTERS = _set("task mode state signal")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NAME = re.compile(r"[\w:.-]{1,100}")


def words_of(name: str) -> list[str]:
    """`deleteUser`, `delete-user` and `DELETE_USER` all give `["delete", "user"]`."""
    return [word.lower() for word in _WORD.findall(name[:200])]


def kind_of(name: str) -> Kind | None:
    """The first sure verb decides: `batch-delete` destroys, and `get-delete-marker` reads."""
    words = words_of(name)
    if _replaces(words):
        return Kind.DESTROYS
    kinds = [kind for kind in map(_kind_of_word, words) if kind]
    sure = (kind for kind in kinds if kind is not Kind.AMBIGUOUS)
    return next(sure, Kind.AMBIGUOUS if kinds else None)


def destroys(name: str) -> bool:
    return kind_of(name) is Kind.DESTROYS


def is_one_word(name: str) -> bool:
    return len(words_of(name)) == 1


def chosen_action(fields: Iterable[tuple[str, str]], *, only_reads: bool = False) -> str:
    """The destroying value of a field such as `action=delete` or `--state absent`, or ""."""
    for key, value in fields:
        last_word = "".join(words_of(key)[-1:])
        if last_word not in _SELECTORS or not _NAME.fullmatch(value):
            continue
        if only_reads and last_word in _FILTERS and value.lower() not in UNMISTAKABLE:
            continue
        if destroys(value) or value == "absent":
            return value
    return ""


def starts_with_deletion(name: str) -> bool:
    """`delete-project` is an operation wherever it stands, while `purge-css` may be a name."""
    return words_of(name)[:1] in (["delete"], ["destroy"])


def _replaces(words: list[str]) -> bool:
    if words[:2] in (["break", "lock"], ["force", "unlock"]):
        return True
    return len(words) > 1 and words[0] in _REPLACES and words[1] in _CREDENTIALS


def _kind_of_word(word: str) -> Kind | None:
    if word in _KINDS:
        return _KINDS[word]
    for verb in UNMISTAKABLE:
        before, found, after = word.partition(verb)
        if found and before not in ("un", "no", "non") and after not in _INFLECTIONS:
            return Kind.DESTROYS
    return None
