"""Kill -9 writers at random moments, and see that nothing acknowledged is lost.

    python tests/benchmarks/soak.py [KILLS] [WRITERS]

Each writer loops over writes, imports, scope merges and compactions, and reports each one after it returns.
"""

import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dulwich.repo import Repo

from gitmem.memory import graph, scopes
from gitmem.memory.transfer import imports, sources
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.lock import Busy
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

OPTIONS = WriteOptions(Actor("soak"))
PAIRS = 20


class Result(NamedTuple):
    acknowledged: int
    lost: int
    partial: int  # writes that reached one of their two entities
    edits: int  # commits that took a crash for a hand edit
    errors: list[str]


def write_for_ever(root, log, seed):
    """Each write puts one text on two entities, so a partial one shows."""
    chance = random.Random(seed)
    report = os.open(log / seed, os.O_WRONLY | os.O_CREAT)
    try:
        with Store(root) as store:
            main, fork = store.scope(), store.scope("fork")
            for number in range(10**9):
                text, pair, roll = f"{seed}-{number}", chance.randrange(PAIRS), chance.random()
                names = [f"Left {pair}", f"Right {pair}"]
                if roll < 0.1:
                    records = [{"name": name, "entityType": "t", "observations": [text]} for name in names]
                    imports.import_source(
                        store, main, OPTIONS, sources.parse(json.dumps(records).encode(), "soak.json")
                    )
                else:
                    graph.add_observations(fork if roll < 0.2 else main, OPTIONS, [(name, [text]) for name in names])
                if 0.1 <= roll < 0.2:
                    scopes.merge(fork, main, OPTIONS)
                os.write(report, f"{text}\n".encode())
                if roll > 0.97:
                    with suppress(Busy):
                        store.compact()
    except BaseException:
        os.write(report, b"!" + json.dumps(traceback.format_exc()).encode() + b"\n")


def run(root, kills, writers, seed):
    chance, log = random.Random(seed), Path(f"{root}.log")
    log.mkdir()
    with Store(root) as store:
        names = [f"{side} {pair}" for pair in range(PAIRS) for side in ("Left", "Right")]
        graph.create_entities(store.scope(), OPTIONS, [Node(name, "t", []) for name in names])
        scopes.fork(store.scope(), store.scope("fork"), OPTIONS)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")

    def reports():
        return [line for file in log.iterdir() for line in file.read_text().splitlines()]

    def start(number):
        (process := context.Process(target=write_for_ever, args=(root, log, f"{seed}.{number}"))).start()
        return process

    running = [start(-number) for number in range(1, writers + 1)]
    for number in range(kills):
        give_up = time.monotonic() + 60
        while sys.platform != "linux" and len(reports()) < 2 * (number + 1) and time.monotonic() < give_up:
            time.sleep(0.05)  # a process that is not forked starts slowly
        time.sleep(chance.uniform(0.01, 0.15))
        # Most writers are waiting for the lock at any moment, so its holder is the usual victim.
        with open(root / ".git/gitmem/state/lock", "rb", buffering=0) as lock:
            lock.seek(1)  # on Windows, only its holder may read the first byte
            holder = lock.read().decode().split()[:1]
        holding = [n for n, process in enumerate(running) if [str(process.pid)] == holder]
        victim = holding[0] if holding and chance.random() < 0.8 else chance.randrange(writers)
        running[victim].kill()
        running[victim].join()
        running[victim] = start(number)
    for process in running:
        process.kill()
        process.join()

    reported = reports()
    acknowledged = {line for line in reported if not line.startswith("!")}
    with Store(root) as store:
        for name in store.scopes():
            store.scope(name).commit_edits()
        entities = graph.read_graph(store.scope())["entities"]
    left, right = ({t for e in entities if e["name"].startswith(side) for t in e["observations"]} for side in "LR")
    with Repo(str(root)) as repo:
        tips = list(repo.refs.as_dict(b"refs/heads").values())
        edits = sum(b"Op: edit" in entry.commit.message for entry in repo.get_walker(tips))
    errors = [json.loads(line[1:]) for line in reported if line.startswith("!")]
    return Result(len(acknowledged), len(acknowledged - (left & right)), len(left ^ right), edits, errors)


if __name__ == "__main__":
    kills, writers = map(int, [*sys.argv[1:], 1000, 8][:2] if len(sys.argv) != 2 else [sys.argv[1], 8])
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(Path(folder, "store"), kills, writers, seed=0)
        checked = subprocess.run(["git", "-C", Path(folder, "store"), "fsck", "--strict", "--no-dangling"])
    print(*outcome.errors[:3], sep="\n")
    print(
        f"{kills} kills of {writers} writers: {outcome._replace(errors=len(outcome.errors))}, fsck {checked.returncode}"
    )
    sys.exit(any([*outcome[1:], checked.returncode]))
