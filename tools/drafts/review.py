"""Working out what a draft's review shows, and the change set for each of its choices."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from tools.changes.draft_facts import ReviewFacts, StoredChanges
from tools.changes.model import Change, ChangeSet, is_folder, same
from tools.code_hosts.remote import NoRemote
from tools.context import Context
from tools.core.blobs import Blobs
from tools.core.text import some, storable
from tools.drafts import branching, merging, offers, packing, renames
from tools.drafts.branching import BranchPlan, NoBranch
from tools.drafts.conflicts import to_resolve
from tools.drafts.offers import Wish
from tools.drafts.opened import OpenDraft, store
from tools.drafts.plumbing import GitFailed
from tools.git.location import Repository, find_repository

_MOST_LISTED = 1000


@dataclass(frozen=True)
class Review:
    changes: ChangeSet  # what `approve` applies to the folder
    facts: ReviewFacts
    other_paths: tuple[str, ...]  # those of the conflicts and of the ignored files


def review(
    draft: OpenDraft, context: Context, *, name_stem: str, wish: Wish, last: StoredChanges | None
) -> Review:
    """`context` is the workspace's. `last` is what the previous review had as `own`."""
    own, ordinary = _own_changes(draft, context), ordinary_changes(draft)
    merged = merging.merge(own, context)
    # A conflict in an ignored file blocks nothing. That file just cannot be picked.
    blocking, ignored_conflicts = _split(merged.conflicts, draft.ignored)
    changes, ignored = _split(merged.changes, draft.ignored)
    resolving, how_to_resolve = to_resolve(blocking, context)
    new_names = {c.path for c in own.changes} - {c.path for c in draft.changes.files.changes}
    facts = ReviewFacts(
        state=draft.state,
        own=StoredChanges(change_set=own.store(context.blobs), files=len(own.changes)),
        ordinary=StoredChanges(
            change_set=ordinary.store(context.blobs), files=len(ordinary.changes)
        ),
        heads=draft.heads,
        processes=list(draft.processes),
        conflicts=_listed([change.path for change in blocking.changes]),
        conflict_changes=store(blocking, context),
        resolving=StoredChanges(change_set=resolving.store(context.blobs) if resolving else ""),
        how_to_resolve=how_to_resolve,
        combined=_listed([*{*merged.combined, *new_names}]),
        ignored=store(ignored, context),
        since_last_review=last and store(_since(last, own, context.blobs), context),
        commits=draft.commits[-100:],
        commit_count=len(draft.commits),
        left_out=list(_left_out(draft, ignored_conflicts)),
    )
    facts = facts.model_copy(update=_about_a_branch(draft, context, name_stem, wish))
    context.blobs.settle()
    others = (storable(change.path) for change in (*merged.conflicts.changes, *ignored.changes))
    return Review(changes, facts, tuple(others))


def ordinary_changes(draft: OpenDraft) -> ChangeSet:
    """Return the draft's changes since its start, without the files that git ignores."""
    return _split(draft.changes.files, draft.ignored)[0]


def conflicts(draft: OpenDraft, context: Context) -> list[str]:
    """`context` is the workspace's."""
    merged = merging.merge(_split(_own_changes(draft, context), draft.ignored)[0], context)
    return _listed([change.path for change in merged.conflicts.changes])


def selection(shown: ChangeSet, ignored: ChangeSet, paths: Sequence[str]) -> ChangeSet:
    """Return the changes that a person has picked from a review."""
    every = sorted((*shown.changes, *ignored.changes), key=lambda change: change.path)
    return merging.only(ChangeSet(tuple(every)), paths)


def branch(
    draft: OpenDraft, context: Context, shown: ReviewFacts, name: str, message: str
) -> ChangeSet:
    """Return the change set that adds a branch of what was shown. Raises NoBranch or GitFailed.

    A submodule that has changes gets a branch of the same name, to which the outer branch points.
    """
    changes: list[Change] = []
    tips: dict[str, str] = {}
    with plans_as_shown(draft, context, shown) as plans:
        for plan, found in plans:
            if problem := packing.why_not_a_branch_name(name, found):
                raise NoBranch(problem)
            folder = plan.git.start.folder
            inner = {os.path.relpath(each, folder or "."): tip for each, tip in tips.items()}
            tips[folder] = branching.commit(plan, inner, message)
            changes += packing.branch_changes(plan, tips[folder], name, found, context)
    return merging.with_missing_folders(changes, context.root)


@contextmanager
def plans_as_shown(
    draft: OpenDraft, context: Context, shown: ReviewFacts
) -> Iterator[list[tuple[BranchPlan, Repository]]]:
    """Plan branches that have exactly what a review showed. Raises NoBranch or GitFailed."""
    reviewed = ChangeSet.load(context.blobs, shown.ordinary.change_set)
    with _branch_plans(draft, context, reviewed) as plans:
        _require_the_same_commits([plan for plan, _ in plans], shown)
        for plan, _ in plans if shown.processes or draft.has_an_agent else ():
            branching.take_stored_contents(plan)
        yield plans


def _own_changes(draft: OpenDraft, context: Context) -> ChangeSet:
    files = draft.changes.files
    return renames.as_the_folder_names_them(files, draft.folder, context, ignored=draft.ignored)


def _require_the_same_commits(plans: Sequence[BranchPlan], shown: ReviewFacts) -> None:
    moved = (plan.git for plan in plans if plan.git.head not in ("", plan.git.start.commit))
    heads = {storable(git.start.folder): git.head for git in moved}
    own_work = [_in_draft(plan, name) for plan in plans for name in plan.own_work]
    if heads != shown.heads or _listed(own_work) != shown.own_work:
        raise NoBranch("The draft's commits have changed since the review was made.")


@contextmanager
def _branch_plans(
    draft: OpenDraft, context: Context, reviewed: ChangeSet
) -> Iterator[list[tuple[BranchPlan, Repository]]]:
    """Plan a branch for each repository with changes or a changed submodule, innermost first."""
    starts = draft.folder.start.repositories
    if not starts:
        raise NoBranch("The workspace is not a git repository.")
    files = [
        c for c in reviewed.changes if any(e and not is_folder(e) for e in (c.before, c.after))
    ]
    groups = draft.by_repository(ChangeSet(tuple(files)))
    if outside := groups.get(None):
        raise NoBranch(f"These files are in no git repository: {some(_listed(list(outside)))}.")
    plans: list[tuple[BranchPlan, Repository]] = []
    with ExitStack() as stack:
        for start in sorted(starts, key=lambda each: len(each.folder), reverse=True):
            git = stack.enter_context(draft.git(start))
            has_changes = start in groups or git.head not in ("", start.commit)
            inner = {os.path.relpath(p.git.start.folder, start.folder or ".") for p, _ in plans}
            if has_changes or inner:
                plan = branching.plan_branch(git, groups.get(start, {}), draft.folder)
                if has_changes or inner & plan.submodules:
                    plans.append((plan, _repository_in(start.folder, context)))
        if len({found.common_dir for _, found in plans}) < len(plans):
            raise NoBranch("The draft has changes in two worktrees of one repository.")
        if not plans:
            raise NoBranch("There is nothing that git would keep.")
        yield plans


def _repository_in(folder: str, context: Context) -> Repository:
    found = find_repository(context.root / folder, context.workspace_paths.helix_home)
    if found is None or (found.common_dir / "reftable").exists():
        raise NoBranch("The workspace's repository is gone, or has no plain files as refs.")
    return found


def _about_a_branch(
    draft: OpenDraft, context: Context, name_stem: str, wish: Wish
) -> dict[str, object]:
    try:
        with _branch_plans(draft, context, ordinary_changes(draft)) as plans:
            stems = (name_stem, name_stem.replace("/", "-"))  # a branch `helix` blocks `helix/x`
            names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1) for stem in stems)
            taken = [found for _, found in plans]
            free = (n for n in names if not any(packing.why_not_a_branch_name(n, f) for f in taken))
            own_work = [_in_draft(plan, name) for plan, _ in plans for name in plan.own_work]
            unseen = [_in_draft(plan, name) for plan, _ in plans for name in plan.only_in_commits]
            return {
                "branch": next(free),
                "own_work": _listed(own_work),
                "only_in_commits": _listed(unseen),
                **_about_a_request(draft, context, plans, wish),
            }
    except (NoBranch, GitFailed) as error:
        return dict.fromkeys(("why_no_branch", "why_no_pull_request"), storable(str(error)))


def _about_a_request(
    draft: OpenDraft, context: Context, plans: Sequence[tuple[BranchPlan, Repository]], wish: Wish
) -> dict[str, object]:
    try:
        return {"pull_request": offers.offer(draft, context, plans, wish)}
    except (NoRemote, GitFailed) as error:
        return {"why_no_pull_request": storable(str(error))}


def _in_draft(plan: BranchPlan, name: str) -> str:
    return os.path.join(plan.git.start.folder, name)


def _split(changes: ChangeSet, ignored: set[str]) -> tuple[ChangeSet, ChangeSet]:
    """Return the ordinary changes and the ignored ones. A folder goes with any ordinary file."""
    ordinary = {change.path for change in changes.changes if change.path not in ignored}
    needed = {name[:at] for name in ordinary for at, letter in enumerate(name) if letter == "/"}
    blocked = {name[:at] for name in ignored for at, letter in enumerate(name) if letter == "/"}
    first, second = [], []
    for change in changes.changes:
        if change.after is None and change.path in blocked:
            second.append(change)  # it can go only together with the ignored files in it
        elif change.path in ordinary or (change.after and change.path in needed):
            first.append(change)
        else:
            second.append(change)
    return ChangeSet(tuple(first)), ChangeSet(tuple(second))


def _since(last: StoredChanges, own: ChangeSet, blobs: Blobs) -> ChangeSet:
    then = {change.path: change for change in ChangeSet.load(blobs, last.change_set).changes}
    now = {change.path: change for change in own.changes}
    changes = []
    for name in sorted(then.keys() | now.keys()):
        before = then[name].after if name in then else now[name].before
        after = now[name].after if name in now else then[name].before
        if not same(before, after):
            changes.append(replace(now.get(name) or then[name], before=before, after=after))
    return ChangeSet(tuple(changes))


def _left_out(draft: OpenDraft, ignored_conflicts: ChangeSet) -> Iterator[str]:
    if folders := draft.changes.dependency_folders:
        yield (
            f"Dependencies changed in {some(_listed(folders))}. Installed packages never leave a "
            "draft, so install them again in the folder."
        )
    if hooks := _listed([change.path for change in draft.changes.hooks.changes]):
        yield f"Changes to git's config and hooks never leave a draft: {some(hooks)}."
    if names := _listed([change.path for change in ignored_conflicts.changes]):
        yield f"These ignored files have also changed in the folder, and stay so: {some(names)}."
    if names := _listed([draft.context.redactor.redact(name) for name in draft.put_aside]):
        yield (
            f"The draft's git has more work, which is not in these files: {some(names)}. It ends "
            "with the draft. To keep it, ask the agent to bring it into the current branch."
        )
    tree, secrets = draft.folder.tree, draft.folder.start.secrets
    if names := _listed([name for name in secrets if not os.path.lexists(tree / name)]):
        yield f"The run moved or deleted secret files, but they stay where they are: {some(names)}."
    if draft.processes:
        yield f"What these processes write from now on is left out: {', '.join(draft.processes)}."
    if draft.commits:
        yield "Applying the changes copies the files, and not the commits. A branch keeps both."


def _listed(names: Sequence[str]) -> list[str]:
    return [storable(name) for name in sorted(names)[:_MOST_LISTED]]
