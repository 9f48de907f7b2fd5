"""The protocol's own errors and notifications."""

import json
import subprocess

import pytest
from support import GITMEM, create, eventually, run


@pytest.mark.parametrize("uri", ["memory:///Nothing", "memory://elsewhere"])
def test_a_missing_resource_has_the_code_of_the_clients_revision(scope, serve, uri):
    create(scope, "Alice")
    fields = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    params = {"uri": uri, "_meta": {f"io.modelcontextprotocol/{key}": value for key, value in fields.items()}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": params})
    current = subprocess.run([*GITMEM, "mcp", "--tools", "all"], input=f"{request}\n", capture_output=True, text=True)

    assert json.loads(current.stdout)["error"]["code"] == -32602
    assert serve("--tools", "all").request("resources/read", uri=uri)["error"]["code"] == -32002


def test_every_list_refuses_a_cursor_that_it_did_not_give(serve):
    server = serve("--tools", "all")

    for method in ("tools/list", "prompts/list", "resources/list", "resources/templates/list"):
        assert server.request(method, cursor="nonsense")["error"]["code"] == -32602
        assert "error" not in server.request(method)


def test_a_client_is_told_when_the_tool_for_syncing_comes_and_goes(scope, serve, hub):
    create(scope, "Alice")
    server = serve()

    def has_tool():
        return "sync_memory" in [tool["name"] for tool in server.request("tools/list")["tools"]]

    assert (server.greeting["capabilities"]["tools"]["listChanged"], has_tool()) == (True, False)
    for change, is_listed in ((("add", "origin", hub), True), (("remove", "origin"), False)):
        run("remote", *change)
        eventually(lambda: server.request("ping") == {} and server.notifications)
        assert [note["method"] for note in server.notifications] == ["notifications/tools/list_changed"]
        assert has_tool() == is_listed
        server.notifications.clear()
