"""Many HTTP clients that write at once, each with its own token, against one client over stdio.

python tests/benchmarks/team.py [CLIENTS [SECONDS]]
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from workload import (
    GITMEM,
    Client,
    HttpClient,
    TeamServer,
    Text,
    Timing,
    gitmem,
    name_of,
    scratch_folder,
    table,
    write_graph,
)

from gitmem import Store
from gitmem.store import store, tokens

ENTITIES = 100
TURNS = 4
BETWEEN_READS = 0.1  # seconds


def write(client, text, until):
    """Returns how long each text took. All clients write to the same entities."""
    done = {}
    while time.monotonic() < until:
        item = {"entityName": name_of(text.chance.randrange(ENTITIES)), "contents": [said := text.sentence()]}
        client.call("add_observations", {"observations": [item]})
        done[said] = client.seconds
    return done


def read(client, until):
    times = []
    while time.monotonic() < until:
        client.call("open_nodes", {"names": [name_of(len(times) % ENTITIES)]})
        times.append(client.seconds)
        time.sleep(BETWEEN_READS)
    return times


def together(url, secrets, texts, seconds):
    """Half of the writers speak the handshake revision, and half the current one. One more client reads."""
    reader, *writers = [HttpClient(url, secret, number % 2) for number, secret in enumerate(secrets)]
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(len(secrets)) as threads:
        reads = threads.submit(read, reader, until)
        writes = threads.map(lambda client, text: write(client, text, until), writers, texts)
        return {text: took for done in writes for text, took in done.items()}, reads.result()


def main(scratch, clients=32, seconds=60):
    alone, team = scratch / "alone", scratch / "team"
    write_graph(graph := scratch / "graph.jsonl", ENTITIES)
    for folder in (alone, team):
        gitmem(folder, "import", graph)
    with store.Store(team) as inner:
        secrets = [tokens.create(inner, f"client {number}", ["main"], False) for number in range(clients + 1)]
    own, *texts = [Text(number) for number in range(clients + 1)]
    single, many, reads, spent = {}, {}, [], [0, 0]
    with Client([*GITMEM, "mcp", "--dir", alone]) as client, TeamServer(team) as server:
        for _ in range(TURNS):  # so that a change in the machine's load falls on both alike
            start = time.monotonic()
            single |= write(client, own, start + seconds / TURNS / 2)
            middle = time.monotonic()
            written, more_reads = together(server.url, secrets, texts, seconds / TURNS / 2)
            many |= written
            reads += more_reads
            spent = [spent[0] + middle - start, spent[1] + time.monotonic() - middle]
    with Store(team) as public:
        lost = many.keys() - {text for entity in public.scope().entities() for text in entity.observations}
    rates, writing, reading = [len(single) / spent[0], len(many) / spent[1]], Timing.of(many.values()), Timing.of(reads)
    table(
        ["Clients", "Calls", "A second", "Median ms", "Mean", "p95"],
        ["One writer over stdio", len(single), rates[0], *Timing.of(single.values())],
        [f"{clients} writers over HTTP", len(many), rates[1], *writing],
        ["One reader beside them", len(reads), len(reads) / spent[1], *reading],
    )
    checked = subprocess.run(["git", "-C", team, "fsck", "--strict", "--no-progress"])
    print(f"HTTP to stdio: {rates[1] / rates[0]:.2f}. A read's p95 to a write: {reading.p95 / writing.mean:.3f}.")
    print(f"{len(lost)} writes lost, fsck {checked.returncode}", *server.log, sep="\n")
    return bool(lost or checked.returncode)


if __name__ == "__main__":
    with scratch_folder() as folder:
        sys.exit(main(folder, *map(int, sys.argv[1:])))
