"""How long each hook takes, as a ratio to `python -c pass` in the same run."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from statistics import median

from quality.subject import table
from support import repository

RUNS = 30
PROGRAM = Path(sys.executable).with_name("gitmem")


def call(tool, **arguments):
    return {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": arguments}


# Each with whether it has something to say.
CASES = {
    "A file, with nothing to say": ("tool", call("Read", file_path="src/main.py"), False),
    "A command, with nothing to say": ("tool", call("Bash", command="cargo build --release"), False),
    "A file's rule": ("tool", call("Read", file_path="ledger/accounts.py"), True),
    "A command's rule": ("tool", call("Bash", command="make seed"), True),
    "An error's lesson": ("tool", call("Bash", command="./run") | {"tool_response": "Error: EADDRINUSE :::3000"}, True),
    "A prompt": ("prompt", {"prompt": "Add a currency column to the ledger accounts"}, True),
    "The end": ("end", {}, False),
}
TARGETS = [
    {"fact": "Amounts are whole cents", "files": ["ledger/"], "when": "ledger accounts, currency column"},
    {"fact": "It wipes the local database", "when": "make seed"},
    {"fact": "Another terminal has the server running", "when": "EADDRINUSE"},
]


def facts(worklogs, number):
    """The worklogs' facts, repeated under other entities until there are enough."""
    some = [fact for data in worklogs.values() for fact in data["facts"]]
    for n in range(number - len(TARGETS)):
        fact = some[n % len(some)]
        yield {"fact": fact["text"], "when": fact["when"], "entity": f"{fact['entity'] or 'Project'} {n // len(some)}"}
    yield from TARGETS


def seconds(command, given, **options):
    began = time.perf_counter()
    output = subprocess.run(
        command, input=json.dumps(given).encode(), capture_output=True, check=True, **options
    ).stdout
    return time.perf_counter() - began, bool(output)


def report(folder, worklogs, sizes):
    """Use default settings: the store is in the data folder, and the scope is the project's."""
    columns = []
    for size in sizes:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GITMEM_")}
        where = {
            "cwd": repository(folder / f"timed-{size}"),
            "env": environment | {"XDG_DATA_HOME": f"{folder}/{size}"},
        }
        lines = "\n".join(map(json.dumps, facts(worklogs, size))).encode()
        subprocess.run([PROGRAM, "import", "-"], input=lines, capture_output=True, check=True, **where)
        taken = {name: [] for name in ("python", "The briefing", *CASES)}
        for _ in range(RUNS):
            session = {"session_id": str(uuid.uuid4()), "cwd": str(where["cwd"])}
            taken["python"].append(seconds([sys.executable, "-c", "pass"], {})[0])
            taken["The briefing"].append(seconds([PROGRAM, "hook", "start"], session, **where)[0])
            for name, (event, given, speaks) in reversed(CASES.items()):
                session["session_id"] = str(uuid.uuid4())
                seconds([PROGRAM, "hook", "start"], session, **where)
                spent, has_spoken = seconds([PROGRAM, "hook", event], given | session, **where)
                assert has_spoken == speaks, name
                taken[name].append(spent)
        base = median(taken.pop("python"))
        columns.append({name: f"{median(all) / base:.1f} ({1000 * median(all):.0f} ms)" for name, all in taken.items()})
    headings = ["Times `python -c pass`", *(f"{size:,} facts" for size in sizes)]
    table(headings, *([name, *(column[name] for column in columns)] for name in columns[0]))
