from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path

from runs.web import accounts, cards, changes, runs, workspaces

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
    path("inbox/", cards.inbox, name="inbox"),
    path("cards/<id>/", cards.page, name="card"),
    path("cards/<id>/decide/", cards.decide, name="decide"),
    path("calls/<id>/", runs.call_page, name="call"),
    path("runs/<id>/", runs.page, name="run"),
    path("runs/<id>/changes/", changes.page, name="changes"),
    path("runs/<id>/undo/", changes.undo, name="undo"),
    path("runs/<id>/level/", runs.set_level, name="set-level"),
    path("runs/<id>/say/", runs.say, name="say"),
    re_path(r"^runs/(?P<id>[^/]+)/(?P<action>pause|resume|cancel)/$", runs.steer, name="steer"),
    path("workspaces/", workspaces.create, name="create-workspace"),
    path("workspaces/example/", workspaces.create_example, name="create-example"),
    path("workspaces/<id>/", workspaces.page, name="workspace"),
    path("workspaces/<id>/start/", workspaces.start, name="start"),
]
