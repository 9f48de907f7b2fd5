"""Real git hosts on loopback, for the length of one test."""

import base64
import getpass
import os
import re
import select
import shlex
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from stock_git import run_git
from support import eventually

PASSWORD, NARROW = "correct-horse", "narrow-token"


def program(name):
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def http_backend(repository, certificate=None, wants_certificate=False, moved_to=None):
    """`git http-backend` behind a password. Yields the URL.

    The user "reader" may not push, and the password NARROW is valid but may not see the repository.
    """

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body = self.body()
            if moved_to:
                return self.answer(301, [("Location", moved_to + self.path)])
            user, _, password = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")
            if password == NARROW:
                return self.answer(404, [("Content-Type", "text/plain")], b"Repository not found.")
            if PASSWORD not in (password, user):
                return self.answer(401, [("WWW-Authenticate", "Basic")])
            if user == "reader" and "receive-pack" in self.path:
                return self.answer(403, [("Content-Type", "text/plain")], b"Ask Ann for write access.")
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
            done = run_git("http-backend", input=body, env=os.environ | request)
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
            if wants_certificate:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}/{repository.name}"
        server.shutdown()


def _openssl(folder, options):
    (folder / "openssl.cnf").write_text("[req]\ndistinguished_name = name\n[name]\n")
    new = "req -config openssl.cnf -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    subprocess.run([program("openssl"), *f"{new} {options}".split()], cwd=folder, check=True, capture_output=True)


def make_certificate(folder, signed_by="-addext basicConstraints=critical,CA:TRUE"):
    _openssl(folder, f"-subj /CN=host -addext subjectAltName=IP:127.0.0.1 {signed_by} -keyout host.key -out host.pem")
    return folder / "host.pem"


def make_authority(folder):
    """Make an authority without keyUsage, as hand-made ones are. Return it, and a host's certificate from it."""
    _openssl(folder, "-subj /CN=authority -addext basicConstraints=critical,CA:TRUE -keyout ca.key -out ca.pem")
    return folder / "ca.pem", make_certificate(folder, "-CA ca.pem -CAkey ca.key")


@contextmanager
def proxy(login=None):
    """An HTTP and SOCKS5 proxy that leads only to loopback. Yields it, with `address` and the count of its `uses`."""

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            first, passed_on = self.rfile.read(1), b""
            if first == b"\5":
                self.rfile.read(self.rfile.read(1)[0])
                self.wfile.write(b"\5\0")
                port = int.from_bytes(self.request.recv(300)[-2:])
                self.wfile.write(b"\5\0\0\1" + bytes(6))
            else:
                method, target, version = (first + self.rfile.readline()).split()
                headers = b"".join(iter(self.rfile.readline, b"\r\n"))
                if login and base64.b64encode(login.encode()) not in headers:
                    refusal = "407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\nConnection: close"
                    self.wfile.write(f"HTTP/1.0 {refusal}\r\n\r\n".encode())
                    return
                port, path = re.search(rb":(\d+)(.*)", target).groups()
                if method == b"CONNECT":
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                else:
                    passed_on = b" ".join([method, path, version]) + b"\r\n" + headers + b"\r\n"
            server.uses += 1
            with socket.create_connection(("127.0.0.1", int(port))) as host, suppress(OSError):
                host.sendall(passed_on)
                other = {host: self.request, self.request: host}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.uses, server.address = True, 0, f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


class Sshd:
    """OpenSSH's server, which lets in the key `user`. Neither side reads anyone's own SSH files."""

    def __init__(self, folder):
        if os.name == "nt":
            pytest.skip("the test's sshd needs a POSIX system")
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
