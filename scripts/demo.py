"""A tour on a scratch store: an agent writes over MCP, then a person reviews, undoes and pushes."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from dulwich.repo import Repo
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

CALLS: list[tuple[str, dict[str, Any]]] = [
    (
        "create_entities",
        {
            "entities": [
                {"name": "Billing", "entityType": "service", "observations": ["Listens on port 8443"]},
                {"name": "Ledger", "entityType": "database", "observations": ["Runs PostgreSQL 16"]},
            ]
        },
    ),
    ("create_relations", {"relations": [{"from": "Billing", "to": "Ledger", "relationType": "writes_to"}]}),
    ("delete_entities", {"entityNames": ["Ledger"], "reason": "It looked unused"}),
    ("add_observations", {"observations": [{"entityName": "Billing", "contents": ["Deploys on Tuesdays"]}]}),
    ("search_nodes", {"query": "tuesday"}),
]


async def agent(store: Path) -> None:
    arguments = ["-m", "gitmem", "mcp", "--dir", str(store), "--scope", "main"]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    async with Client(server, client_info=Implementation(name="demo", version="1")) as client:
        for tool, given in CALLS:
            result = await client.call_tool(tool, given)
            if result.is_error:
                sys.exit(f"{tool} failed: {result.content}")
            print(f"\n> {tool} {json.dumps(given)}\n< {json.dumps(result.structured_content)}", flush=True)


def person(store: Path, *arguments: str) -> None:
    print(f"\n$ gitmem {shlex.join(arguments)}", flush=True)
    environment = os.environ | {"GITMEM_DIR": str(store), "GITMEM_SCOPE": "main"}
    subprocess.run([sys.executable, "-m", "gitmem", *arguments], env=environment, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="gitmem-demo-") as scratch:
        store, backup = Path(scratch, "memory"), Path(scratch, "backup.git")
        print("An agent writes, and deletes something that it should have kept.")
        asyncio.run(agent(store))
        print("\nA person finds the mistake and undoes it. The agent's later work stays.")
        person(store, "log")
        person(store, "diff", "HEAD~1")
        person(store, "revert", "HEAD~1")
        person(store, "show", "Billing")
        Repo.init_bare(backup, mkdir=True).close()
        person(store, "remote", "add", "backup", str(backup))
        person(store, "push")


if __name__ == "__main__":
    main()
