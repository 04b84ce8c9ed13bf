"""The top-level routes: the admin, the API, the metrics and the pages."""

from django.conf import settings
from django.contrib import admin
from django.urls import include, path

from runs.api import metrics
from runs.web import refusals
from runs.web.accounts import signing_in

admin.autodiscover()
handler500 = refusals.server_error
urlpatterns = [
    # The admin uses Helix's own login page, so that single sign-on and the throttle cover it too.
    path("admin/login/", signing_in.admin_login),
    path("admin/password_change/", signing_in.admin_login, {"then": "account"}),
    path("admin/", admin.site.urls),
    path("api/v1/", include("runs.api.urls")),
    path("metrics", metrics.scrape),
    path("", include("runs.web.urls")),
]
if settings.HELIX_OIDC_ISSUER:
    urlpatterns.append(path("", include("runs.web.accounts.sign_on")))
