"""Real servers that write and are killed, while stock git works in their folder and a second machine syncs.

python -m simulation.live SECONDS [SEED]     with tests/ on PYTHONPATH; `make soak` does that

The seed fixes each thread's choices, but not how the threads interleave.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from support import Replica, Server, assert_git_agrees, create, entity, git, isolate, observations

from gitmem.memory import remotes
from gitmem.memory.repair import doctor
from gitmem.memory.sync.exchange import SyncOptions
from gitmem.memory.sync.run import sync_remote
from gitmem.store.actor import Actor

NAMES = [f"Thing {number}" for number in range(8)]
AGENTS = 3
GIT_COMMANDS = [
    ["checkout --detach HEAD~1", "checkout gitmem/main"],
    ["switch --force-create side HEAD~1", "switch gitmem/main"],
    ["stash", "stash pop"],
    ["reset --hard"],
    ["commit --all --allow-empty --message Everything"],
    ["gc --quiet"],
    ["status"],
]


class Run:
    def __init__(self, folder, seed):
        self.seed = seed
        self.one, self.two = Replica(folder / "store"), Replica(folder / "other")
        self.present = {}  # each fact that was acknowledged and never asked to go, with its entity
        self.removed = set()
        self.counts = Counter()
        self.servers = {}
        self.over = threading.Event()
        git(folder, "init", "--bare", "hub.git")
        for name in NAMES:
            create(self.one.main, name)
        for machine in (self.one, self.two):
            remotes.add_remote(machine.store, "origin", str(folder / "hub.git"), None)
            assert self.sync(machine)

    def sync(self, machine):
        (remote,) = remotes.list_remotes(machine.store)
        return not any(result.error for result in sync_remote(machine.store, remote, SyncOptions(Actor("soak"))))

    def act_as_an_agent(self, number):
        chance, own = random.Random(f"{self.seed} agent {number}"), []
        while not self.over.is_set():
            self.servers[number] = server = Server()
            try:
                while not self.over.is_set() and self._write(server, chance, own):
                    time.sleep(chance.uniform(0, 0.05))
            finally:
                del self.servers[number]
                with suppress(OSError):
                    server.close()

    def _write(self, server, chance, own):
        """False once the server is dead. A call that fails or gets no reply may have had either outcome."""
        name, text = chance.choice(NAMES), f"fact {chance.getrandbits(64):x}"
        if removes := bool(own) and chance.random() < 0.25:
            text = own.pop(chance.randrange(len(own)))
            deletion = {"entityName": self.present.pop(text), "observations": [text]}
            tool, arguments = "delete_observations", {"deletions": [deletion]}
        elif chance.random() < 0.15:
            tool, arguments = "create_entities", {"entities": [entity(name := f"New {text}", text)]}
        else:
            tool, arguments = "add_observations", {"observations": [{"entityName": name, "contents": [text]}]}
        try:
            is_refused = server.result(tool, **arguments).get("isError")
        except (AssertionError, OSError):
            return False
        self.counts["refused" if is_refused else "acknowledged"] += 1
        if not is_refused and removes:
            self.removed.add(text)
        elif not is_refused:
            self.present[text] = name
            own.append(text)
        return True

    def kill_servers(self):
        chance = random.Random(f"{self.seed} kills")
        while not self.over.wait(chance.uniform(0.2, 1)):
            if server := self.servers.get(chance.randrange(AGENTS)):
                with suppress(ProcessLookupError):
                    server.process.kill()
                self.counts["kills"] += 1

    def run_git(self):
        """Any command may find git's index locked. The one that leads back to the branch is tried until it works."""
        chance, folder = random.Random(f"{self.seed} git"), self.one.main.path
        while not self.over.wait(chance.uniform(0, 0.3)):
            first, *rest = (command.split() for command in chance.choice(GIT_COMMANDS))
            if first == ["stash"]:
                (folder / "scratch.txt").write_text("Something to stash")
                self._insist(["add", "scratch.txt"])
            if git(folder, *first, check=False).returncode == 0:
                self.counts["git commands"] += 1
                if first[0] == "switch":
                    self._leave_side_branch()
                for command in rest:
                    self._insist(command)
            if first == ["stash"]:
                self._insist(["reset", "--hard"])
                git(folder, "stash", "clear")

    def _leave_side_branch(self):
        """Git reads HEAD~1 twice, and a write in between leaves old files staged. Carry those back, if git lets us."""
        folder = self.one.main.path
        if git(folder, "diff", "--cached", "--quiet", check=False).returncode:
            if git(folder, "switch", "gitmem/main", check=False).returncode:
                self._insist(["switch", "--discard-changes", "gitmem/main"])
            self.one.main.commit_edits()  # before the next command commits or stashes what is staged

    def _insist(self, command):
        give_up = time.monotonic() + 60
        while (done := git(self.one.main.path, *command, check=False)).returncode and "lock" in done.stderr:
            assert time.monotonic() < give_up, done.stderr
            time.sleep(0.02)
        assert done.returncode == 0 or command[0] == "stash", done.stderr

    def keep_syncing(self):
        chance = random.Random(f"{self.seed} sync")
        while not self.over.wait(chance.uniform(0.2, 1)):
            create(self.two.main, name := f"Other {chance.getrandbits(64):x}", f"fact of {name}")
            self.present[f"fact of {name}"] = name
            self.counts["syncs"] += self.sync(self.two) + self.sync(self.one)

    def faults(self):
        """Let all come to rest, and list what is wrong."""
        self.one.run("status")
        assert all(self.sync(machine) for machine in (self.two, self.one, self.two))
        assert self.one.main.tip == self.two.main.tip
        held = {text: name for name, texts in observations(self.one.main).items() for text in texts}
        found = [f"{text} is not on {name}" for text, name in self.present.items() if held.get(text) != name]
        found += [f"{text} is back" for text in self.removed & held.keys()]
        edits = self.one.main.read(lambda view: list(view.history.select(op="edit")))
        found += [f"{entry.commit[:8]} ({entry.message.subject}) is called a hand edit" for entry in edits]
        found += [one.finding.problem for one in doctor.check(self.one.store, False, {}) if not one.finding.is_harmless]
        return found


def run(folder, seconds, seed):
    """Returns what went wrong, and counts of what was done."""
    state = Run(folder, seed)
    with state.one.store, state.two.store:
        with ThreadPoolExecutor(AGENTS + 3) as pool:
            jobs = [pool.submit(state.act_as_an_agent, number) for number in range(AGENTS)]
            jobs += map(pool.submit, (state.kill_servers, state.run_git, state.keep_syncing))
            time.sleep(seconds)
            give_up = time.monotonic() + 120
            while state.counts["acknowledged"] < 10 and time.monotonic() < give_up:  # where servers start slowly
                time.sleep(0.1)
            state.over.set()
        for job in jobs:
            job.result()
        faults = state.faults()
    assert_git_agrees(state.one.main.path)
    return faults, state.counts


if __name__ == "__main__":
    seconds, seed = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    with tempfile.TemporaryDirectory() as scratch, isolate(Path(scratch)):
        faults, counts = run(Path(scratch), seconds, seed)
    print(*faults, f"Seed {seed}, {seconds} seconds: {len(faults)} faults in {dict(counts)}", sep="\n")
    sys.exit(bool(faults))
