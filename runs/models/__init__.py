"""The state of Helix: one file for each concept, and no behaviour."""

from runs.models.agent import Agent
from runs.models.approval import Approval, CardKind, CardStatus, Choice, Decision
from runs.models.call import OPEN_CALL, Call, CallKind, CallStatus, Observation
from runs.models.conversation import Autonomy, Conversation, Threshold
from runs.models.event import HELIX, Event
from runs.models.lease import Lease
from runs.models.memory import Memory, MemoryKind
from runs.models.rule import Rule, Ruling
from runs.models.run import FINAL, Mark, PathMark, Request, Run, RunStatus
from runs.models.saved_model import ModelRole, SavedModel
from runs.models.task import OPEN_TASK, Task, TaskStatus
from runs.models.token import Token
from runs.models.turn import Message, Turn
from runs.models.workspace import Membership, Role, SavedRunbook, Workspace

__all__ = [
    "FINAL",
    "HELIX",
    "OPEN_CALL",
    "OPEN_TASK",
    "Agent",
    "Approval",
    "Autonomy",
    "Call",
    "CallKind",
    "CallStatus",
    "CardKind",
    "CardStatus",
    "Choice",
    "Conversation",
    "Decision",
    "Event",
    "Lease",
    "Mark",
    "Membership",
    "Memory",
    "MemoryKind",
    "Message",
    "ModelRole",
    "Observation",
    "PathMark",
    "Request",
    "Role",
    "Rule",
    "Ruling",
    "Run",
    "RunStatus",
    "SavedModel",
    "SavedRunbook",
    "Task",
    "TaskStatus",
    "Threshold",
    "Token",
    "Turn",
    "Workspace",
]
