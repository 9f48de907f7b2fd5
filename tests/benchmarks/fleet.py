"""Three team servers that sync through one Gitea, while one is killed and the host is stopped for a while.

python tests/benchmarks/fleet.py GITEA [WRITES_A_SECOND]

The rate is each server's. All write to the same entities of one scope, and all settings have their defaults.
"""

import http.client
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress

from gitea import Gitea
from workload import HttpClient, TeamServer, Text, Timing, gitmem, name_of, scratch_folder, table, write_graph

ENTITIES = 20
WRITERS = 2  # for each server
LOOK_SECONDS = 0.5  # between reads of a server, so a delay is overstated by up to this
LONGEST_WAIT = 180  # seconds, for the servers to agree at the end
UNREACHABLE = (OSError, http.client.HTTPException)


class Member:
    """One server with its store, its writers, and a reader that notes when it first sees each fact."""

    def __init__(self, store):
        self.store, self.token = store, gitmem(store, "token", "create", store.name, "--scope", "main")
        self.acknowledged, self.seen, self.failures = {}, {}, []
        self.start()

    def start(self):
        self.server = TeamServer(self.store, "--sync")

    def call(self, tool, arguments):
        with HttpClient(self.server.url, self.token) as client:
            return client.call(tool, arguments)

    def write(self, number, pause, stop):
        text = Text(f"{self.store.name} {number}")
        while not stop.wait(text.chance.uniform(0, 2 * pause)):
            item = {"entityName": name_of(text.chance.randrange(ENTITIES)), "contents": [said := text.sentence()]}
            try:
                self.call("add_observations", {"observations": [item]})
                self.acknowledged[said] = time.monotonic()
            except UNREACHABLE:
                continue
            except AssertionError as refusal:
                self.failures.append(refusal)

    def facts(self):
        return {text for entity in self.call("read_graph", {})["entities"] for text in entity["observations"]}

    def read(self, stop):
        while not stop.wait(LOOK_SECONDS):
            with suppress(*UNREACHABLE):
                self.seen |= dict.fromkeys(self.facts() - self.seen.keys(), time.monotonic())


def started(target, *arguments):
    (thread := threading.Thread(target=target, args=arguments, daemon=True)).start()
    return thread


def set_up(scratch, host):
    stores = [scratch / name for name in ("north", "south", "west")]
    write_graph(graph := scratch / "graph.jsonl", ENTITIES)
    gitmem(stores[0], "import", graph)
    gitmem(stores[0], "remote", "add", "origin", host.url, "--all")
    gitmem(stores[0], "push")
    for store in stores[1:]:
        gitmem(store, "clone", host.url, "--all")
    return list(map(Member, stores))


def live_through(members, host, rate):
    """Returns when each phase began, and how long the servers took to agree after the last write."""
    stop_writing, stop_reading, began = threading.Event(), threading.Event(), {}
    writers = [started(one.write, n, WRITERS / rate, stop_writing) for one in members for n in range(WRITERS)]
    readers = [started(one.read, stop_reading) for one in members]
    for phase, event, seconds in (
        ("All is well", lambda: None, 40),
        ("One server is dead", members[0].server.process.kill, 20),
        ("It is back", members[0].start, 20),
        ("The host is stopped", host.stop, 30),
        ("The host is back", host.start, 60),
    ):
        event()
        began[time.monotonic()] = f"{phase}, {seconds} s"
        time.sleep(seconds)
    stop_writing.set()
    for thread in writers:
        thread.join()
    ended, written = time.monotonic(), {text for one in members for text in one.acknowledged}
    while time.monotonic() - ended < LONGEST_WAIT and any(written - one.seen.keys() for one in members):
        time.sleep(LOOK_SECONDS)
    stop_reading.set()
    for thread in readers:
        thread.join()
    return began, time.monotonic() - ended


def report_delays(members, began):
    delays, counts = defaultdict(list), defaultdict(int)
    for one in members:
        for text, when in one.acknowledged.items():
            counts[phase := began[max(start for start in began if start <= when)]] += 1
            delays[phase] += [other.seen[text] - when for other in members if other is not one and text in other.seen]
    rows = [
        [one, counts[one], *(ms / 1000 for ms in Timing.of(delays[one])), max(delays[one])] for one in began.values()
    ]
    table(["Written while", "Writes", "Seconds until another server has it: median", "Mean", "p95", "Longest"], *rows)


def main(scratch, program, rate=2):
    with Gitea(program, scratch / "gitea") as host:
        os.environ["GITMEM_TOKEN"] = host.token
        members = set_up(scratch, host)
        try:
            began, settling = live_through(members, host, float(rate))
            held = [one.facts() for one in members]
        finally:
            for one in members:
                one.server.close()
        gitmem(fresh := scratch / "fresh", "clone", host.url, "--all")
    exported, written = gitmem(fresh, "export"), {text for one in members for text in one.acknowledged}
    lost = {text for text in written if text not in exported or not all(text in facts for facts in held)}
    checks = [
        ["git", "-C", store, "fsck", "--strict", "--no-dangling"] for store in (fresh, *(m.store for m in members))
    ]
    damaged = sum(subprocess.run(check).returncode != 0 for check in checks)
    failures = [failure for one in members for failure in one.failures]
    report_delays(members, began)
    print(f"Gitea {host.version}. Of {len(written):,} acknowledged writes, {len(lost)} were lost.")
    print(f"{len(failures)} were refused, and {damaged} stores fail fsck. All agreed {settling:.0f} s after the last.")
    print(*failures[:5], *dict.fromkeys(line.strip() for one in members for line in one.server.log), sep="\n")
    return bool(lost or failures or damaged)


if __name__ == "__main__":
    with scratch_folder() as folder:
        sys.exit(main(folder, *sys.argv[1:]))
