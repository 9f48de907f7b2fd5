"""A real Gitea on loopback, with one user and one empty repository. It reaches for nothing beyond this machine."""

import http.client
import json
import os
import socket
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

USER, PASSWORD = "team", "correct-horse-9"
_SETTINGS = """\
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = {is_root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        folder.mkdir()
        settings = _SETTINGS.format(folder=folder, port=self._port, is_root=os.geteuid() == 0)
        (folder / "app.ini").write_text(settings)
        self._command = [Path(program).absolute(), "--config", folder / "app.ini"]
        self.url = f"http://{USER}@127.0.0.1:{self._port}/{USER}/memory.git"
        self._run("migrate")
        account = "--username", USER, "--password", PASSWORD, "--email", "team@example.com"
        self._run("admin", "user", "create", *account, "--must-change-password=false")
        self.version = self._run("--version").split()[2]
        # A token, as a team would use: Gitea hashes a password slowly, for every request.
        token = "--username", USER, "--scopes", "write:repository,write:user", "--raw"
        self.token = self._run("admin", "user", "generate-access-token", *token).split()[-1]

    def __enter__(self):
        self.start()
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as api:
            headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
            api.request("POST", "/api/v1/user/repos", json.dumps({"name": "memory", "private": True}), headers)
            assert api.getresponse().status == 201
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([*self._command, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.1)
        raise RuntimeError("Gitea did not start")

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _run(self, *arguments):
        return subprocess.check_output([*self._command, *arguments], text=True)
