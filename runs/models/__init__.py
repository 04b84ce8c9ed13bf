"""Helix's tables, with one module for each concept. They hold state, and no business logic.

- `workspace`, `clone`, `conversation`, `draft` and `run` say where work happens. `level` has the
  autonomy levels, and `run_kind` the differences between kinds of run.
- `task`, `turn`, `call`, `approval`, `process`, `promotion` and `gate` record what a run
  does. `progress` counts its tasks.
- `event` is the audit trail, `lease` says which drivers are alive, and `submission` which forms
  have been sent.
- `marks` has what a person marks while reading changes, and `attachment` the files that go with
  a message or a result.
- `rule`, `agent`, `connection`, `mcp`, `memory`, `receiver`, `saved_model`, `token` and `trigger`
  hold what people set up.
- `base` is what the models share, and `statements` precompiles the queries of every step.
"""

from runs.models.agent import Agent
from runs.models.approval import FOR_A_CALL, Approval, CardKind, CardStatus, Choice, Decision
from runs.models.attachment import Attachment
from runs.models.call import (
    AIDS,
    OPEN_CALL,
    RECORDS,
    Call,
    CallKind,
    CallStatus,
    Claim,
    DecidedBy,
    Observation,
    Phase,
    Spared,
)
from runs.models.clone import Clone, CloneStatus, clones_folder
from runs.models.connection import SavedConnection, Secret
from runs.models.conversation import Conversation, Effort
from runs.models.draft import Draft, DraftStatus, drafts_folder, folder_of_draft
from runs.models.event import HELIX, Event, Ledger
from runs.models.gate import GateRequest
from runs.models.hook_delivery import DeliveryMark, DeliveryOutcome, HookDelivery
from runs.models.lease import Lease
from runs.models.level import Autonomy, Level, Mode, Threshold
from runs.models.marks import PickedFile, UnsentNote, ViewedFile
from runs.models.mcp import McpServer, McpSession, McpTool
from runs.models.memory import Memory, MemoryKind
from runs.models.process import Process, ProcessStatus
from runs.models.progress import Progress, progress_of, with_progress
from runs.models.promotion import OutcomeStatus, Promotion, outcome_of
from runs.models.pull_request import PullRequest, RequestState
from runs.models.receiver import Channel, Delivery, Receiver, Topic
from runs.models.rule import ANY_TOOL, Rule, Ruling
from runs.models.run import (
    ACTIVE,
    AT_WORK,
    FINAL,
    SHORT_ENDINGS,
    Ending,
    Mark,
    PathMark,
    Request,
    Run,
    RunStatus,
)
from runs.models.run_kind import (
    DRAFT_REVIEW,
    GATE,
    HOSTED,
    MODEL,
    OUTCOME,
    RUNBOOK,
    SERVICE,
    RunKind,
    kind_of,
)
from runs.models.saved_model import ModelRole, SavedModel
from runs.models.submission import Submission
from runs.models.task import DROPPED, OPEN_TASK, Task, TaskStatus
from runs.models.token import Invitation, Scope, Token
from runs.models.trigger import CODE_HOSTS, Sender, Trigger
from runs.models.turn import Message, Turn
from runs.models.usage import COUNTED_APART, total_usage, total_usages
from runs.models.workspace import Membership, Network, Role, SavedRunbook, Workspace

__all__ = [
    "ACTIVE",
    "AIDS",
    "ANY_TOOL",
    "AT_WORK",
    "CODE_HOSTS",
    "COUNTED_APART",
    "DRAFT_REVIEW",
    "DROPPED",
    "FINAL",
    "FOR_A_CALL",
    "GATE",
    "HELIX",
    "HOSTED",
    "MODEL",
    "OPEN_CALL",
    "OPEN_TASK",
    "OUTCOME",
    "RECORDS",
    "RUNBOOK",
    "SERVICE",
    "SHORT_ENDINGS",
    "Agent",
    "Approval",
    "Attachment",
    "Autonomy",
    "Call",
    "CallKind",
    "CallStatus",
    "CardKind",
    "CardStatus",
    "Channel",
    "Choice",
    "Claim",
    "Clone",
    "CloneStatus",
    "Conversation",
    "DecidedBy",
    "Decision",
    "Delivery",
    "DeliveryMark",
    "DeliveryOutcome",
    "Draft",
    "DraftStatus",
    "Effort",
    "Ending",
    "Event",
    "GateRequest",
    "HookDelivery",
    "Invitation",
    "Lease",
    "Ledger",
    "Level",
    "Mark",
    "McpServer",
    "McpSession",
    "McpTool",
    "Membership",
    "Memory",
    "MemoryKind",
    "Message",
    "Mode",
    "ModelRole",
    "Network",
    "Observation",
    "OutcomeStatus",
    "PathMark",
    "Phase",
    "PickedFile",
    "Process",
    "ProcessStatus",
    "Progress",
    "Promotion",
    "PullRequest",
    "Receiver",
    "Request",
    "RequestState",
    "Role",
    "Rule",
    "Ruling",
    "Run",
    "RunKind",
    "RunStatus",
    "SavedConnection",
    "SavedModel",
    "SavedRunbook",
    "Scope",
    "Secret",
    "Sender",
    "Spared",
    "Submission",
    "Task",
    "TaskStatus",
    "Threshold",
    "Token",
    "Topic",
    "Trigger",
    "Turn",
    "UnsentNote",
    "ViewedFile",
    "Workspace",
    "clones_folder",
    "drafts_folder",
    "folder_of_draft",
    "kind_of",
    "outcome_of",
    "progress_of",
    "total_usage",
    "total_usages",
    "with_progress",
]
