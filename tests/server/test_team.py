import asyncio
import json

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from support import OPTIONS, create, entity, git, observations, observe, repository, run

from gitmem.memory.notes.edit import set_note
from gitmem.memory.recall.beside import Roles
from gitmem.server.tools import sync, toolsets
from gitmem.store.settings import TOOLSETS

TOOLS = [*toolsets.tools(TOOLSETS, Roles("team", True, None), "team"), sync.TOOL]
GREETING = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}},
}
JSON = {"Accept": "application/json, text/event-stream", "Content_Type": "application/json"}


def token(name, *flags):
    return run("token", "create", name, *flags).stdout.strip()


def talk(server, secret, conversation, mode="auto", **options):
    async def connected():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}) as http,
            Client(streamable_http_client(server.url, http_client=http), mode=mode, **options) as client,
        ):
            return await conversation(client)

    return asyncio.run(connected())


def sample(schema, text):
    if schema["type"] == "object":
        return {key: sample(schema["properties"][key], text) for key in schema.get("required", ())}
    if schema["type"] == "array":
        return [sample(schema["items"], text)]
    return text if schema["type"] == "string" else 1


@pytest.fixture
def secrets(store, hub):
    """The scope "team" is a fork of a private one, which has gone on since. Returns that one's tip."""
    private = store.scope("hush-hush")
    create(private, "Alice", "Shared")
    run("scope", "fork", "hush-hush", "team")
    observe(private, "Alice", "Classified")
    set_note(private, OPTIONS, "Alice", "Classified")
    run("checkpoint", "mark", "--scope", "hush-hush")
    run("remote", "add", "origin", hub, "--all")
    return private.tip


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_token_writes_under_its_name_in_both_protocol_eras(store, listen, mode):
    secret = token("Alice B", "--scope", "team")
    server = listen("mcp", "--http")

    async def conversation(client):
        await client.call_tool("create_entities", {"entities": [entity("Bob", "x" * 60_000)]})
        return client.instructions, (await client.call_tool("read_graph", {})).structured_content

    instructions, graph = talk(server, secret, conversation, mode)
    assert ('"team"' in instructions, graph["entities"]) == (True, [entity("Bob", "x" * 60_000)])
    assert git(store.root / "team", "log", "--format=%an").splitlines() == ["Alice B"] * 2
    assert secret not in "".join(path.read_text(errors="replace") for path in store.root.rglob("*") if path.is_file())
    assert [line.split()[:3] for line in run("token", "list").stdout.splitlines()[1:]] == [["Alice", "B", "read-write"]]


def test_no_tool_resource_prompt_or_revision_tells_a_token_of_another_scope(store, listen, secrets):
    secret = token("guest", "--scope", "team", "--scope", "empty")
    server = listen("mcp", "--http", "--tools", "all", "--scope", "hush-hush")

    async def conversation(client):
        said = [client.instructions, await client.list_tools(), await client.list_resources()]
        said.append(await client.call_tool("read_graph", {"scope": "team"}))
        for tool in TOOLS:
            arguments = sample(tool.schema, "Alice")
            wrong = [
                await client.call_tool(tool.name, arguments | {"scope": name})
                for name in ("hush-hush", "HUSH-HUSH", "no-such-1")
            ]
            assert all(result.is_error for result in wrong), tool.name
            assert (
                len(
                    {
                        result.content[0].text.replace(name, "")
                        for result, name in zip(wrong, ("hush-hush", "HUSH-HUSH", "no-such-1"), strict=True)
                    }
                )
                == 1
            )
            for revision in (secrets, "mark", "gitmem/" + "x/mark", "HEAD"):
                asked = dict.fromkeys(
                    {"at", "from", "to", "since", "commit"} & tool.schema["properties"].keys(), revision
                )
                said.append(await client.call_tool(tool.name, arguments | asked | {"scope": "team", "dryRun": True}))
            for scope in ({"scope": "empty"}, {"scope": ""}, {"scope": "team"}):
                said.append(await client.call_tool(tool.name, arguments | scope))
        for uri in ("memory://knowledge-graph", "memory:///Alice", "memory:///../x/Alice"):
            try:
                said.append(await client.read_resource(uri))
            except MCPError as error:
                said.append(error)
        return repr(said + [await client.get_prompt(prompt.name) for prompt in (await client.list_prompts()).prompts])

    everything = talk(server, secret, conversation)
    assert "Shared" in everything
    assert [word for word in ("hush", "Classified") if word in everything] == []
    assert store.scope("hush-hush").tip == secrets


def test_a_read_only_token_is_offered_and_can_do_nothing_but_read(store, listen, secrets):
    secret = token("reader", "--scope", "team", "--read-only")
    server, tip = listen("mcp", "--http", "--tools", "all"), store.scope("team").tip

    async def conversation(client):
        results = {
            tool.name: await client.call_tool(tool.name, sample(tool.schema, "Alice") | {"scope": "team"})
            for tool in TOOLS
        }
        return {tool.name for tool in (await client.list_tools()).tools}, results

    offered, results = talk(server, secret, conversation)
    assert offered == {tool.name for tool in TOOLS if tool.effect == "reads"}
    assert all("read-only" in results[tool.name].content[0].text for tool in TOOLS if tool.name not in offered)
    assert store.scope("team").tip == tip


def test_flags_confine_a_stdio_server_in_the_same_way(store, serve, secrets):
    server = serve("--allow-scope", "team", "--read-only", GITMEM_SCOPE="hush-hush")

    assert server.call("read_graph")["entities"] == [entity("Alice", "Shared")]
    assert "no scope" in server.error("read_graph", scope="hush-hush")
    assert "read-only" in server.error("delete_entities", entityNames=["Alice"])
    assert "hush" not in json.dumps([server.greeting, server.call("read_history"), server.error("list_memories")])


def test_who_gets_in(store, listen):
    for flags in (["--host", "0.0.0.0"], ["--allow-host", "memory.example"], [], ["--read-only"]):
        assert "gitmem token create" in run("mcp", "--http", "--port", "0", *flags, status=1).stderr
    one = {"Authorization": f"Bearer {token('one', '--scope', 'main')}"}
    server = listen("mcp", "--http")

    def status(**headers):
        return server.ask("/mcp", GREETING, **JSON | headers)[0]

    assert (status(), server.ask("/healthz")[0], status(Authorization="Bearer wrong")) == (401, 200, 401)
    assert (
        status(Host="evil.example") == status(Host="10.0.0.1") == server.ask("/healthz", Host="evil.example")[0] == 421
    )
    assert status(Origin="http://evil.example") == status(Origin="null") == status(Origin="http://127.0.0.1:1") == 403

    other = {"Authorization": f"Bearer {token('other', '--scope', 'main')}"}
    session = {"Mcp_Session_Id": server.ask("/mcp", GREETING, **JSON | one)[1]["mcp-session-id"]}
    assert (status(), status(**one), status(**other | session)) == (401, 200, 404)
    assert status(**other) == 200
    for name in ("one", "other"):
        run("token", "revoke", name)
    assert status(**one) == status() == 401
    assert "gitmem token create" in run("mcp", "--http", "--port", "0", status=1).stderr


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
def test_each_session_is_a_run_and_hears_of_the_others_writes(store, scope, listen):
    secret = token("ana", "--scope", "main")
    server, heard = listen("mcp", "--http"), asyncio.Event()

    async def note(message):
        if "ResourceUpdated" in type(message).__name__:
            heard.set()

    async def conversation(client):
        await client.call_tool("create_entities", {"entities": [entity("Alice")]})
        await client.session.subscribe_resource("memory://knowledge-graph")
        await asyncio.to_thread(
            talk,
            server,
            secret,
            lambda other: other.call_tool("create_entities", {"entities": [entity("Bob")]}),
            "legacy",
        )
        await asyncio.wait_for(heard.wait(), 30)

    talk(server, secret, conversation, "legacy", message_handler=note)
    assert list(observations(scope)) == ["Alice", "Bob"]
    assert len(set(git(scope.path, "log", "-2", "--format=%(trailers:key=Gitmem-Run)").split())) == 3


def test_a_team_server_reads_no_code(listen, tmp_path, monkeypatch, store):
    monkeypatch.chdir(code := repository(tmp_path / "code"))
    monkeypatch.setenv("GITMEM_SCOPE", "main")
    (code / "src/cart.py").write_text("")
    run("remember", "It starts in src/main.py")
    (code / "src/main.py").unlink()

    async def conversation(client):
        await client.call_tool("save_memory", {"scope": "main", "fact": "See src/cart.py", "tier": "confirmed"})
        return (await client.call_tool("list_memories", {"scope": "main"})).structured_content["memories"]

    secret = token("ana", "--scope", "main")
    memories = talk(listen("mcp", "--http"), secret, conversation)

    assert ["stale" in memory for memory in memories] == [False, False]
    (code / "src/cart.py").unlink()
    assert run("list", "--stale").stdout.count("no longer exists") == 1


def test_a_token_is_told_which_facts_are_anothers(store, listen):
    secrets = {name: token(name, "--scope", "team") for name in ("ann", "bob")}
    server = listen("mcp", "--http")

    async def save_and_list(client):
        await client.call_tool("save_memory", {"fact": f"Rule {len(seen)}", "scope": "team", "tier": "working"})
        listed = await client.call_tool("list_memories", {"scope": "team"})
        seen.append([one.get("by") for one in listed.structured_content["memories"]])

    seen = []
    for name in ("ann", "bob"):
        talk(server, secrets[name], save_and_list)

    assert seen == [[None], [None, "ann"]]
    assert [one["author"] for one in json.loads(run("review", "--json", "--scope", "team").stdout)] == ["bob", "ann"]
