"""Print the adapters' median times in a small scope and a large one, which are timed in turns."""

import random
import statistics
import tempfile
import time
from contextlib import ExitStack

from langgraph.store.base import PutOp

from gitmem import Store
from gitmem.adapters.anthropic import MemoryTool
from gitmem.adapters.langgraph import GitmemStore

SIZES = 100, 5000
RNG = random.Random(1)
WORDS = ["".join(RNG.choices("abcdefghiklmnoprstu", k=6)) for _ in range(2000)]


def put(n):
    return PutOp(("users", f"u{n // 20}"), f"k{n}", {"text": " ".join(["likes", *RNG.choices(WORDS, k=10)]), "n": n})


CALLS = {
    "get": lambda store, tool, n: store.get(("users", f"u{n // 20}"), f"k{n}"),
    "search, a page of 10": lambda store, tool, n: store.search(("users",)),
    "search, two rare words": lambda store, tool, n: store.search(("users",), query=f"{WORDS[n]} {WORDS[-n]}"),
    "search 20 items, a word that all have": lambda store, tool, n: store.search(("users", "u3"), query="likes"),
    "search all, a word that all have": lambda store, tool, n: store.search(("users",), query="likes"),
    "filter 20 items": lambda store, tool, n: store.search(("users", "u3"), filter={"n": -1}),
    "filter all": lambda store, tool, n: store.search(("users",), filter={"n": -1}),
    "list_namespaces": lambda store, tool, n: store.list_namespaces(),
    "put": lambda store, tool, n: store.batch([put(n)]),
    "create": lambda store, tool, n: tool.call({"command": "create", "path": f"/memories/{n}.md", "file_text": "Hi"}),
    "view": lambda store, tool, n: tool.call({"command": "view", "path": f"/memories/{n}.md"}),
}


def main():
    with ExitStack() as stack:
        subjects = []
        for size in SIZES:
            scope = stack.enter_context(Store(stack.enter_context(tempfile.TemporaryDirectory()))).scope()
            subjects.append((GitmemStore(scope), MemoryTool(scope)))
            subjects[-1][0].batch(map(put, range(size)))
        for name, call in CALLS.items():
            time.sleep(1)  # lets the work that follows writes finish
            times = [[] for _ in SIZES]
            for n in range(5 if name == "filter all" else 21):
                for taken, subject in zip(times, subjects, strict=True):
                    start = time.perf_counter()
                    call(*subject, n)
                    taken.append(1000 * (time.perf_counter() - start))
            print(f"{name:40}", *(f"{statistics.median(taken):9.1f} ms" for taken in times))


if __name__ == "__main__":
    main()
