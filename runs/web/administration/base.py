"""What the admins' form pages share."""

from runs.services.access import require_admin
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.form import PageForm
from runs.web.forms.page import F, FormPage


class AdminPage(FormPage[F]):
    def authorize(self) -> None:
        require_admin(self.actor, "use this page")


class AdminConfirmation(ConfirmationPage, AdminPage[PageForm]):
    pass
