"""gitmem against the official memory server, over stdio, with one client and one set of data. Linux only.

    make bench                                             # all of it, which takes about 25 minutes
    python tests/benchmarks/bench.py tools --sizes 1000    # one part

It prints its tables as Markdown, and --plot draws latency against size.
"""

import argparse
import compileall
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from workload import GITMEM, ROOT, Client, Text, Timing, name_of, scratch_folder, table, write_graph

OFFICIAL = ["node", ROOT / ".venv/official/node_modules/@modelcontextprotocol/server-memory/dist/index.js"]
FIRST_RELEASE = "c6d8fed"
WRITES = ("add_observations", "create_entities", "create_relations")
# A read that follows a write at once waits for the cache, so the two are also timed together.
TOOLS = (*WRITES, "open_nodes", "search_nodes", "add_observations open_nodes", "read_graph")


def calls(tool, size, observations, seed=""):
    text = Text(tool + seed)
    for number in range(10**9):
        one, other = (name_of(text.chance.randrange(size)) for _ in range(2))
        yield {
            "add_observations": {"observations": [{"entityName": one, "contents": [text.sentence()]}]},
            "create_entities": {"entities": [text.entity(f"New {number}")]},
            "create_relations": {"relations": [{"from": one, "to": other, "relationType": f"met {number}"}]},
            "open_nodes": {"names": [one]},
            # By turns a name, and the middle of an observation, cut within its words.
            "search_nodes": {"query": text.chance.choice(observations)[10:34] if number % 2 else one},
            "read_graph": {},
        }[tool]


def seconds_in(client, tool, arguments):
    client.call(tool, arguments)
    return client.seconds


def timings(measures, rounds=4, most=50, seconds=2):
    """In turns, so that a change in the machine's load falls on all alike. Each is warmed up with two calls.

    A turn has as many calls in a row as fit in the time, and at least two.
    """
    times = {name: [] for name in measures}
    for measure in [*measures.values()] * 2:
        measure()
    for name in [*measures] * rounds:
        turn, give_up = [], time.monotonic() + seconds
        while len(turn) < 2 or (len(turn) < most and time.monotonic() < give_up):
            turn.append(measures[name]())
        times[name] += turn
    return {name: Timing.of(times[name]) for name in measures}


def seconds_of(*command, given=b""):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), input=given, check=True, capture_output=True)
    return time.perf_counter() - start


def means(measures, rounds):
    """Taken in turn, so that a change in the machine's load falls on all alike. In milliseconds."""
    times = [[measure() for measure in measures.values()] for _ in range(rounds)]
    return {
        name: 1000 * statistics.mean(column) for name, column in zip(measures, zip(*times, strict=True), strict=True)
    }


class Data:
    """One graph, as the official server's file and as a store."""

    def __init__(self, folder, size, scope="main"):
        self.size, self.file, self.store = size, folder / f"{size}.jsonl", folder / f"{size}-{time.monotonic_ns()}"
        self.observations = write_graph(self.file, size)
        self.run("import", self.file, "--scope", scope)

    def run(self, *arguments, given=b""):
        return seconds_of(*GITMEM, "--dir", self.store, *arguments, given=given)

    def gitmem(self):
        return Client([*GITMEM, "mcp", "--dir", self.store])

    def official(self):
        return Client(OFFICIAL, MEMORY_FILE_PATH=str(self.file))

    def measure(self, client, tools, seed=""):
        """Each call of it times these tools once. Another seed gives other texts, so that no write is a repeat."""
        made = {tool: calls(tool, self.size, self.observations, tools + seed) for tool in tools.split()}
        return lambda: sum(seconds_in(client, tool, next(arguments)) for tool, arguments in made.items())


def first_result(start):
    with start() as client:
        client.call("open_nodes", {"names": [name_of(0)]})
        return time.perf_counter() - client.started


def first_list(start):
    with start() as client:
        client.request("tools/list")
        return time.perf_counter() - client.started


def tools(sets, plot):
    found, memory = {}, []
    for data in sets:
        with data.gitmem() as ours, data.official() as theirs:
            for tool in TOOLS:
                if tool == "read_graph":
                    memory.append([data.size, ours.peak_megabytes(), theirs.peak_megabytes()])
                measures = {"gitmem": data.measure(ours, tool), "official": data.measure(theirs, tool)}
                found[tool, data.size] = timings(measures)
    rows = []
    for data in sets:
        for tool in TOOLS:
            ours, theirs = found[tool, data.size].values()
            name = " + ".join(f"`{part}`" for part in tool.split())
            rows.append([data.size, name, ours.mean, ours.p95, theirs.mean, theirs.p95, theirs.mean / ours.mean])
    columns = ["gitmem, mean ms", "p95", "Official, mean ms", "p95"]
    table(["Entities", "Tool", *columns, "Times faster"], *rows)
    table(["Entities", "gitmem, peak MB", "Official, peak MB"], *memory)
    if plot:
        draw(found, [data.size for data in sets], plot)


def start(sets, _):
    rows = []
    for data in sets:
        measures = {
            f"{name}, {server.__name__}": partial(first, server)
            for name, first in (("list", first_list), ("result", first_result))
            for server in (data.gitmem, data.official)
        }
        ms = list(means(measures, 15).values())
        rows.append([data.size, *ms[:2], ms[0] / ms[1], *ms[2:], ms[2] / ms[3]])
    table(["Entities", "To `tools/list`, ms", "Official", "Ratio", "To a first result, ms", "Official", "Ratio"], *rows)
    with sets[0].gitmem() as client:
        listed = json.dumps(client.request("tools/list"), separators=(",", ":"), ensure_ascii=False)
    print(f"The default `tools/list` has {len(listed.encode()):,} bytes.\n")


def shell(sets, _):
    data = min(sets, key=lambda data: abs(data.size - 10_000))
    commands = [("log", "-n", "10"), ("show", name_of(7)), ("recall", data.observations[7])]
    measures = {f"`gitmem {command[0]}`": lambda command=command: data.run(*command) for command in commands}
    against_click(data, measures)


def against_click(data, measures):
    ms = means(measures | {"`import click`": lambda: seconds_of(sys.executable, "-c", "import click")}, 41)
    table(
        [f"At {data.size:,} entities", "Mean ms", "Ratio"],
        *([name, t, t / ms["`import click`"]] for name, t in ms.items()),
    )


def bulk(sets, _):
    """Each on a new store, in turns with the first release, which is taken from this project's history."""
    scratch, rows = sets[0].file.parent, []
    seconds_of("git", "clone", "--no-checkout", ROOT, released := scratch / "released")
    seconds_of("git", "-C", released, "checkout", FIRST_RELEASE)
    compileall.compile_dir(released / "gitmem", quiet=1)
    for data in sets:
        write_graph(graph := scratch / "bulk.jsonl", data.size)
        seconds = []
        for source in (ROOT, released):
            command = ["env", f"PYTHONPATH={source}", *GITMEM, "--dir", store := scratch / f"{source.name}-{data.size}"]
            seconds.append(seconds_of(*command, "import", graph))
            shutil.rmtree(store / ".git/gitmem/cache")
            seconds.append(seconds_of(*command, "show", name_of(0)))
        rows.append([data.size, *(x for now, then in (seconds[::2], seconds[1::2]) for x in (now, now / then))])
    table(["Entities", "Import, s", "Against 0.1.0", "Rebuilding the cache, s", "Against 0.1.0"], *rows)


def recall(sets, _):
    """Each query has three of one observation's six words, among function words."""
    data, text = sets[-1], Text("recall")
    plain = sqlite3.connect(data.file.with_suffix(".sqlite"))
    plain.execute("CREATE VIRTUAL TABLE facts USING fts5 (text, tokenize = porter)")
    with plain:
        plain.executemany("INSERT INTO facts VALUES (?)", ([one] for one in data.observations))
    ours, theirs, found = [], [], [0, 0]
    with data.gitmem() as client:
        for wanted in text.chance.sample(data.observations, 100):
            words = text.chance.sample([word for word in wanted.lower().split() if len(word) > 4], 3)
            query = "what is the {} of {} in {}".format(*words)
            found[0] += wanted in str(client.call("recall_memory", {"query": query, "scope": "main", "limit": 10}))
            ours.append(client.seconds)
            began = time.perf_counter()
            best = plain.execute(
                "SELECT text FROM facts(?) ORDER BY rank LIMIT 10", [" OR ".join(query.split())]
            ).fetchall()
            theirs.append(time.perf_counter() - began)
            found[1] += (wanted,) in best
    rows = [
        ["`recall_memory`", *Timing.of(ours), found[0]],
        ["Plain FTS5 BM25, in process", *Timing.of(theirs), found[1]],
    ]
    table([f"At {len(data.observations):,} facts", "Median ms", "Mean", "p95", "Found in the top ten, of 100"], *rows)


def history(sets, _):
    """One server makes all the commits, and no command is run on its store."""
    data, young = (Data(sets[0].file.parent, 1000) for _ in range(2))
    with data.gitmem() as client:
        write = data.measure(client, "add_observations")
        times = [write() for _ in range(10_000)]
    shutil.copytree(data.store / ".git", copy := data.file.with_name("collected.git"))
    seconds_of("git", "-C", copy, "gc", "--prune=now")
    ours, gits = (
        sum(file.stat().st_size for file in (folder / "objects").rglob("*") if file.is_file()) / 1e6
        for folder in (data.store / ".git", copy)
    )
    packs = len(list(data.store.glob(".git/objects/pack/*.pack")))
    table(["After 10,000 commits", "MB", "Packs", "`git gc`, MB", "Ratio"], ["Objects", ours, packs, gits, ours / gits])
    with data.gitmem() as client:
        write = data.measure(client, "add_observations", "second")
        times += [write() for _ in range(10_000)]
    table(["Writes", "Median ms", "Mean", "p95", "Slowest"], [len(times), *Timing.of(times), 1000 * max(times)])
    stores = {
        "A new store of 1,000 entities": young,
        "After 20,000 commits": data,
        f"{sets[-1].size:,} entities": sets[-1],
    }
    with ExitStack() as servers:
        measures = {
            name: one.measure(servers.enter_context(one.gitmem()), "add_observations", "third")
            for name, one in stores.items()
        }
        time.sleep(5)  # for the scan for hand edits that follows a start
        rows = [[name, *timing] for name, timing in timings(measures, rounds=10).items()]
    table(["`add_observations`", "Median ms", "Mean", "p95", "Ratio"], *([*row, row[2] / rows[0][2]] for row in rows))


def draw(found, sizes, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.2), layout="constrained")
    shown = ("add_observations", "open_nodes", "search_nodes", "read_graph")
    for tool, axes in zip(shown, figure.subplots(1, len(shown), sharey=True), strict=True):
        for server, colour in (("gitmem", "#1a7f5a"), ("official", "#8a8a8a")):
            axes.loglog(sizes, [found[tool, size][server].mean for size in sizes], "o-", color=colour, label=server)
        axes.set(title=tool, xlabel="entities")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="mean latency, ms")
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


PARTS = {part.__name__: part for part in (tools, start, shell, recall, history, bulk)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000, 100_000])
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        prepared = [Data(scratch, size) for size in options.sizes]
        for chosen in options.parts:
            PARTS[chosen](prepared, options.plot)
