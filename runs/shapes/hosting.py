"""Where a hosted agent's session stands. It is stored in `Run.hosting`."""

from pydantic import BaseModel


class Question(BaseModel):
    number: int  # of the news that asked
    call: str


class HostingState(BaseModel):
    """A turn can outlast a process, so each has flags of its own. Only the methods set them."""

    # These last as long as the run.
    session: str = ""  # the agent's own id for it
    allowed_hosts: list[str] = []
    refused_hosts: list[str] = []  # not asked about again, until a person says something
    turn: str = ""  # the id of the Turn that has the last prompt
    is_in_a_turn: bool = False  # the agent has not ended `turn` yet
    finish: str = ""  # the call that was made when its turn ended
    untold: list[str] = []  # Helix's own words for its next prompt
    alert: str = ""  # what it was last told of the alert that started the run
    restarts: int = 0  # since its last turn ended
    # These are about one process.
    process: str = ""  # the call that started it
    is_prompted: bool = False  # it has been sent `turn`, or will be
    has_the_prompt: bool = False  # its keeper has `turn`, which need not be sent again
    is_at_rest: bool = False  # the last that was heard of it is the end of a turn
    heard: int = 0
    question: Question | None = None  # the one that is in the pipeline
    answers: dict[int, bool] = {}  # those that it may not have got yet
    interrupt: bool = False

    def begin_a_turn(self, turn: str) -> None:
        self.turn, self.finish, self.untold = turn, "", []
        self.is_in_a_turn = self.is_prompted = True
        self.has_the_prompt = self.interrupt = False

    def note_a_visit(self, *, had_news: bool) -> None:
        """The keeper has answered, so it has the prompt and the answers."""
        self.has_the_prompt, self.answers = True, {}
        if had_news:
            self.is_at_rest = False

    def end_the_turn(self) -> None:
        self.is_in_a_turn, self.is_at_rest, self.restarts = False, True, 0

    def forget_the_process(self) -> None:
        self.process, self.heard, self.question, self.answers = "", 0, None, {}
        self.is_prompted = self.has_the_prompt = self.is_at_rest = self.interrupt = False
