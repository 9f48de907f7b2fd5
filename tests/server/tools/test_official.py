"""gitmem beside the real official server, which `make test` installs from npm."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from support import assert_git_agrees, entity, relation, run

SCRIPT = Path(__file__).parents[3] / ".venv/official/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
NAMES = ["Alice", "alice", "a/b", "con", "Café", "Cafe\u0301", "記憶", " x ", "007", "a|b]]", "İ", "ΟΔΟΣ"]
TEXTS = ["Likes tea", "TEA", "", "two\nlines", "---", " edge ", "<!-- tier: tentative -->", "ß", "100%", "\x00", "😀"]
TYPES = ["person", "Person", "", "no", "a/b"]
QUERIES = ["tea", "A", "", "é", "s\n", "\n", "%", "記", "ς", "i", "SS", "\x00", "nothing"]


@pytest.fixture
def official(serve, tmp_path):
    if not (shutil.which("node") and SCRIPT.exists()):
        reason = "needs Node and the official server, which `make test` installs where npm is present"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return lambda: serve(command=["node", SCRIPT], MEMORY_FILE_PATH=tmp_path / "official.jsonl")


def random_call(chance, graph):
    """A valid call that meets none of the faults which gitmem mends."""

    def some(items, least=0):
        return chance.sample(items, min(len(items), chance.randint(least, 3)))

    present = graph["entities"]
    names = [one["name"] for one in present]
    pairs = [relation(a, b, kind) for a in names for b in names for kind in TYPES[:3]]
    calls = [
        ("create_entities", "entities", [entity(n, *some(TEXTS), kind=chance.choice(TYPES)) for n in some(NAMES, 1)]),
        (
            "create_relations",
            "relations",
            some(pairs, 1) + some([r for r in graph["relations"] if chance.random() < 0.1]),
        ),
        ("add_observations", "observations", [{"entityName": n, "contents": some(TEXTS)} for n in some(names) * 2]),
        ("delete_entities", "entityNames", some(names)[:1]),
        (
            "delete_observations",
            "deletions",
            [{"entityName": one["name"], "observations": some(one["observations"])} for one in some(present)],
        ),
        ("delete_relations", "relations", some(graph["relations"])[:1]),
        ("search_nodes", "query", chance.choice(QUERIES)),
        ("open_nodes", "names", some(NAMES)),
    ]
    tool, key, value = chance.choice(calls)
    if tool == "create_relations":
        value = [item for n, item in enumerate(value) if item not in value[:n]]
    return tool, {key: value}


def in_order(graph):
    return {key: sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) for key, items in graph.items()}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_random_calls_give_the_same_results(serve, official, store, seed):
    ours, theirs, chance = serve(), official(), random.Random(seed)
    graph = theirs.call("read_graph")
    for _ in range(300):
        tool, arguments = random_call(chance, graph)
        mine, other = ours.result(tool, **arguments), theirs.result(tool, **arguments)

        if tool in ("search_nodes", "open_nodes"):
            assert in_order(mine["structuredContent"]) == in_order(other["structuredContent"]), arguments
            assert json.loads(mine["content"][0]["text"]) == mine["structuredContent"]
        else:
            assert (mine["content"], mine["structuredContent"]) == (other["content"], other["structuredContent"])
        graph = theirs.call("read_graph")
        assert in_order(ours.call("read_graph")) == in_order(graph)
    assert_git_agrees(store.root / "main")


def test_the_tools_take_the_same_arguments_and_carry_the_same_hints(serve, official):
    ours = {tool["name"]: tool for tool in serve().request("tools/list")["tools"]}

    def bare(schema):
        inner = {key: bare(schema["properties"][key]) for key in schema.get("required", [])}
        return schema["type"], inner, bare(schema["items"]) if "items" in schema else None

    theirs = official().request("tools/list")["tools"]
    assert len(theirs) == 9
    for tool in theirs:
        assert bare(ours[tool["name"]]["inputSchema"]) == bare(tool["inputSchema"])
        assert ours[tool["name"]]["annotations"] == tool["annotations"]


def test_the_official_server_loads_an_export(serve, official, tmp_path):
    ours = serve()
    ours.call("create_entities", entities=[entity(name, *TEXTS) for name in NAMES])
    ours.call("create_relations", relations=[relation(name, NAMES[0]) for name in NAMES])
    (tmp_path / "official.jsonl").write_bytes(run("export").stdout_bytes)

    assert official().call("read_graph") == ours.call("read_graph")
