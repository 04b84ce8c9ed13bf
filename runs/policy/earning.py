"""The narrowest allow rules that cover some calls of one kind."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import takewhile
from os.path import commonpath
from pathlib import PurePosixPath

from runs.models import Rule, Ruling
from runs.policy.rules import covering
from runs.policy.subject import Subject
from tools.core.risk import Risk

Kind = frozenset[Hashable]  # for a command, one item for each of its parts


def kind_of(subject: Subject) -> Kind:
    """Return a key that is equal for similar calls, or empty if no rule can be earned."""
    if subject.risk.always_asks or not all(part.literal for part in subject.parts_needing_a_rule):
        return frozenset()
    if subject.pieces:
        return frozenset((subject.tool, part.kind) for part in subject.parts_needing_a_rule)
    return frozenset({(subject.tool, frozenset(map(_place, subject.reach)))})


def narrowest(subjects: Sequence[Subject]) -> list[Rule]:
    """Return unsaved rules for similar calls: one for each part of a command, or else just one."""
    paths = [path for subject in subjects for path in subject.reach]
    pattern = _pattern(paths) if all(subject.reach for subject in subjects) else ""
    if not subjects[0].pieces:
        return [_rule(subjects, path=pattern)] if pattern or not paths else []
    spellings: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)  # by kind
    for subject in subjects:
        for part in subject.parts_needing_a_rule:
            spellings[part.kind].add(part.words)
    return [
        _rule(
            subjects, prefix=_shared(list(each)) or list(kind), exact=len(each) == 1, path=pattern
        )
        for kind, each in spellings.items()
    ]


def for_its_kind(subject: Subject) -> list[Rule]:
    """Return rules for calls like this one: a command on any file, or a file tool in its folder."""
    if subject.pieces:
        exact = subject.risk > Risk.WRITE
        return [_rule([subject], prefix=rule.prefix, exact=exact) for rule in covering(subject)]
    folder = os.path.commonpath([os.path.dirname(path) for path in subject.reach] or [""])
    return [_rule([subject], path=f"/{_literally(folder)}/")] if folder else narrowest([subject])


def _rule(subjects: Sequence[Subject], **conditions: object) -> Rule:
    risk = max(Risk.WRITE, *(subject.risk for subject in subjects))
    return Rule(
        ruling=Ruling.ALLOW, tool=subjects[0].tool, risk=risk.value, earned=True, **conditions
    )


def _place(path: str) -> str:
    top, slash, _ = path.partition("/")
    return f"{top}/" if slash else PurePosixPath(path).suffix


def _shared(lists: Sequence[Sequence[str]]) -> list[str]:
    columns = takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))
    return [words[0] for words in columns]


def _pattern(paths: Sequence[str]) -> str:
    """Return a glob for the paths, or "" if only one for the whole workspace would cover them."""
    if any(path.startswith("/") or path == ".git/" for path in paths):
        return ""
    if len(set(paths)) == 1:
        return f"/{_literally(paths[0])}"
    folders = {os.path.dirname(path) for path in paths}
    suffixes = {PurePosixPath(path).suffix for path in paths}
    suffix = _literally(suffixes.pop()) if len(suffixes) == 1 else ""
    if folder := _literally(os.path.commonpath(list(folders))):
        subfolders = "**/" if len(folders) > 1 else ""
        return f"/{folder}/{subfolders}*{suffix}" if suffix else f"/{folder}/"
    stem = "" if suffix else _literally(commonpath(list(paths)))
    return f"/{stem}*{suffix}" if folders == {""} and (stem or suffix) else ""


def _literally(path: str) -> str:
    return re.sub(r"[*?\[\]\\]| $", r"\\\g<0>", path)
