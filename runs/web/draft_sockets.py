"""The sockets of a workspace's list of drafts, and of a conversation's page."""

from runs.live.hub import EVERY_RUN
from runs.models import Conversation, Workspace
from runs.services.access import Actor, find
from runs.web import drafts, forks
from runs.web.frame import workspace_context
from runs.web.sockets import Messages, PageFollower


class DraftsPage(PageFollower):
    pause = 0.5

    def admit(self, actor: Actor) -> str:
        self.workspace = find(actor, Workspace, self.scope["url_route"]["kwargs"]["id"])
        return EVERY_RUN

    def news(self) -> Messages:
        shared = workspace_context(self.actor, self.workspace.pk)
        context = shared | drafts.listing(self.actor, self.workspace.pk)
        return self.fragment("drafts/listing.html", context)


class ConversationPage(PageFollower):
    pause = 0.5

    def admit(self, actor: Actor) -> str:
        self.conversation = find(actor, Conversation, self.scope["url_route"]["kwargs"]["id"])
        return EVERY_RUN

    def news(self) -> Messages:
        shared = workspace_context(self.actor, self.conversation.workspace_id)
        context = shared | forks.state_of(self.conversation)
        return self.fragment("drafts/conversation_state.html", context)
