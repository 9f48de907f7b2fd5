"""Real git hosts on loopback, for the length of one test."""

import base64
import getpass
import os
import shlex
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import GIT, eventually

PASSWORD = "correct-horse"


def program(name):
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def http_backend(repository, certificate=None):
    """`git http-backend` behind a password. The user "reader" may not push. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body = self.body()
            user, _, password = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")
            if password != PASSWORD:
                return self.answer(401, [("WWW-Authenticate", "Basic")])
            if user == "reader" and "receive-pack" in self.path:
                return self.answer(403, [])
            path, _, query = self.path.partition("?")
            request = {
                "GIT_PROJECT_ROOT": str(repository.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "REMOTE_USER": user,
            }
            done = subprocess.run([GIT, "http-backend"], input=body, env=os.environ | request, capture_output=True)
            head, _, content = done.stdout.partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
            return self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), content)

        do_POST = do_GET

        def body(self):
            if "chunked" not in self.headers.get("Transfer-Encoding", ""):
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

        def answer(self, status, headers, content=b""):
            self.send_response(status)
            for header in (*headers, ("Content-Length", str(len(content)))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}/{repository.name}"
        server.shutdown()


def make_certificate(folder):
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout host.key -out host.pem"
    subprocess.run([program("openssl"), *f"{options} {names}".split()], cwd=folder, check=True, capture_output=True)
    return folder / "host.pem"


class Sshd:
    """OpenSSH's server, which lets in the key `user`. Neither side reads anyone's own SSH files."""

    def __init__(self, folder):
        sshd, self.folder, self.port = program("sshd"), folder, free_port()
        if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):
            pytest.skip("as root, sshd needs the folder /run/sshd")
        for key in ("host", "user", "stranger"):
            subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": folder / "user.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "PermitUserRC": "no",
            "AcceptEnv": "GIT_PROTOCOL",
            "SetEnv": f"HOME={folder}",
            "KexAlgorithms": "curve25519-sha256",
        }
        options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
        self.process = subprocess.Popen([sshd, "-D", "-e", "-f", os.devnull, *options], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def url(self, repository):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}{repository}"

    def client(self, key="user", known="host"):
        """The environment of a client that has this key, and knows the host by that one."""
        hosts = self.folder / f"known-{known}"
        hosts.write_text(f"[127.0.0.1]:{self.port} {(self.folder / f'{known}.pub').read_text()}" if known else "")
        options = f"-F {os.devnull} -o GlobalKnownHostsFile={os.devnull} -o UserKnownHostsFile={hosts}"
        identity = f"-i {self.folder / key}" if key else f"-i {self.folder / 'none'}"
        return {"GIT_SSH_COMMAND": f"{shlex.quote(program('ssh'))} {options} {identity}"}

    def close(self):
        self.process.terminate()
        self.process.wait()
