"""The short cuts that keep a large store quick must give the plain way's answers."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support import OPTIONS, create, delete, entity, eventually, git, observations, observe

from gitmem.memory import graph
from gitmem.model.entity import Node
from gitmem.model.facts import TRUSTED

WORDS = [
    "tea",
    "steam",
    "Team",
    "at",
    "C++",
    "a-b",
    "3.50",
    "Straße",
    "İz",
    "東京タワー",
    "x\ny",
    '"or"',
    "NEAR",
    "*",
    "é",
]


def test_a_search_finds_just_the_entities_that_hold_the_text(scope):
    chance = random.Random(0)

    def text():
        return "".join(chance.choice(WORDS) + chance.choice(["", " ", " ", ", "]) for _ in range(4))

    graph.create_entities(scope, OPTIONS, [Node(f"Name {n}", "t", [text()]) for n in range(700)])
    for number in range(10):
        observe(scope, f"Name {number}", text() + f"novel{number}")
        delete(scope, f"Name {number + 10}")
    held = observations(scope)
    for _ in range(300):
        source = chance.choice(held[f"Name {chance.choice([chance.randrange(10), 20 + chance.randrange(600)])}"])
        start = chance.randrange(len(source))
        query = source[start : start + chance.randint(1, 14)]
        found = scope.read(lambda view, query=query: [node.name for node in view.graph.matching(query)])
        assert found == [n for n, texts in held.items() if any(query.lower() in t.lower() for t in (n, "t", *texts))]


def test_of_many_equal_matches_the_newest_trusted_ones_are_recalled(scope):
    graph.create_entities(scope, OPTIONS, [Node(f"Old {n}", "t", [f"Drinks tea {n}"]) for n in range(1100)])
    for number in range(5):
        create(scope, f"New {number}", "Drinks tea too", "Has a bicycle")
    (scope.path / "Guess.md").write_text("## Observations\n- Drinks tea <!-- tier: tentative -->\n")
    scope.commit_edits()

    found = scope.read(lambda view: view.search.best([("tea", 1)], TRUSTED, ["fact"], 100))
    every = scope.read(lambda view: view.search.facts(TRUSTED))
    assert found == [memory for memory in every if "tea" in memory.text][:100]
    assert scope.cache.agrees_with_git()


def test_a_cache_that_was_filled_at_once_has_all_its_indexes(replica):
    def schema(one, entities):
        graph.create_entities(one.main, OPTIONS, [Node(f"Name {n}", "t", []) for n in range(entities)])
        one.store.close()
        with closing(sqlite3.connect(next(one.store.root.glob(".git/gitmem/cache/main/*.sqlite")))) as db:
            return set(db.execute("SELECT name, sql FROM sqlite_master"))

    assert schema(replica("large"), 1100) == schema(replica("small"), 1)


def test_a_large_folder_is_scanned_after_the_start_and_a_large_reply_is_whole(store, scope, serve):
    many = [entity(f"Entity {n:04}", 'Says {"stand-in":"' + "0" * 32 + '"}') for n in range(1000)]
    graph.create_entities(scope, OPTIONS, [Node(*one.values()) for one in many])
    store.close()
    (scope.path / "New.md").write_text("Made while no server ran")
    next(scope.path.rglob("Entity 0999.md")).unlink()
    server = serve()

    eventually(lambda: server.call("open_nodes", names=["New"])["entities"])
    assert server.call("read_graph")["entities"] == [*many[:-1], entity("New", kind="note")]
    server.call("create_entities", entities=[entity("Last")])
    eventually(lambda: git(scope.path, "status", "--porcelain") == "")


@pytest.mark.parametrize("command", [["log", "-n", "10"], ["show", "Alice"], ["recall", "tea"]])
def test_commands_that_read_load_no_heavy_library(store, scope, command):
    create(scope, "Alice", "Likes tea")
    store.compact()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gitmem", *command], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "Alice" in done.stdout
    assert loaded & {"click", "mcp", "dulwich", "filelock", "yaml"} == {"click"}
