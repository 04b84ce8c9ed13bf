"""What a card shows about a draft, beside its own change set. The card's digest covers it."""

from pydantic import BaseModel


class StoredChanges(BaseModel):
    """A change set and its preview, by their hashes. Both are empty if there are no changes."""

    change_set: str = ""
    preview: str = ""
    files: int = 0


class Commit(BaseModel):
    id: str
    author: str
    subject: str


class CheckOnDraft(BaseModel):
    command: str
    passed: bool
    is_current: bool  # it ran on the very files that are under review


class UnreviewedChanges(BaseModel):
    """For a call that leaves the draft, and may run what is in it."""

    state: str  # a hash of the draft's changes
    changes: StoredChanges
    changes_git_hooks: bool = False  # or config that makes git run a program
    state_without_output: str = ""  # the same hash, without logs and the files that git ignores
    processes: list[str] = []  # the names of those that are running in the draft

    def still_shows(self, now: "UnreviewedChanges") -> bool:
        """If a process's log counted, no card could ever be approved while that process runs."""
        if self.processes:
            return self.state_without_output == now.state_without_output
        return self.state == now.state


class RequestTarget(BaseModel):
    """Where a pull request goes."""

    connection: str
    code_host: str  # github, gitlab or gitea
    address: str
    repository: str  # as `owner/name`
    base: str  # the branch that it asks to be merged into
    branch: str
    number: int | None = None  # set if the request is open already
    url: str = ""

    @property
    def label(self) -> str:
        """The request as its code host writes it, such as `acme/shop#12`."""
        return f"{self.repository}{'!' if self.code_host == 'gitlab' else '#'}{self.number}"


class RequestOffer(RequestTarget):
    """What a review's choice `pull_request` does. Another `branch` makes it a new request."""

    local_commits: list[Commit] = []  # those of the folder that the base lacks, the oldest first
    uncommitted: list[str] = []  # files whose edits from the folder the request leaves out


class ReviewFacts(BaseModel):
    state: str  # a hash of the draft's changes and commits
    own: StoredChanges  # the draft against its start. It has no preview
    ordinary: StoredChanges = StoredChanges()  # the same without ignored files, for a branch
    heads: dict[str, str] = {}  # the commit of each repository that has moved, by its folder
    processes: list[str] = []  # the names of those that are running in the draft
    conflicts: list[str] = []
    # From the folder's version of each conflict to the draft's, with markers in a text.
    conflict_changes: StoredChanges = StoredChanges()
    resolving: StoredChanges = StoredChanges()  # to the one that `revise` puts into the draft
    how_to_resolve: list[str] = []  # sentences
    combined: list[str] = []  # the files that were merged with newer edits in the folder
    ignored: StoredChanges = (
        StoredChanges()
    )  # git ignores these, so they are applied only if picked
    since_last_review: StoredChanges | None = None  # None for a first review
    commits: list[Commit] = []  # the oldest first
    commit_count: int = 0
    checks: list[CheckOnDraft] = []
    left_out: list[str] = []  # sentences
    branch: str = ""  # a free name for a branch
    why_no_branch: str = ""
    own_work: list[str] = []  # files whose uncommitted edits by a person the run has committed
    only_in_commits: list[str] = []  # files that a commit changes, and the diff does not
    pull_request: RequestOffer | None = None
    why_no_pull_request: str = ""
    setback: str = ""  # why the pull request that was chosen on the last review was not made

    @property
    def stored_changes(self) -> list[StoredChanges]:
        since = [self.since_last_review] if self.since_last_review else []
        conflicts = [self.conflict_changes, self.resolving]
        return [self.own, self.ordinary, *conflicts, self.ignored, *since]
