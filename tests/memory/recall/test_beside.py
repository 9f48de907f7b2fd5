import json

import pytest
from support import create, hook_text, run, run_json

from gitmem.memory.recall.search import recall_entries


@pytest.fixture
def shop(store):
    create(store.scope("shop"), "Billing", "The editor of invoices is slow", "Invoices are kept in Postgres")
    create(store.scope("main"), "Me", "Prefers tabs in the editor")
    create(store.scope("blog"), "Theme", "Its editor has tabs")
    run("config", "set", "scope.also", "main")
    return store.scope("shop")


def labelled(reply):
    return [(memory["scope"], memory["entity"]) for memory in reply["memories"]]


def test_the_scopes_are_ranked_together_and_labelled(shop, serve):
    server, expected = serve("--scope", "shop"), [("main", "Me"), ("shop", "Billing")]

    assert labelled(server.call("recall_memory", query="editor tabs", scope="shop", limit=8)) == expected
    assert labelled(run_json("recall", "editor tabs", "--scope", "shop", "--json")) == expected[:1]
    assert labelled(server.call("recall_memory", query="editor invoices", scope="shop", limit=1)) == expected[1:]
    assert labelled(server.call("recall_memory", query="editor tabs", scope="main")) == expected[:1]
    assert "scope is required" in server.error("recall_memory", query="editor")
    assert "Me" not in json.dumps([server.call("read_graph"), server.call("list_memories", scope="shop")])


def test_a_small_scope_weighs_words_as_the_large_one_does(store, shop):
    create(shop, "Services", *(f"The build of service {n} is cached" for n in range(40)), "Flaky snapshots break it")
    create(store.scope("main"), "Habits", "Watches the build")

    found = recall_entries(shop, "build snapshots", also=[store.scope("main")])
    assert found.hits[0].entry.text == "Flaky snapshots break it"


def test_a_grant_is_never_widened(shop, serve, listen):
    server = serve("--allow-scope", "shop")
    assert labelled(server.call("recall_memory", query="editor tabs", scope="shop")) == [("shop", "Billing")]
    assert "main" not in json.dumps([server.greeting, server.request("tools/list")])

    token = run("token", "create", "ci", "--scope", "shop").stdout.split()[0]
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    params = {"name": "recall_memory", "arguments": {"query": "editor tabs", "scope": "shop"}}
    params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    _, _, text = listen("mcp", "--http").ask(
        "/mcp",
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        Authorization=f"Bearer {token}",
        Content_Type="application/json",
        Accept="application/json, text/event-stream",
        MCP_Protocol_Version="2026-07-28",
        Mcp_Method="tools/call",
        Mcp_Name="recall_memory",
    )
    assert ("Billing" in text, "Prefers" in text) == (True, False)


def test_a_scope_that_is_missing_deleted_or_misnamed_costs_nothing_and_is_warned_of(shop, store):
    (store.scope("main").path / "Edited.md").write_text("Zebras, by hand")
    run("scope", "delete", "blog")
    assert "There is no scope personal" in run("config", "set", "scope.also", "personal, a/b, blog, main").stderr

    assert labelled(run_json("recall", "tabs zebras", "--scope", "shop", "--json")) == [
        ("main", "Edited"),
        ("main", "Me"),
    ]


def test_a_value_of_the_former_setting_for_hooks_widens_nothing(shop, store, tmp_path):
    with store.edit_state("settings") as settings:
        settings["hooks.scopes"] = "blog"

    assert "blog" not in run("recall", "tabs", "--scope", "shop", "--json").stdout + run("config", "list").stdout
    assert "blog" not in hook_text("start", tmp_path, "--scope", "shop")


def test_a_new_project_recalls_the_persons_scope_and_is_told_of_no_other(shop, serve, monkeypatch):
    run("config", "set", "scope.per_project", "on")
    monkeypatch.setenv("GITMEM_SCOPE", "new")
    reply = serve().call("recall_memory", query="tabs", scope="new")

    assert labelled(reply) == labelled(run_json("recall", "tabs", "--json")) == [("main", "Me")]
    assert "blog" not in json.dumps(reply)
    assert "There is no scope" in run("recall", "tabs", "--scope", "typo", status=1).stderr
