"""Mail through a real SMTP server, with the settings that `HELIX_EMAIL_URL` gives."""

import ssl
from contextlib import ExitStack
from email import message_from_bytes, policy
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from helixsite import environment
from runs.models import Delivery
from runs.notifications import channels
from tests.support.api import step
from tests.support.hosts import make_certificates
from tests.support.server import free_port
from tests.support.waiting import until

USER, PASSWORD = "helix@example.com", "p/ss:w#rd @1"
pytestmark = pytest.mark.filterwarnings(
    "ignore:Session.login_data is deprecated", "ignore:Requiring AUTH while not requiring TLS"
)


class MailServer:
    """It takes mail only after a login. With STARTTLS, it takes a login only after that."""

    def __init__(self, certificates, scheme):
        self.mails, self.logins, self.port = [], [], free_port()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / "host.pem", certificates / "host.key")
        options = {
            "submission": {"tls_context": tls, "require_starttls": True},
            "smtps": {"ssl_context": tls, "auth_require_tls": False},
            "smtp": {"auth_require_tls": False},
        }[scheme]
        options |= {"authenticator": self._sign_in, "auth_required": True, "ready_timeout": 60}
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, **options)

    def url(self, scheme, password=PASSWORD):
        return f"{scheme}://{quote(USER, '')}:{quote(password, '')}@127.0.0.1:{self.port}"

    def _sign_in(self, server, session, envelope, mechanism, login):
        self.logins.append((login.login.decode(), login.password.decode()))
        return AuthResult(success=self.logins[-1] == (USER, PASSWORD), handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mail_server(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(make_certificates(tmp_path) / "ca.pem"))
    with ExitStack() as running:

        def start(scheme="submission"):
            server = MailServer(tmp_path, scheme)
            server.controller.start()
            running.callback(server.controller.stop)
            return server

        yield start


@pytest.fixture
def send(settings, monkeypatch, idle_ws):
    """Sends one and the same notice, through the server at a URL."""
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.HELIX_EMAIL_URL = "set"
    body = {"channel": "email", "address": "ada@example.com"}
    idle_ws.api.post(f"workspaces/{idle_ws.id}/receivers/", body, 201)
    idle_ws.run(step("list_files")).do("cancel")

    def through(url):
        monkeypatch.setenv("HELIX_EMAIL_URL", url)
        *address, scheme = environment.mail_server("HELIX_EMAIL_URL")
        for name, value in zip(
            ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD"), address, strict=True
        ):
            setattr(settings, f"EMAIL_{name}", value)
        settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = scheme == "submission", scheme == "smtps"
        settings.EMAIL_TIMEOUT = 60
        channels.send(Delivery.objects.latest("pk"))

    return through


def test_a_real_helix_sends_mail_with_starttls_and_a_login(mail_server, server, folder):
    smtp = mail_server()
    server.env |= {
        "HELIX_EMAIL_URL": smtp.url("submission"),
        "SSL_CERT_FILE": str(folder.parent / "ca.pem"),
    }
    server.env["HELIX_EMAIL_FROM"] = "Helix <helix@example.com>"
    ws = server.sign_in().start().api.workspace(folder)
    ws.api.post(
        f"workspaces/{ws.id}/receivers/", {"channel": "email", "address": "a@example.com"}, 201
    )
    run = ws.run(step("list_files")).completes()
    [mail] = until(lambda: smtp.mails, server.log.read_text, timeout=60)
    assert (mail["From"], mail["To"]) == ("Helix <helix@example.com>", "a@example.com")
    assert f"/runs/{run.id}/" in mail.get_content()
    assert smtp.logins == [(USER, PASSWORD)]


@pytest.mark.parametrize("scheme", ["submission", "smtps"])
def test_a_notice_that_is_sent_twice_has_one_message_id(mail_server, send, scheme):
    smtp = mail_server(scheme)
    send(smtp.url(scheme))
    send(smtp.url(scheme))
    first, second = smtp.mails
    assert first["Message-ID"] == second["Message-ID"]


@pytest.mark.parametrize(
    ("password", "cause"), [("wrong", r"login \(535\)"), ("pässword", "ASCII")]
)
def test_a_login_that_fails_says_why(mail_server, send, password, cause):
    smtp = mail_server()
    with pytest.raises(channels.Undelivered, match=cause):
        send(smtp.url("submission", password))
    assert not smtp.mails


def test_the_password_is_not_sent_to_a_server_without_starttls(mail_server, send):
    smtp = mail_server("smtp")
    with pytest.raises(channels.Undelivered, match="STARTTLS"):
        send(smtp.url("submission"))
    assert not smtp.logins


def test_the_password_is_not_sent_to_a_server_that_is_not_trusted(mail_server, send, monkeypatch):
    smtp = mail_server()
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(channels.Undelivered, match="certificate verify failed"):
        send(smtp.url("submission"))
    assert not smtp.logins


def test_a_password_that_would_make_the_user_the_host_is_refused(monkeypatch):
    monkeypatch.setenv("HELIX_EMAIL_URL", "submission://helix:25/secret@mail.example.com")
    with pytest.raises(environment.BadSetting, match="Percent-encode"):
        environment.mail_server("HELIX_EMAIL_URL")
