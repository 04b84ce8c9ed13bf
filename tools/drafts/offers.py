"""What a review says of its choice `pull_request`: where that would go, and what else it takes.

This is worked out from files, so a review never waits for a code host. `tools.pull_requests` checks
it against the host before anything is pushed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tools.changes.draft_facts import Commit, RequestOffer, RequestTarget
from tools.code_hosts.remote import NoRemote, Remote, remote_of
from tools.context import Context
from tools.core.text import some, storable
from tools.drafts import uncommitted
from tools.drafts.branching import BranchPlan
from tools.drafts.opened import COMMIT_FORMAT, OpenDraft
from tools.drafts.plumbing import Plumbing, commits_up_to
from tools.git import repository
from tools.git.location import Repository

_MOST_LOCAL_COMMITS = 100
_MOST_UNCOMMITTED = 1000


@dataclass(frozen=True)
class Wish:
    """What the conversation asks for, as far as its records tell."""

    branch: str  # a name for a new request's
    earlier: RequestTarget | None = None  # the request to go on with


def offer(
    draft: OpenDraft, context: Context, plans: Sequence[tuple[BranchPlan, Repository]], wish: Wish
) -> RequestOffer:
    """`context` is the workspace's. Raises NoRemote or GitFailed."""
    if inner := [storable(plan.git.start.folder) for plan, _ in plans if plan.git.start.folder]:
        raise NoRemote(
            f"The draft changes a repository within the workspace: {some(inner)}. One pull "
            "request cannot hold that."
        )
    [(plan, found)] = plans
    remote = remote_of(found, context.keyring.code_hosts.values())
    fetched = [plan.git.start.fetched, repository.fetched_branches(found.common_dir)]
    host, earlier = remote.host, wish.earlier
    if earlier and (earlier.address, earlier.repository) != (host.address, remote.repository):
        earlier = None
    is_open = earlier is not None and earlier.number is not None
    for base in [earlier.base] if earlier and is_open else _bases(plan.git, remote, found):
        if tips := [each[name] for each in fetched if (name := f"{remote.name}/{base}") in each]:
            return RequestOffer(
                connection=host.name,
                code_host=host.kind,
                address=host.address,
                repository=remote.repository,
                base=base,
                branch=earlier.branch if earlier else wish.branch,
                number=earlier.number if earlier else None,
                url=earlier.url if earlier else "",
                local_commits=_local_commits(draft, plan.git, base, tips),
                uncommitted=_uncommitted(draft, plan),
            )
    raise NoRemote(
        f"The folder's repository does not know the branch of {storable(remote.name)} that the "
        "request would go to. Run `git fetch` there."
    )


def _bases(git: Plumbing, remote: Remote, found: Repository) -> list[str]:
    """The branches that a request could ask to be merged into, the best first."""
    began_on = git.start.branch
    default = repository.default_branch_of(found.common_dir, remote.name)
    names = (remote.upstreams.get(began_on), began_on, default, "main", "master")
    return [name for name in names if name and name == storable(name)]


def _local_commits(draft: OpenDraft, git: Plumbing, base: str, tips: list[str]) -> list[Commit]:
    if not git.start.commit:
        raise NoRemote("The draft began in a repository that had no commits.")
    options = ["-z", COMMIT_FORMAT, "--reverse", f"--max-count={_MOST_LOCAL_COMMITS + 1}"]
    wanted = commits_up_to(git.start.commit, tips)
    entries = git.names("log", *options, "--ignore-missing", "--stdin", input=wanted)
    if len(entries) > _MOST_LOCAL_COMMITS:
        raise NoRemote(
            f"The folder has more than {_MOST_LOCAL_COMMITS} commits that {base} lacks, and the "
            "request would publish them. Push those yourself first."
        )
    return [draft.commit_from(entry, git.start) for entry in entries]


def _uncommitted(draft: OpenDraft, plan: BranchPlan) -> list[str]:
    names = uncommitted.left_out_of(plan, draft.folder)
    return [storable(name) for name in names[:_MOST_UNCOMMITTED]]
