"""The routes of the REST API, and of its schema and documentation."""

from csp.decorators import csp_update
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.authentication import SessionAuthentication

from runs.api import (
    account,
    agents,
    approvals,
    attachments,
    changes,
    connections,
    conversations,
    drafts,
    gate,
    hooks,
    language_models,
    mcp_servers,
    memories,
    policy,
    processes,
    promotions,
    receivers,
    reports,
    rules,
    runbooks,
    runs,
    simulation,
    tokens,
    triggers,
    workspaces,
)
from runs.services.runs import steering


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. Every route ends in a slash; see /api/v1/docs/."
    return JsonResponse({"detail": detail}, status=404)


# Swagger UI sets styles from its script.
docs = csp_update({"style-src": ["'unsafe-inline'"]})(
    SpectacularSwaggerSplitView.as_view(
        url_name="api:schema",
        template_name="api_docs.html",
        authentication_classes=[SessionAuthentication],  # only to show the reader's alerts
    )
)

app_name = "api"
urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", docs, name="docs"),
    path("workspaces/", workspaces.Workspaces.as_view()),
    path("workspaces/<str:id>/", workspaces.OneWorkspace.as_view()),
    path("workspaces/<str:id>/fetch/", workspaces.Fetch.as_view()),
    path("workspaces/<str:id>/members/", workspaces.Members.as_view()),
    path("workspaces/<str:id>/agents/", agents.Agents.as_view()),
    path("workspaces/<str:id>/attachments/", attachments.Attachments.as_view()),
    path("attachments/<str:id>/", attachments.OneAttachment.as_view()),
    path("workspaces/<str:id>/memories/", memories.Memories.as_view()),
    path("workspaces/<str:id>/members/<str:username>/", workspaces.OneMember.as_view()),
    path("workspaces/<str:id>/rules/", rules.Rules.as_view()),
    path("workspaces/<str:id>/receivers/", receivers.Receivers.as_view()),
    path("workspaces/<str:id>/connections/", connections.Connections.as_view()),
    path("workspaces/<str:id>/secrets/", connections.Secrets.as_view()),
    path("connections/<str:id>/", connections.OneConnection.as_view()),
    path("connections/<str:id>/test/", connections.TryConnection.as_view()),
    path("secrets/<str:id>/", connections.OneSecret.as_view()),
    path("mcp-servers/", mcp_servers.McpServers.as_view()),
    path("mcp-servers/<str:id>/", mcp_servers.OneMcpServer.as_view()),
    path("rules/<str:id>/", rules.OneRule.as_view()),
    path("receivers/<str:id>/", receivers.OneReceiver.as_view()),
    path("models/", language_models.Models.as_view()),
    path("account/", account.Account.as_view()),
    path("tokens/", tokens.Tokens.as_view()),
    path("tokens/<str:id>/", tokens.OneToken.as_view()),
    path("agents/<str:id>/", agents.OneAgent.as_view()),
    path("agents/<str:id>/test/", agents.TryAgent.as_view()),
    path("memories/<str:id>/", memories.OneMemory.as_view()),
    path("conversations/", conversations.Conversations.as_view()),
    path("conversations/<str:id>/", conversations.OneConversation.as_view()),
    path("conversations/<str:id>/messages/", conversations.Messages.as_view()),
    path("conversations/<str:id>/draft/", drafts.OneDraft.as_view()),
    path("conversations/<str:id>/draft/patch/", drafts.Patch.as_view()),
    path("conversations/<str:id>/draft/review/", drafts.AskForReview.as_view()),
    path("conversations/<str:id>/fork/", drafts.Fork.as_view()),
    path("conversations/<str:id>/processes/", processes.Processes.as_view()),
    path(
        "conversations/<str:id>/processes/<str:process_id>/stop/", processes.StopProcess.as_view()
    ),
    path("drafts/", drafts.OpenDrafts.as_view()),
    path("runs/", runs.Runs.as_view()),
    path("runs/<str:id>/", runs.OneRun.as_view()),
    path("runs/<str:id>/calls/", runs.Calls.as_view()),
    path("runs/<str:id>/events/", runs.Events.as_view()),
    path("runs/<str:id>/pause/", runs.Steer.as_view(service=steering.pause)),
    path("runs/<str:id>/resume/", runs.Steer.as_view(service=steering.resume)),
    path("runs/<str:id>/cancel/", runs.Steer.as_view(service=steering.cancel)),
    path("runs/<str:id>/changes/", changes.Changes.as_view()),
    path("runs/<str:id>/report/", reports.Report.as_view()),
    path("runs/<str:id>/undo/", changes.Undo.as_view()),
    path("approvals/", approvals.Approvals.as_view()),
    path("approvals/<str:id>/", approvals.OneApproval.as_view()),
    path("approvals/<str:id>/decision/", approvals.Decide.as_view()),
    path("runs/<str:id>/replay/", simulation.Replay.as_view()),
    path("workspaces/<str:id>/runbooks/", runbooks.Runbooks.as_view()),
    path("runbooks/<str:id>/", runbooks.OneRunbook.as_view()),
    path("workspaces/<str:id>/triggers/", triggers.Triggers.as_view()),
    path("triggers/<str:name>/", triggers.OneTrigger.as_view()),
    path("triggers/<str:name>/deliveries/", hooks.Deliveries.as_view()),
    path("deliveries/<str:id>/", hooks.OneDelivery.as_view()),
    path("deliveries/<str:id>/check/", hooks.CheckDelivery.as_view()),
    path("deliveries/<str:id>/retry/", hooks.RetryDelivery.as_view()),
    path("hooks/<str:name>/", hooks.Hook.as_view()),
    path("workspaces/<str:id>/suggestions/", rules.Suggestions.as_view()),
    path("approvals/<str:id>/suggestion/", rules.CardSuggestion.as_view()),
    path("runs/<str:id>/promotions/", promotions.Promotions.as_view()),
    path("calls/<str:id>/receipt/", promotions.Receipt.as_view()),
    path("gate/", gate.Gate.as_view()),
    path("gate/result/", gate.Result.as_view()),
    path("gate/withdraw/", gate.Withdraw.as_view()),
    path("policy/check/", policy.PolicyCheck.as_view()),
    re_path("", no_such_route),
]
