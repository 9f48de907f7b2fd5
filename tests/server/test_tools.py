import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from support import assert_git_agrees, entity, git, lines, relation, run, run_json

from gitmem.caller.caller import Caller
from gitmem.server.tools.tool import RUN_IDLE_SECONDS, ClientConnection
from gitmem.store.actor import Actor


@pytest.fixture
def server(serve):
    started = serve()
    started.call("create_entities", entities=[entity("Alice", "Likes tea"), entity("Bob"), entity("Carol", "Tea too")])
    started.call("create_relations", relations=[relation("Alice", "Bob"), relation("Alice", "Carol")])
    return started


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_works_in_both_protocol_eras(mode):
    async def talk():
        command = StdioServerParameters(command=sys.executable, args=["-m", "gitmem", "mcp"], env=dict(os.environ))
        async with Client(command, mode=mode, client_info=Implementation(name="sdk", version="1")) as client:
            await client.call_tool("create_entities", {"entities": [entity("記憶", "é")], "reason": "Asked to"})
            resource = await client.read_resource("memory://knowledge-graph")
            return client.instructions, await client.call_tool("read_graph"), resource

    instructions, result, resource = asyncio.run(talk())

    assert "recall_memory" in instructions[:512]
    assert result.structured_content == {"entities": [entity("記憶", "é")], "relations": []}
    assert "記憶" in result.content[0].text
    assert resource.contents[0].text == result.content[0].text
    assert run_json("log", "--json")[0]["client"] == "sdk"
    assert "Asked to" in run("log").stdout


def test_schemas_use_nothing_that_clients_reject(serve):
    tools = serve().request("tools/list")["tools"]

    assert not any(word in json.dumps(tools) for word in ("$ref", "$defs", "anyOf", "oneOf", "$schema"))
    assert all("scope" in tool["inputSchema"]["properties"] for tool in tools)
    assert len(json.dumps(tools, separators=(",", ":"))) <= 13_000


def test_the_official_servers_faults_are_mended(server):
    assert 'Did you mean "Alice"' in server.error("create_relations", relations=[relation("Bob", "alise")])
    assert server.error("add_observations", observations=[{"entityName": "X", "contents": ["x"]}]).startswith(
        "Entity with name X not found"
    )
    twice = server.call("create_entities", entities=[entity("Dan", "a", "a"), entity("Dan", "b")])
    assert twice == {"entities": [entity("Dan", "a", "b")]}
    assert server.call("create_relations", relations=[relation("Dan", "Bob")] * 2) == {
        "relations": [relation("Dan", "Bob")]
    }
    assert server.call("delete_entities", entityNames=["Dan", "Alcie"]) == {
        "success": True,
        "message": 'Entities deleted successfully. Not found: "Alcie"',
    }
    missed = server.call("delete_observations", deletions=[{"entityName": "Bob", "observations": ["never"]}])
    assert "never" in missed["message"]
    assert "hates" in server.call("delete_relations", relations=[relation("Alice", "Bob", "hates")])["message"]
    lenient = server.call("add_observations", observations=json.dumps([{"entityName": "Bob", "observations": ["x"]}]))
    assert lenient == {"results": [{"entityName": "Bob", "addedObservations": ["x"]}]}


BAD_CALLS = [
    ("create_entities", {}, "entities is missing"),
    ("create_entities", {"entities": "Alice"}, 'entities must be an array, not "Alice"'),
    ("create_entities", {"entities": [entity("Ok"), entity("X", 1)]}, "entities[1].observations[0] must be a string"),
    ("create_entities", {"entities": [{"name": "X", "observations": []}]}, '"entityType": string'),
    ("create_entities", {"entities": [entity("Ok"), entity(" ")]}, "name cannot be empty"),
    ("create_entities", {"entities": [entity("n" * 513)]}, "the limit is 512"),
    ("create_entities", {"entities": '[{"name": "\\ud800"}]'}, "not valid Unicode"),
    ("create_entities", {"entities": [entity("Ok")], "scope": "../up"}, "cannot be a scope's name"),
    ("create_entities", {"entities": [entity("Ok")], "Scope": "work"}, 'did you mean "scope"'),
    ("delete_entities", {"entityNames": ["x"] * 10_001}, "the limit is 10,000"),
    ("read_graph", {"limit": 0}, "limit must be at least 1"),
    ("read_graph", {"limit": True}, "limit must be a whole number"),
    ("read_graph", {"limit": "NaN"}, "limit must be a whole number"),
    ("read_graph", {"cursor": "?"}, "not a cursor"),
    ("open_nodes", {"names": "[" * 100_000}, "names must be an array"),
    ("open_nodes", {"names": [], "relations": "all"}, '"touching" or "between"'),
    ("search_nodes", {"query": "q" * 3000}, "the limit is 2,048"),
]


def test_bad_input_is_named_changes_nothing_and_never_ends_the_server(server):
    before = run_json("log", "--json")

    for tool, arguments, expected in BAD_CALLS:
        assert expected in server.error(tool, **arguments)
    unknown = server.result("forget_everything")["error"]
    assert (unknown["code"], "The tools are: create_entities" in unknown["message"]) == (-32602, True)
    for line in (b"not json \xff", b'{"jsonrpc": "2.0", "method": '):
        server.send_line(line)
        assert server.reply(None)["error"]["code"] == -32700
    assert "error" in server.request("resources/read", uri="memory://other")

    assert len(server.request("tools/call", name="read_graph")["structuredContent"]["entities"]) == 3
    assert run_json("log", "--json") == before


def test_a_write_creates_its_scope_and_a_read_does_not(server, store):
    assert 'The scopes are: "main"' in server.error("read_graph", scope="work")
    assert "no scope" in server.error("create_relations", relations=[relation("Alice", "Bob")], scope="work")
    assert "no scope" in server.call("delete_entities", entityNames=["Alice"], scope="work")["notice"]
    assert store.scopes() == ["main"]
    assert not list(store.root.rglob("work"))

    created = server.result("create_entities", entities=[entity("Dan")], scope="work")
    assert created["structuredContent"]["notice"] == created["content"][1]["text"] == 'Created the scope "work".'
    assert json.loads(created["content"][0]["text"]) == [entity("Dan")]
    assert server.call("read_graph", scope="work")["entities"] == [entity("Dan")]
    assert server.call("search_nodes", query="Dan")["entities"] == []


def test_the_store_and_the_default_scope_need_no_set_up(serve, tmp_path):
    server = serve(GITMEM_DIR="", GITMEM_SCOPE="project")

    assert server.call("read_graph") == {"entities": [], "relations": []}
    assert "Created the scope" in server.call("create_entities", entities=[entity("Alice")])["notice"]
    assert '"project"' in server.greeting["instructions"]
    assert len(list((tmp_path / "home").rglob("*gitmem/project/person/Alice.md"))) == 1


def test_pages_add_up_to_the_whole(server, tmp_path):
    (tmp_path / "dangling").write_text(lines(*(relation(source, "Bob") for source in ("Aa", "Bz", "Zz"))))
    run("import", tmp_path / "dangling")

    for tool, arguments in [("read_graph", {}), ("search_nodes", {"query": "TEA", "relations": "between"})]:
        pages = [server.call(tool, limit=1, **arguments)]
        while "nextCursor" in pages[-1]:
            pages.append(server.call(tool, limit=1, cursor=pages[-1]["nextCursor"], **arguments))
        whole = server.call(tool, **arguments)
        assert len(pages) == len(whole["entities"]) > 1
        assert {key: [item for page in pages for item in page[key]] for key in whole} == whole
    assert server.call("search_nodes", query="bo", namesOnly=True) == {
        "entities": [{"name": "Bob", "entityType": "person"}],
        "relations": [],
    }


def test_between_is_graphminds_rule_and_its_users_default(server, serve, tmp_path):
    both = [relation("Alice", "Bob"), relation("Alice", "Carol")]
    graphmind = serve(GRAPHMIND_FILE=tmp_path / "absent.json")

    assert server.call("open_nodes", names=["Alice", "Bob"])["relations"] == both
    assert graphmind.call("open_nodes", names=["Alice", "Bob"])["relations"] == both[:1]
    assert graphmind.call("search_nodes", query="tea")["relations"] == both[1:]
    assert graphmind.call("search_nodes", query="tea", relations="touching")["relations"] == both


def test_subscribers_hear_of_changes_and_of_nothing_else(server):
    assert server.greeting["capabilities"]["resources"]["subscribe"]
    server.request("resources/subscribe", uri="memory://knowledge-graph")
    for name in ("Dan", "Dan"):
        server.call("create_entities", entities=[entity(name)])
    server.request("resources/unsubscribe", uri="memory://knowledge-graph")
    server.call("delete_entities", entityNames=["Dan"])

    assert [note["method"] for note in server.notifications] == ["notifications/resources/updated"]


def test_pipelined_calls_are_all_kept_in_arrival_order(serve, store):
    server = serve()
    calls = []
    for n in range(50):
        calls.append(server.start_call("create_entities", entities=[entity(f"E{n}")]))
        calls.append(server.start_call("add_observations", observations=[{"entityName": "E0", "contents": [str(n)]}]))
    last = server.start_call("read_graph")
    server.process.stdin.close()  # the calls before the end of input are still answered

    assert not any(server.reply(call).get("isError") for call in calls)
    entities = server.reply(last)["structuredContent"]["entities"]
    assert (len(entities), entities[0]["observations"]) == (50, list(map(str, range(50))))
    assert server.close() == 0
    assert_git_agrees(store.root / "main")


def test_four_servers_writing_to_one_entity_lose_nothing(serve, store):
    servers = [serve() for _ in range(4)]
    calls = [(server, server.start_call("create_entities", entities=[entity("Shared")])) for server in servers]
    for n in range(25):
        for number, server in enumerate(servers):
            addition = {"entityName": "Shared", "contents": [f"{number}:{n}"]}
            calls.append((server, server.start_call("add_observations", observations=[addition])))

    assert [reply for server, call in calls if (reply := server.reply(call)).get("isError")] == []
    for server in servers:
        (shared,) = server.call("read_graph")["entities"]
        assert sorted(shared["observations"]) == sorted(f"{number}:{n}" for number in range(4) for n in range(25))
    runs = git(store.root, "log", "--format=%(trailers:key=Gitmem-Run,valueonly)").split()
    assert (len(runs), len(set(runs))) == (102, 4)
    assert_git_agrees(store.root / "main")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_a_terminated_server_releases_gits_index(serve, store):
    server = serve()
    server.call("create_entities", entities=[entity(f"Entity {n}") for n in range(2000)])
    server.call("create_entities", entities=[entity("Last")])
    server.process.terminate()

    assert server.process.wait(30) == 0
    assert_git_agrees(store.root / "main")


def test_a_pause_starts_a_new_run(store):
    connection = ClientConnection(Caller(store, "server", Actor("c")))
    runs = [connection.actor("c", seconds).run for seconds in (0, RUN_IDLE_SECONDS, 2 * RUN_IDLE_SECONDS + 1)]

    assert runs[0] == runs[1] != runs[2]
