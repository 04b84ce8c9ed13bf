from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path

from runs.web import (
    accounts,
    cards,
    changes,
    inbox,
    insights,
    memories,
    models,
    overview,
    runbooks,
    runs,
    setup,
    workspaces,
)

set_password = auth.PasswordResetConfirmView.as_view(
    template_name="accounts/set_password.html", post_reset_login=True, success_url="/"
)

urlpatterns = [
    path("", workspaces.home, name="home"),
    path("healthz", accounts.healthz),
    path("setup/<key>/", accounts.setup, name="setup"),
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", login_not_required(auth.LogoutView.as_view()), name="logout"),
    path("password/<uidb64>/<token>/", set_password, name="set-password"),
    path("inbox/", inbox.page, name="inbox"),
    path("insights/", insights.page, name="insights"),
    path("models/", models.page, name="models"),
    path("cards/<id>/", cards.page, name="card"),
    path("cards/<id>/decide/", cards.decide, name="decide"),
    path("calls/<id>/", runs.call_page, name="call"),
    path("start/", workspaces.start, name="start"),
    path("runs/", overview.page, name="runs"),
    path("runs/<id>/", runs.page, name="run"),
    path("runs/<id>/changes/", changes.page, name="changes"),
    path("runs/<id>/undo/", changes.undo, name="undo"),
    path("runs/<id>/tasks/", runs.task_page, name="tasks"),
    path("runs/<id>/report.md", runs.report_file, name="report"),
    path("runs/<id>/level/", runs.set_level, name="set-level"),
    path("runs/<id>/say/", runs.say, name="say"),
    re_path(r"^runs/(?P<id>[^/]+)/(?P<action>pause|resume|cancel)/$", runs.steer, name="steer"),
    path("workspaces/", workspaces.create, name="create-workspace"),
    path("workspaces/new/", workspaces.new, name="new-workspace"),
    path("workspaces/example/", workspaces.create_example, name="create-example"),
    path("workspaces/<id>/", workspaces.page, name="workspace"),
    path("workspaces/<id>/files/", workspaces.file_page, name="files"),
    path("workspaces/<id>/runbooks/", runbooks.library, name="runbooks"),
    path("workspaces/<id>/runbooks/new/", runbooks.add, name="add-runbook"),
    path("workspaces/<id>/memories/", memories.page, name="memories"),
    path("workspaces/<id>/agents/", setup.team, name="agents"),
    path("workspaces/<id>/tools/", setup.tools, name="tools"),
    path("workspaces/<id>/settings/", setup.settings, name="settings"),
    path("runbooks/<id>/", runbooks.page, name="runbook"),
    path("runbooks/<id>/edit/", runbooks.edit, name="edit-runbook"),
    path("runbooks/<id>/remove/", runbooks.remove, name="remove-runbook"),
    path("memories/<id>/", memories.change, name="change-memory"),
    path("agents/<id>/remove/", setup.remove_agent, name="remove-agent"),
]
