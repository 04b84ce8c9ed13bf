"""The addresses of the pages. Every route that takes a POST, but for signing in, is a FormPage."""

from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path

from runs.web import (
    attachments,
    cards,
    changes,
    drafts,
    forks,
    health,
    inbox,
    insights,
    overview,
    replay,
    runbooks,
    runs,
    starting,
    steering,
    workspaces,
)
from runs.web.accounts import one_time_links, own, signing_in
from runs.web.administration import extensions, models, people
from runs.web.previews import opening
from runs.web.setup import (
    agents,
    connections,
    deliveries,
    general,
    members,
    memories,
    network,
    notifications,
    repository,
    rules,
    secrets,
    tools,
    triggers,
)
from runs.web.viewer import marking

_without_login = [
    path("healthz", health.healthz),
    path("login/", signing_in.may_sign_on(signing_in.SignIn.as_view()), name="login"),
    path("logout/", login_not_required(signing_in.SignOut.as_view()), name="logout"),
    path("setup/<key>/", login_not_required(one_time_links.FirstAdmin.as_view()), name="setup"),
    path(
        "invitation/<key>/",
        login_not_required(one_time_links.AcceptInvitation.as_view()),
        name="invitation",
    ),
    path(
        "password/<uidb64>/<token>/",
        login_not_required(one_time_links.SetPassword.as_view()),
        name="set-password",
    ),
]

_runs = [
    path("", starting.home, name="home"),
    path("start/", starting.StartGoal.as_view(), name="start"),
    path("inbox/", inbox.page, name="inbox"),
    path("insights/", insights.page, name="insights"),
    path("cards/<id>/", cards.page, name="card"),
    path("cards/<id>/decide/", cards.Decide.as_view(), name="decide"),
    path("cards/<id>/review-again/", cards.ReviewAgain.as_view(), name="review-again"),
    path("cards/<id>/pick/", marking.PickFile.as_view(), name="pick-file"),
    path("cards/<id>/notes/", marking.AddNote.as_view(), name="add-note"),
    path("cards/<id>/notes/<note>/", marking.RewordNote.as_view(), name="reword-note"),
    path("cards/<id>/notes/<note>/remove/", marking.RemoveNote.as_view(), name="remove-note"),
    path("cards/<id>/always-allow/", rules.always_allow, name="always-allow"),
    path("calls/<id>/", runs.call_page, name="call"),
    path("calls/<id>/receipt.json", runs.receipt_file, name="receipt"),
    path("attachments/<id>/", attachments.content, name="attachment"),
    path("previews/<name>/", opening.open_preview, name="open-preview"),
    path("runs/", overview.page, name="runs"),
    path("runs/<id>/", runs.page, name="run"),
    path("runs/<id>/changes/", changes.page, name="changes"),
    path("runs/<id>/undo/", changes.Undo.as_view(), name="undo"),
    path("runs/<id>/viewed/", marking.MarkViewed.as_view(), name="mark-viewed"),
    path("runs/<id>/tasks/", runs.task_page, name="tasks"),
    path("runs/<id>/report.md", runs.report_file, name="report"),
    path("runs/<id>/replay/", replay.page, name="replay"),
    path("runs/<id>/level/", steering.SetLevel.as_view(), name="set-level"),
    path("runs/<id>/model/", steering.SetModel.as_view(), name="set-model"),
    path("runs/<id>/say/", steering.SendMessage.as_view(), name="say"),
    re_path(
        r"^runs/(?P<id>[^/]+)/(?P<action>pause|resume|cancel)/$",
        steering.Steer.as_view(),
        name="steer",
    ),
]

_drafts = [
    path("workspaces/<id>/drafts/", drafts.page, name="drafts"),
    path("drafts/<id>/review/", drafts.AskForReview.as_view(), name="ask-for-review"),
    path("drafts/<id>/discard/", drafts.Discard.as_view(), name="discard-draft"),
    path(
        "runs/<id>/processes/<process>/stop/", steering.StopProcess.as_view(), name="stop-process"
    ),
    path("calls/<id>/fork/", forks.Fork.as_view(), name="fork"),
    path("conversations/<id>/", forks.ConversationPage.as_view(), name="conversation"),
]

_workspaces = [
    path("workspaces/", workspaces.CreateWorkspace.as_view(), name="create-workspace"),
    path("workspaces/new/", workspaces.new, name="new-workspace"),
    path("workspaces/clone/", repository.CloneRepository.as_view(), name="clone-repository"),
    path("workspaces/example/", workspaces.CreateExample.as_view(), name="create-example"),
    path("workspaces/<id>/", starting.workspace_page, name="workspace"),
    path("workspaces/<id>/runs/", workspaces.run_page, name="workspace-runs"),
    path("workspaces/<id>/files/", workspaces.file_page, name="files"),
    path("workspaces/<id>/runbooks/", runbooks.library, name="runbooks"),
    path("workspaces/<id>/runbooks/new/", runbooks.AddRunbook.as_view(), name="add-runbook"),
    path("runbooks/<id>/", runbooks.RunRunbook.as_view(), name="runbook"),
    path("runbooks/<id>/edit/", runbooks.EditRunbook.as_view(), name="edit-runbook"),
    path("runbooks/<id>/remove/", runbooks.RemoveRunbook.as_view(), name="remove-runbook"),
]

_settings = [
    path("workspaces/<id>/settings/", general.General.as_view(), name="settings"),
    path("workspaces/<id>/remove/", general.RemoveWorkspace.as_view(), name="remove-workspace"),
    path("workspaces/<id>/repository/", repository.Repository.as_view(), name="repository"),
    path("workspaces/<id>/fetch/", repository.FetchNow.as_view(), name="fetch"),
    path("workspaces/<id>/tools/", tools.Tools.as_view(), name="tools"),
    path("workspaces/<id>/network/", network.NetworkPage.as_view(), name="network"),
    path("workspaces/<id>/network/allow/", network.AllowHost.as_view(), name="allow-host"),
    path("workspaces/<id>/rules/", rules.Rules.as_view(), name="rules"),
    path("workspaces/<id>/rules/backtest/", rules.Backtest.as_view(), name="backtest"),
    path("rules/<id>/remove/", rules.RemoveRule.as_view(), name="remove-rule"),
    path("workspaces/<id>/agents/", agents.Agents.as_view(), name="agents"),
    path(
        "workspaces/<id>/agents/hosted/", agents.AddHostedAgent.as_view(), name="add-hosted-agent"
    ),
    path("agents/<id>/edit/", agents.EditAgent.as_view(), name="edit-agent"),
    path("agents/<id>/test/", agents.TryAgent.as_view(), name="try-agent"),
    path("agents/<id>/remove/", agents.RemoveAgent.as_view(), name="remove-agent"),
    path("workspaces/<id>/memories/", memories.Memories.as_view(), name="memories"),
    path("memories/<id>/", memories.EditMemory.as_view(), name="edit-memory"),
    path("memories/<id>/remove/", memories.RemoveMemory.as_view(), name="remove-memory"),
    path("workspaces/<id>/triggers/", triggers.Triggers.as_view(), name="triggers"),
    path("triggers/<name>/", triggers.FireTrigger.as_view(), name="trigger"),
    path("triggers/<name>/deliveries/", deliveries.page, name="deliveries"),
    path("deliveries/<id>/", deliveries.OneDelivery.as_view(), name="delivery"),
    path("deliveries/<id>/retry/", deliveries.RetryDelivery.as_view(), name="retry-delivery"),
    path("triggers/<name>/edit/", triggers.EditTrigger.as_view(), name="edit-trigger"),
    path("triggers/<name>/remove/", triggers.RemoveTrigger.as_view(), name="remove-trigger"),
    re_path(
        r"^triggers/(?P<name>[^/]+)/(?P<position>on|off)/$",
        triggers.SwitchTrigger.as_view(),
        name="switch-trigger",
    ),
    path("workspaces/<id>/connections/", connections.Connections.as_view(), name="connections"),
    path("connections/<id>/edit/", connections.EditConnection.as_view(), name="edit-connection"),
    path("connections/<id>/test/", connections.TryConnection.as_view(), name="try-connection"),
    path(
        "connections/<id>/remove/", connections.RemoveConnection.as_view(), name="remove-connection"
    ),
    path("workspaces/<id>/secrets/", secrets.AddSecret.as_view(), name="set-secret"),
    path("secrets/<id>/edit/", secrets.EditSecret.as_view(), name="edit-secret"),
    path("secrets/<id>/remove/", secrets.RemoveSecret.as_view(), name="remove-secret"),
    path("workspaces/<id>/members/", members.Members.as_view(), name="members"),
    path("memberships/<id>/edit/", members.EditMember.as_view(), name="edit-member"),
    path("memberships/<id>/remove/", members.RemoveMember.as_view(), name="remove-member"),
    path(
        "workspaces/<id>/notifications/",
        notifications.Notifications.as_view(),
        name="notifications",
    ),
    path("receivers/<id>/", notifications.TryReceiver.as_view(), name="try-receiver"),
    path("receivers/<id>/remove/", notifications.RemoveReceiver.as_view(), name="remove-receiver"),
]

_account = [
    path("account/", own.page, name="account"),
    path("account/password/", own.ChangePassword.as_view(), name="change-password"),
    path("account/tokens/", own.CreateToken.as_view(), name="create-token"),
    path("tokens/<id>/revoke/", own.RevokeToken.as_view(), name="revoke-token"),
]

_administration = [
    path("models/", models.Models.as_view(), name="models"),
    path("models/<id>/edit/", models.EditModel.as_view(), name="edit-model"),
    path("models/<id>/remove/", models.RemoveModel.as_view(), name="remove-model"),
    path("extensions/", extensions.Extensions.as_view(), name="extensions"),
    path("mcp-servers/<id>/edit/", extensions.EditServer.as_view(), name="edit-server"),
    path("mcp-servers/<id>/refresh/", extensions.RefreshServer.as_view(), name="refresh-server"),
    path("mcp-servers/<id>/remove/", extensions.RemoveServer.as_view(), name="remove-server"),
    path("people/", people.page, name="people"),
    path("people/invite/", people.Invite.as_view(), name="invite"),
    path("people/<username>/link/", people.PasswordLink.as_view(), name="password-link"),
    re_path(
        r"^people/(?P<username>[^/]+)/(?P<change>promote|demote|enable|disable)/$",
        people.ChangeAccount.as_view(),
        name="change-account",
    ),
    path(
        "invitations/<id>/withdraw/",
        people.WithdrawInvitation.as_view(),
        name="withdraw-invitation",
    ),
]

urlpatterns = [
    *_without_login,
    *_runs,
    *_drafts,
    *_workspaces,
    *_settings,
    *_account,
    *_administration,
]
