"""Measures doubt about code on this project's own history, and what doubt and `tidy` cost.

python tests/benchmarks/doubt.py [REVISION]     in a clone that has that revision; `make bench-doubt` does that
"""

import ast
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import gitmem

PROJECT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "c6d8fed"
ABOUT_A_NAME = (
    "{name} in {path} handles case {n}",
    "`{name}` ({path}) is where case {n} is decided.",
    "For case {n}, {path} defines {name}, which must stay cheap",
    "{name}() is called for case {n}",  # with the file in `files`
)
ABOUT_A_FILE = ("Case {n} is dealt with in {path}.", "See `{path}` for case {n}")
HOOK_RUNS = 60


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


def definitions(path):
    """The functions, methods and classes of a file, as Python's own parser finds them."""
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if path.is_file() else ()
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)}


def own_code(store, revision):
    """Save a fact for each file and definition at the revision, and read them all in today's checkout."""
    git("checkout", revision)
    files = sorted(path for folder in ("gitmem", "tests", "scripts") for path in Path(folder).rglob("*.py"))
    subjects = [(path, name) for path in files for name in (None, *sorted(definitions(path)))]
    saved, scope = {}, store.scope("code")
    for n, (path, name) in enumerate(subjects):
        forms = ABOUT_A_NAME if name else ABOUT_A_FILE
        text = forms[n % len(forms)].format(name=name, path=path.as_posix(), n=f"{n}x")
        saved[scope.remember(text, entity=f"Case {n}", files=[] if path.name in text else [path]).id] = path, name
    git("checkout", "-")
    doubted, tally, today = {fact.id for fact in scope.facts(stale=True)}, Counter(), {}
    for key, (path, name) in saved.items():
        defined = today[path] = today.get(path) or definitions(path)
        state = "file gone" if not path.exists() else "name gone" if name and name not in defined else "still there"
        tally[state, "all"] += 1
        tally[state, "doubted"] += key in doubted
    for state in ("file gone", "name gone", "still there"):
        print(f"{state}: {tally[state, 'doubted']} of {tally[state, 'all']} doubted")
    moved = [finding.moved_to for finding in scope.tidy() if finding.kind == "stale"]
    print(f"tidy says where the code went for {sum(map(bool, moved))} of {len(moved)}")


def hook_cost(folder):
    """Time the prompt hook on five facts about large files, saved in the checkout and saved away from it."""
    files = sorted(Path("gitmem").rglob("*.py"), key=lambda path: -path.stat().st_size)[:5]
    texts = [f"Flaky checkout retries go through {min(definitions(path))}() in {path.as_posix()}" for path in files]
    seconds = {folder / "cited": [], folder / "uncited": []}
    for place, saved_in in zip(seconds, (Path.cwd(), folder), strict=True):
        with chdir(saved_in), gitmem.Store(place) as store:
            for text in texts:
                store.scope().remember(text)
    given = json.dumps({"cwd": str(Path.cwd()), "prompt": "Where do flaky checkout retries go?"})
    for _ in range(HOOK_RUNS):
        for place, taken in seconds.items():
            taken.append(timed(place, "hook", "prompt", given=given, expected="Flaky"))
    checked, unchecked = (1000 * statistics.median(taken) for taken in seconds.values())
    print(f"prompt hook: {checked:.1f} ms with five files to check, {unchecked:.1f} ms with none")


def tidy_cost(folder):
    """Time `tidy --json` on facts of which many are rivals, duplicates or old guesses."""
    words = [f"{one}{other}" for one in "bdfgklmnprstvz" for other in ("alo", "emu", "ira", "onk", "ump", "yle")]
    for size in (2_000, 20_000, 100_000):
        chance, lines = random.Random(size), []
        for n in range(size):
            text = " ".join(chance.sample(words, 3 + n % 8)) if n % 4 else f"The timeout is {n} seconds"
            record = {"fact": text, "tier": "tentative" if n % 9 == 0 else "confirmed", "updated_at": str(10**9 + n)}
            lines.append(json.dumps(record | {"entity": f"Service {n // 10 if n % 20 else 0}"}))
        timed(folder / f"tidy-{size}", "import", "-", given="\n".join(lines))
        print(f"tidy: {timed(folder / f'tidy-{size}', 'tidy', '--json', expected='stale'):.2f} s for {size:,} facts")


def timed(store, *arguments, given="", expected=""):
    start, command = time.perf_counter(), [sys.executable, "-P", "-m", "gitmem", "--dir", store, *arguments]
    printed = subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout
    assert expected in printed, printed
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, USERPROFILE=scratch, GITMEM_SCOPE="main")
        git("clone", PROJECT, code := Path(scratch, "code"))
        with chdir(code):
            with gitmem.Store(Path(scratch, "store")) as opened:
                own_code(opened, sys.argv[1] if sys.argv[1:] else FIRST_RELEASE)
            hook_cost(Path(scratch))
            tidy_cost(Path(scratch))
