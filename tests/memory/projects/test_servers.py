"""Which scopes a server reaches, by where it starts and who starts it."""

import asyncio
import json
import os
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from memory.projects.using import remember
from support import create, entity, gitmem_after, hook_text, lines, repository, run


@pytest.fixture
def shop(tmp_path, monkeypatch):
    remember(repository(tmp_path / "blog"), "The blog's staging port is 8001")
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.mark.parametrize("options", [[], ["--scope", "shop"]])
@pytest.mark.parametrize("name", ["blog", "shpo"])
def test_a_server_in_a_project_refuses_any_other_scope_with_the_right_ones(shop, store, serve, name, options):
    server = serve(*options)
    calls = {
        "recall_memory": {"query": "staging port"},
        "save_memory": {"fact": "We deploy on Tuesdays"},
        "read_graph": {},
        "create_entities": {"entities": [entity("Alice")]},
    }

    for tool, arguments in calls.items():
        assert 'It may use: "shop", "main"' in server.error(tool, scope=name, **arguments)
        for allowed in ("main", "shop"):
            assert "blog" not in json.dumps(server.call(tool, scope=allowed, **arguments))
    assert store.scopes() == ["blog", "main", "shop"]


def test_another_scope_is_reached_by_a_grant_or_a_setting_or_from_outside_any_project(shop, serve, tmp_path):
    def recalls(server):
        return "8001" in json.dumps(server.result("recall_memory", query="staging port", scope="blog"))

    assert recalls(serve("--allow-scope", "shop", "--allow-scope", "blog"))
    with chdir(tmp_path / "home"):
        assert recalls(serve())
    run("config", "set", "scope.also", "main,blog")
    assert recalls(serve())


@pytest.mark.parametrize(
    ("client", "variable", "expected"),
    [
        ("claude-code", None, "thesis"),
        ("codex-mcp-client", None, "thesis"),
        ("gemini-cli-mcp-client", None, "thesis"),
        ("opencode", None, "thesis"),
        ("any", "CURSOR_PROJECT_DIR", "thesis"),
        ("claude-ai", None, "main"),
        ("a script", None, "main"),
    ],
)
def test_a_coding_agents_server_gives_a_folder_with_no_git_a_scope(store, serve, tmp_path, client, variable, expected):
    (folder := tmp_path / "thesis").mkdir()
    with chdir(tmp_path / "home" if variable else folder):
        serve(client=client, **{variable: folder} if variable else {}).call("create_entities", entities=[entity("A")])

    assert store.scopes() == [expected]


def in_vscode(serve, answer, **options):
    """Start a server as VS Code starts a user's: in the home folder, with the tools asked for ahead of the roots."""
    with chdir(Path.home()):
        server = serve(client="Visual Studio Code", capabilities={"roots": {"listChanged": True}}, **options)
    listing, question = server.send("tools/list"), json.loads(server.process.stdout.readline())
    assert question["method"] == "roots/list"
    if answer:
        server.send_line(json.dumps({"jsonrpc": "2.0", "id": question["id"]} | answer).encode())
    return server, {tool["name"]: tool for tool in server.reply(listing)["tools"]}


def roots(*uris):
    return {"result": {"roots": [{"uri": uri} for uri in uris]}}


@pytest.mark.parametrize("has_git", [True, False])
def test_a_server_that_starts_outside_the_project_finds_it_by_the_clients_roots(shop, store, serve, tmp_path, has_git):
    folder = tmp_path / "a b é/api"
    repository(folder) if has_git else folder.mkdir(parents=True)
    server, tools = in_vscode(serve, roots("vscode-vfs://github/a/b", folder.as_uri(), shop.as_uri()))
    server.call("create_entities", entities=[entity("Billing", "Listens on port 8443")])

    assert '"main"' not in server.greeting["instructions"]
    assert (
        'Use scope "api" for this project' in tools["save_memory"]["inputSchema"]["properties"]["scope"]["description"]
    )
    assert "no scope" in server.error("read_graph", scope="blog")
    assert store.scopes() == ["api", "blog"]
    assert ["8443" in hook_text("start", one) for one in (folder, shop)] == [True, False]


@pytest.mark.parametrize("has_folder", [True, False])
@pytest.mark.parametrize("icons", [None, [types.Icon(src="data:,")]])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_client_that_declares_roots_is_asked_once(shop, store, mode, icons, has_folder):
    asked = []

    async def list_roots(_):
        asked.append(True)
        return types.ListRootsResult(roots=[types.Root(uri=shop.as_uri())] * has_folder)

    async def talk():
        arguments = ["-m", "gitmem", "mcp"]
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=Path.home())
        about = types.Implementation(name="editor", version="1", icons=icons)
        async with Client(command, mode=mode, client_info=about, list_roots_callback=list_roots) as client:
            assert not has_folder or 'scope is \\"main' not in (await client.list_tools()).model_dump_json()
            await client.call_tool("create_entities", {"entities": [entity("Billing")]})
            assert (await client.call_tool("read_graph", {"scope": "blog"})).is_error == has_folder

    asyncio.run(talk())
    assert (store.scopes(), len(asked)) == (["blog", "shop" if has_folder else "main"], 1)


@pytest.mark.parametrize("answer", [roots("file:///nowhere"), roots(7), {"error": {"code": -32601, "message": "No"}}])
def test_where_a_clients_folder_is_not_known_a_write_must_name_its_scope(shop, store, serve, answer):
    server, tools = in_vscode(serve, answer)

    assert "is only for the user" in tools["save_memory"]["inputSchema"]["properties"]["scope"]["description"]
    assert "`gitmem status`" in server.error("create_entities", entities=[entity("Alice")])
    assert "`gitmem status`" in server.error("save_memory", fact="The port is 8443")
    assert store.scopes() == ["blog"]
    assert "The scope here is shop," in run("status").stdout
    server.call("save_memory", fact="The port is 8443", scope="shop", tier="confirmed")
    assert "8443" in hook_text("start", shop)


def test_a_stateless_client_that_cannot_list_its_roots_loses_only_its_first_call(shop, store):
    async def list_roots(_):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="No folder is open")

    async def talk():
        arguments = ["-m", "gitmem", "mcp"]
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=Path.home())
        async with Client(command, mode="auto", list_roots_callback=list_roots) as client:
            with pytest.raises(MCPError):
                await client.call_tool("read_graph", {})
            for named, is_refused in (({}, True), ({"scope": "main"}, False)):
                reply = await client.call_tool("create_entities", {"entities": [entity("Me")]} | named)
                assert reply.is_error == is_refused

    asyncio.run(talk())
    assert store.scopes() == ["blog", "main"]


def test_roots_that_come_late_still_count(shop, store, serve):
    hurried = [*gitmem_after("from gitmem.server import roots", "roots._SECONDS = 0.1"), "mcp"]
    with chdir(Path.home()):
        server = serve(capabilities={"roots": {}}, command=hurried)
    listing, question = server.send("tools/list"), json.loads(server.process.stdout.readline())
    server.reply(listing)
    assert "not known" in server.error("create_entities", entities=[entity("Alice")])

    server.send_line(json.dumps({"jsonrpc": "2.0", "id": question["id"]} | roots(shop.as_uri())).encode())
    assert json.loads(server.process.stdout.readline())["method"] == "notifications/tools/list_changed"
    server.call("create_entities", entities=[entity("Alice")])
    assert store.scopes() == ["blog", "shop"]


def test_a_server_that_knows_its_project_or_scope_asks_for_no_roots(shop, serve):
    inside = serve(capabilities={"roots": {}})
    with chdir(Path.home()):
        named = serve("--scope", "shop", capabilities={"roots": {}})

    for server in (inside, named):
        assert 'scope is "shop"' in server.greeting["instructions"]
        server.send("ping")
        assert "result" in json.loads(server.process.stdout.readline())


def test_a_team_server_and_a_client_with_no_projects_use_main_wherever_they_start(shop, serve, listen, tmp_path):
    run("install", "claude-desktop")
    (file,) = (tmp_path / "home").rglob("claude_desktop_config.json")
    arguments = json.loads(file.read_text())["mcpServers"]["gitmem"]["args"]
    assert 'scope is "main"' in serve(*arguments[arguments.index("mcp") + 1 :]).greeting["instructions"]

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    headers = {"Content_Type": "application/json", "Accept": "application/json, text/event-stream"}
    token = run("token", "create", "ci", "--scope", "shop", "--scope", "main").stdout.strip()
    headers["Authorization"] = f"Bearer {token}"
    assert r"scope is \"main\"" in listen("mcp", "--http").ask("/mcp", request, **headers)[2]


@pytest.mark.parametrize("through", ["its variable", "install"])
def test_a_server_that_stands_in_for_another_shows_its_graph_in_every_project(shop, store, serve, tmp_path, through):
    (file := tmp_path / "memory.jsonl").write_text(lines(entity("Alice", "Likes tea")))
    variables = {"MEMORY_FILE_PATH": str(file)}
    if through == "install":
        official = {"mcpServers": {"memory": {"command": "mcp-server-memory", "env": variables}}}
        (settings := tmp_path / "home/.claude.json").write_text(json.dumps(official))
        run("install", "claude-code", "--yes")
        variables = json.loads(settings.read_text())["mcpServers"]["gitmem"]["env"]

    for folder in (tmp_path / "blog", shop):
        with chdir(folder):
            server = serve(**variables)
        assert server.call("read_graph")["entities"] == [entity("Alice", "Likes tea")]
        assert f'Use scope "{folder.name}" for this project' in server.greeting["instructions"]
    assert "no scope" in server.error("read_graph", scope="blog")
    assert server.call("recall_memory", query="tea", scope="shop")["memories"][0]["scope"] == "main"
    assert store.scopes() == ["blog", "main"]


@pytest.mark.parametrize("variable", ["MEMORY_FILE_PATH", "GRAPHMIND_FILE", "ZETTELKASTEN_STORAGE_DIR"])
def test_a_server_that_stands_in_for_another_says_where_a_call_with_no_scope_goes(
    shop, store, serve, tmp_path, variable
):
    truth = 'names no scope uses "main", which every project reads. This project\'s scope is "shop"'
    server, reader = (serve(*flags, **{variable: tmp_path / "former"}) for flags in ([], ["--read-only"]))
    server.call("create_entities", entities=[entity("Alice")])
    schemas = {tool["name"]: tool["inputSchema"] for tool in server.request("tools/list")["tools"]}

    assert store.scopes() == ["blog", "main"]
    for told in (server.greeting["instructions"], reader.greeting["instructions"]):
        assert (truth in told, "This server's scope" in told) == (True, False)
    for tool in ("create_entities", "add_observations", "create_relations"):
        assert truth in schemas[tool]["properties"]["scope"]["description"]


def test_an_install_with_no_flag_keeps_two_repositories_apart(shop, scope, serve, tmp_path):
    create(scope, "Me", "Prefers tabs")
    run("install", "claude-code")
    serve().call("save_memory", fact="We deploy on Tuesdays", scope="shop", tier="confirmed")

    told = [hook_text("start", folder) for folder in (shop, tmp_path / "blog")]
    assert [("Tuesdays" in text, "tabs" in text) for text in told] == [(True, True), (False, True)]
