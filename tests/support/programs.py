"""Real servers on loopback, each in a temporary folder."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from glob import glob
from pathlib import Path

import httpx
import psycopg
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.server import NO_TLS, free_port
from tests.support.waiting import until

INSTALLED = Path(sys.prefix, "programs", "bin")  # by scripts/test
ENVIRONMENT = Path(sys.prefix, "bin")  # has ruff, black and prettier


def program(*names):
    path = f"{INSTALLED}:{ENVIRONMENT}:{os.environ['PATH']}"
    found = (shutil.which(name, path=path) for name in names)
    return next(filter(None, found), None) or pytest.skip(f"{names[0]} is not installed.")


@contextmanager
def daemon(command, ready, stop=signal.SIGKILL, **options):
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
    ):

        def said():
            log.seek(0)
            return log.read().decode(errors="replace")[-3000:]

        def answers():
            assert process.poll() is None, said()
            with suppress(OSError, httpx.TransportError, psycopg.OperationalError):
                return ready()

        try:
            until(answers, said, 90)
            yield process
        finally:
            process.send_signal(stop)


def listening(port):
    return lambda: socket.create_connection(("127.0.0.1", port), 1).close() or True


def get(url, **options):
    return httpx.get(url, trust_env=False, **{"verify": NO_TLS, "timeout": 30, **options})


class Postgres:
    PASSWORD = "pg-hush-2468"

    def __init__(self, folder, port=None):
        found = shutil.which("initdb") or max(
            glob("/usr/lib/postgresql/*/bin/initdb"), default=None
        )
        self.programs = Path(found or pytest.skip("PostgreSQL is not installed.")).resolve().parent
        self.port, self.data = port or free_port(), Path(folder, "data")
        self.account = (
            {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        )  # it refuses root
        if self.account:
            shutil.chown(folder, "nobody")
        Path(folder, "password").write_text(self.PASSWORD)
        options = [
            "-U",
            "helix",
            "--pwfile",
            f"{folder}/password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [self.programs / "initdb", self.data, *options],
            check=True,
            capture_output=True,
            **self.account,
        )

    def running(self, *settings):
        given = [word for each in ("max_connections=300", *settings) for word in ("-c", each)]
        command = [
            self.programs / "postgres",
            "-D",
            self.data,
            "-p",
            str(self.port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            *given,
        ]
        return daemon(
            command, lambda: self.ask("SELECT 1", "postgres"), signal.SIGQUIT, **self.account
        )

    def url(self, database):
        return f"postgres://helix:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def variables(self, database):
        login = {"PGUSER": "helix", "PGPASSWORD": self.PASSWORD, "PGDATABASE": database}
        return {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), **login}

    def ask(self, query, database):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory(prefix="helix-pg-") as folder:
        server = Postgres(folder)
        with server.running("fsync=off"):
            yield server


@contextmanager
def kubernetes(folder):
    """An API server with no nodes. Gives the text of a kubeconfig."""
    client, peer, port, token = free_port(), free_port(), free_port(), "cluster-hush-13579"
    key = rsa.generate_private_key(65537, 2048)
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (folder / "key").write_bytes(key.private_bytes(*pem, serialization.NoEncryption()))
    (folder / "tokens").write_text(f"{token},helix,1,system:masters\n")
    store, url = f"http://127.0.0.1:{client}", f"https://127.0.0.1:{port}"
    etcd = [
        program("etcd"),
        f"--data-dir={folder}/etcd",
        "--unsafe-no-fsync",
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    ]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    api = [
        program("kube-apiserver"),
        f"--etcd-servers={store}",
        f"--cert-dir={folder}",
        f"--secure-port={port}",
    ]
    api += [
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
    ]
    api += [f"--token-auth-file={folder}/tokens", f"--service-account-issuer={url}"]
    api += [f"--service-account-{kind}-file={folder}/key" for kind in ("key", "signing-key")]
    login = {"headers": {"Authorization": f"Bearer {token}"}, "verify": False}
    with (
        daemon(etcd, listening(client)),
        daemon(api, lambda: get(f"{url}/api/v1/namespaces/default", **login).is_success),
    ):
        yield json.dumps(
            {
                "clusters": [
                    {"name": "c", "cluster": {"server": url, "insecure-skip-tls-verify": True}}
                ],
                "users": [{"name": "u", "user": {"token": token}}],
                "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
                "current-context": "c",
            }
        )


@contextmanager
def prometheus(folder):
    host = f"127.0.0.1:{free_port()}"
    (folder / "prometheus.yml").write_text("")
    command = [
        program("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--web.listen-address={host}",
    ]
    with daemon(
        [*command, f"--storage.tsdb.path={folder}/metrics"],
        lambda: get(f"http://{host}/-/ready").is_success,
    ):
        yield host


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def running(self):
        command = [program("redis-server"), "--port", str(self.port), "--bind", "127.0.0.1"]
        return daemon(
            [*command, "--save", "", "--dir", tempfile.gettempdir()], listening(self.port)
        )
