"""The uncommitted edits that a draft began with, and that a branch of it leaves out."""

from tools.drafts.branching import BranchPlan
from tools.drafts.folder import DraftFolder
from tools.drafts.plumbing import GitFailed, Plumbing
from tools.workspace.names import is_cache


def left_out_of(plan: BranchPlan, draft: DraftFolder) -> list[str]:
    """Return their paths. `plan` is that of the workspace's own repository."""
    start = draft.start
    began_with = draft.stamps_at_start().keys() | plan.at_start.keys()
    on_the_branch = plan.whole.keys() | plan.own_work
    never_copied = tuple(f"{folder}/" for folder in start.left_out)
    names = (_differing(plan.git) & began_with) - on_the_branch - plan.reset - set(start.secrets)
    return sorted(name for name in names if not (is_cache(name) or name.startswith(never_copied)))


def _differing(git: Plumbing) -> set[str]:
    """The draft's files that are not as its first commit has them.

    The draft's own index saves reading every file. A command could falsify or break that index, so
    the result is good only for a hint, and never decides what is pushed.
    """
    if not (git.folder / ".git/index").is_file():
        return set()
    index = git.context.workspace_paths.seen_at / ".git/index"
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"]
    try:
        git("update-ref", "HEAD", git.start.commit)
        listed = git.names(
            "--no-optional-locks", "status", *options, ".", variables={"GIT_INDEX_FILE": str(index)}
        )
    except GitFailed:
        return set()
    from_the_top = f"{git.start.prefix.rstrip('/')}/" if git.start.prefix else ""
    return {entry[3:].removeprefix(from_the_top) for entry in listed}
