"""How history commands scale with the number of commits.

    python tests/benchmarks/history.py [--commits 200 20000]

Each store has the same 100 entities, and each commit is a real write. Alice gets the oldest change and nine more,
spread evenly; every other commit adds an observation to one of the rest, or removes one.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import GITMEM, OPTIONS, observe

from gitmem.memory import graph
from gitmem.memory.history.blame import blame_entity
from gitmem.memory.history.log import list_commits
from gitmem.memory.history.revert import revert_commit
from gitmem.model.entity import Node
from gitmem.store.store import Store

ROUNDS = 15


def build(scope, commits):
    graph.create_entities(scope, OPTIONS, [Node(name, "person", ["One"]) for name in ["Alice", *map(str, range(99))]])
    oldest = observe(scope, "Alice", "The oldest change")
    for n in range(1, commits):
        name, text = str(n // 2 % 99), f"Fact {n // 2}"
        if n % (commits // 10) == 0:
            observe(scope, "Alice", text)
        elif n % 2:
            graph.delete_observations(scope, OPTIONS, [(name, [text])])
        else:
            observe(scope, name, text)
    while len(list_commits(scope, limit=commits)) < commits:
        observe(scope, "0", f"Filler {time.time()}")
    return oldest


def measure(scope, oldest):
    """One round, in milliseconds, through the command and within this process."""

    def command(*arguments):
        subprocess.run(
            [*GITMEM, *arguments, "--dir", scope.store.root, "--scope", scope.name],
            check=True,
            stdout=subprocess.DEVNULL,
        )

    times = {}
    for name, work in {
        "log NAME, command": lambda: command("log", "Alice"),
        "blame, command": lambda: command("blame", "Alice"),
        "revert, command": lambda: command("revert", oldest),
        "log NAME, in process": lambda: list_commits(scope, "Alice"),
        "blame, in process": lambda: blame_entity(scope, "Alice"),
        "revert, in process": lambda: revert_commit(scope, OPTIONS, oldest),
    }.items():
        start = time.perf_counter()
        work()
        times[name] = 1000 * (time.perf_counter() - start)
        if name.startswith("revert"):
            assert "The oldest change" not in graph.get(scope, "Alice").observations
            revert_commit(scope, OPTIONS, "HEAD")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--commits", type=int, nargs=2, default=[200, 20_000])
    sizes = parser.parse_args().commits
    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/a") as small, Store(f"{folder}/b") as large:
        built = [(store.scope(), build(store.scope(), size)) for store, size in zip((small, large), sizes, strict=True)]
        # The two take turns, so that other load on the machine falls on both.
        rounds = [[measure(*one) for one in built] for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        few, many = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        print(f"{name:21} {few:7.1f} ms at {sizes[0]:,}  {many:7.1f} ms at {sizes[1]:,}  ratio {many / few:.2f}")


if __name__ == "__main__":
    main()
