"""`blame`, `purge` and a rebuild of the cache, where one entity gains a fact in each commit.

python tests/benchmarks/one_entity.py [COMMITS ...]
"""

import shutil
import statistics
import sys
import time
from collections import defaultdict

from workload import Text, gitmem, scratch_folder, table

from gitmem import Store

ROUNDS = 3
# Each starts from a copy of the store, with its cache unless that is to be rebuilt.
COMMANDS = {
    "Rebuilding the cache": ("show", "Diary"),
    "`blame`": ("blame", "Diary"),
    "`purge --text`, which is in every version": ("purge", "--text", "swordfish", "--yes"),
    "`purge --entity`": ("purge", "--entity", "Diary", "--yes"),
}


def grow(folder, text, commits):
    with Store(folder) as store:
        scope = store.scope()
        scope.create("Diary", "log", ["The door opens to swordfish"])
        for _ in range(commits - len(scope.get("Diary").observations)):
            scope.add_observations("Diary", [text.sentence()])


def seconds_in(store, copy, command):
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(store, copy)
    gitmem(copy, "status")  # which takes a copy for what it is
    if command[0] == "show":
        shutil.rmtree(copy / ".git/gitmem/cache")
    start = time.perf_counter()
    gitmem(copy, *command)
    return time.perf_counter() - start


def main(scratch, sizes):
    text, times = Text("diary"), defaultdict(list)
    for size in sizes:
        grow(scratch / "growing", text, size)
        shutil.copytree(scratch / "growing", scratch / str(size))
    for name, command in [*COMMANDS.items()] * ROUNDS:
        for size in sizes:
            times[name, size].append(seconds_in(scratch / str(size), scratch / "copy", command))
    means = {name: [statistics.mean(times[name, size]) for size in sizes] for name in COMMANDS}
    header = ["Mean seconds", *(f"{size:,} commits" for size in sizes), "Ratio"]
    table(header, *([name, *row, row[-1] / row[0]] for name, row in means.items()))


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(folder, sorted(map(int, sys.argv[1:])) or [500, 5000])
