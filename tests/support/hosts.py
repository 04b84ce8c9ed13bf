"""Stand-ins, on loopback, for the hosts that real programs talk to: registries, git and a proxy."""

import asyncio
import hashlib
import io
import json
import os
import socket
import ssl
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.network import Site
from tools.network import relay


def make_certificates(folder):
    """An authority, `ca.pem`, and its certificate for 127.0.0.1 and for `*.example.test`."""
    key = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    script = f"""
        {key} -subj /CN=Authority -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem
        {key} -subj /CN=Host -CA ca.pem -CAkey ca.key -keyout host.key -out host.pem \\
            -addext basicConstraints=CA:false \\
            -addext 'subjectAltName=IP:127.0.0.1,DNS:*.example.test'
    """
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
    return folder


class Host(Site):
    """It serves `files` and the repositories in `git_root`, and gives an upload's hash."""

    request_queue_size = 1024

    def __init__(self, certificates=None, git_root=None):
        super().__init__()
        self.RequestHandlerClass = _HostHandler
        self.files, self.git_root = {"/": b"hello"}, git_root
        if certificates:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificates / "host.pem", certificates / "host.key")
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def handle_error(self, request, client_address):
        pass  # clients hang up when they like

    def add_python_package(self, name, file, content):
        self.files[f"/simple/{name}/"] = f'<a href="/files/{file}">{file}</a>'.encode()
        self.files[f"/files/{file}"] = content

    def add_npm_package(self, url, name, **fields):
        about = {"name": name, "version": "1.0.0", **fields}
        packed = tar({"package/package.json": json.dumps(about)})
        dist = {"tarball": f"{url}/{name}.tgz", "shasum": hashlib.sha1(packed).hexdigest()}
        listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**about, "dist": dist}}}
        self.files[f"/{name}"] = json.dumps({"name": name, **listing}).encode()
        self.files[f"/{name}.tgz"] = packed


class _HostHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        if ".git/" in self.path:
            self._ask_git(self._body())
        elif self.command in ("POST", "PUT"):
            self._answer(hashlib.sha256(self._body()).hexdigest().encode())
        elif self.path in self.server.files:
            self._answer(self.server.files[self.path])
        else:
            self.send_error(404)

    do_HEAD = do_POST = do_PUT = do_GET

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _ask_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        self._answer(content, head.decode().partition("Content-Type: ")[2].splitlines()[0])

    def _answer(self, body, kind="text/html"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


class Proxy(Site):
    """A company's proxy. Whatever host it is asked for, it tunnels to that port of the loopback."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _ProxyHandler


class _ProxyHandler(_HostHandler):
    def do_CONNECT(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.close_connection = True
        if not self.headers["Proxy-Authorization"]:
            self.send_error(407)
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            relay.both_ways(self.connection, server)


@contextmanager
def git_over_ssh(host_key=None, user_key=None):
    """An ssh server for git's two commands only. With no `user_key`, anyone is let in.

    Gives its port.
    """
    import asyncssh

    class Door(asyncssh.SSHServer):
        def begin_auth(self, username):
            return user_key is not None

        def public_key_auth_supported(self):
            return True

        def validate_public_key(self, username, key):
            return key.public_data == user_key.public_data

    async def run(session):
        verb, _, path = session.command.partition(" ")
        assert verb in ("git-upload-pack", "git-receive-pack")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        git = await asyncio.create_subprocess_exec(verb, path.strip("'"), **pipes)
        feeding = asyncio.create_task(pass_on(session.stdin, git.stdin))
        feeding.add_done_callback(lambda _: git.stdin.close())
        await pass_on(git.stdout, session.stdout)
        feeding.cancel()
        session.exit(await git.wait())

    async def pass_on(source, target):
        while data := await source.read(65536):
            target.write(data)

    async def listen():
        keys = [host_key or asyncssh.generate_private_key("ssh-ed25519")]
        options = {"server_factory": Door, "process_factory": run, "encoding": None}
        return await asyncssh.listen("127.0.0.1", 0, server_host_keys=keys, **options)

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    try:
        yield server.get_port()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def wheel(name):
    about = f"{name}-1.0.dist-info"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        )
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return packed.getvalue()
