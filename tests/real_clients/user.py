"""A person with a scratch home folder, two repositories and one client."""

import os
import subprocess
import sys
from pathlib import Path

from real_clients.clients import write
from real_clients.stand_in import StandIn

SECONDS = 180


class User:
    """`project` is acme's repository, with a subfolder and a worktree. `other` is globex's, of the same name.

    `plain` has no git.
    """

    def __init__(self, client, folder):
        self.client, self.folder, self.home = client, folder, folder / "home"
        self.model = StandIn(client)
        self.project, self.other, self.worktree = folder / "acme/api", folder / "globex/api", folder / "feature"
        self.subfolder, self.plain = self.project / "src/deep", folder / "thesis"
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
            "TMPDIR": str(folder / "tmp"),
        } | client.prepare(self.home, self.model.url, [self.project, self.worktree, self.other, self.plain])
        write(self.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
        for made in (self.subfolder, self.other, self.plain, folder / "tmp"):
            made.mkdir(parents=True)
        for repository in (self.project, self.other):
            origin = f"git@example.com:{repository.parent.name}/api.git"
            self.run("git", "init", within=repository)
            self.run("git", "remote", "add", "origin", origin, within=repository)
            self.run("git", "commit", "--allow-empty", "--message", "Begin", within=repository)
        self.run("git", "worktree", "add", self.worktree)

    def run(self, *command, within=None):
        """Run a command, by default in the project, and return its output. A pipe would wait for its children too."""
        log = self.folder / "output"
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            done = subprocess.run(command, cwd=within or self.project, env=self.environment, timeout=SECONDS, **streams)
        assert done.returncode == 0, log.read_text()
        return log.read_text()

    def install(self, *flags):
        return self.run("gitmem", "install", self.client.name, *flags)

    def ask(self, prompt, *steps, within=None, flags=()):
        """Run the client on one prompt, and return the requests that the model got."""
        self.model.steps, before = list(steps), len(self.model.turns)
        output = self.run(self.client.program, *self.client.headless(prompt), *flags, within=within)
        assert not self.model.steps, output
        return self.model.turns[before:]
