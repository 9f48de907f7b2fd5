"""Clients that are not Python's. `make interop` installs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import gitmem_after, observations, run, symlink

MODULES = Path(__file__).parents[2] / ".venv/clients/node_modules"
GITMEM = str(Path(sys.executable).with_name("gitmem"))
SCENARIOS = (
    "server-initialize ping tools-list resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection"
)
SCRIPT = """
const [library, command, url, token] = process.argv.slice(1);
const old = library === "sdk", from = (path) => import(`@modelcontextprotocol/${library}${path}`);
const { Client } = await from(old ? "/client/index.js" : "");
const { StdioClientTransport } = await from(old ? "/client/stdio.js" : "/stdio");
const { StreamableHTTPClientTransport } = await from(old ? "/client/streamableHttp.js" : "");
const headers = { Authorization: `Bearer ${token}` };
const transports = {
  stdio: new StdioClientTransport({ command, args: ["mcp"], env: process.env }),
  http: new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
};
for (const [name, transport] of Object.entries(transports)) {
  const client = new Client({ name: library, version: "1" }, old ? {} : { versionNegotiation: { mode: "auto" } });
  await client.connect(transport);
  await client.listTools();
  const entities = [{ name, entityType: "t", observations: ["名前"] }];
  await client.callTool({ name: "create_entities", arguments: { entities } });
  const opened = await client.callTool({ name: "open_nodes", arguments: { names: [name] } });
  console.log(JSON.stringify(opened.structuredContent));
  await client.close();
}
"""

pytestmark = pytest.mark.skipif(not MODULES.exists(), reason="`make interop` has not been run")


def node(*command):
    quiet = {"MCP_INSPECTOR_SECRET_STORE": "memory", "DO_NOT_TRACK": "1"}
    done = subprocess.run(command, env=os.environ | quiet, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("library", ["sdk", "client"])
def test_the_typescript_clients_over_both_transports(scope, listen, tmp_path, library):
    symlink(tmp_path / "node_modules", MODULES)
    token = run("token", "create", "node", "--scope", "main").stdout.strip()
    output = node("node", "--input-type=module", "-e", SCRIPT, library, GITMEM, listen("mcp", "--http").url, token)

    assert [json.loads(line)["entities"][0]["name"] for line in output.splitlines()] == ["stdio", "http"]
    assert observations(scope) == {"http": ["名前"], "stdio": ["名前"]}


def test_the_inspector_finds_every_schema_portable(store, listen, hub):
    run("remote", "add", "origin", hub)
    run("config", "set", "mcp.tools", "all")
    token = run("token", "create", "node", "--scope", "main").stdout.strip()
    http = [listen("mcp", "--http").url, "--header", f"Authorization: Bearer {token}"]
    for server in ([GITMEM, "mcp", "-e", f"GITMEM_DIR={store.root}"], http, [*http, "--protocol-era", "modern"]):
        inspect = [MODULES / ".bin/mcp-inspector", "--cli", *server, "--method"]
        assert "sync_memory" in node(*inspect, "tools/list", "--strict")
        assert "entities" in node(*inspect, "tools/call", "--tool-name", "search_nodes", "--tool-arg", "query=x")


def test_the_generic_conformance_scenarios(listen):
    token = run("token", "create", "node", "--scope", "main").stdout.strip()
    adding_the_token = gitmem_after(  # as a proxy would, since the suite cannot send one
        "from gitmem.server.http import _Gate",
        f"route, header = _Gate._route, (b'authorization', b'Bearer {token}')",
        "_Gate._route = lambda gate, scope: route(gate, scope | {'headers': [*scope['headers'], header]})",
    )
    url = listen("mcp", "--http", "--tools", "all", command=adding_the_token).url
    for scenario in SCENARIOS.split():
        assert " 0 failed" in node(MODULES / ".bin/conformance", "server", "--url", url, "--scenario", scenario)
