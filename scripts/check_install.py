"""Install gitmem as users do, outside the checkout, and have it serve a tool call with no git on the PATH."""

import asyncio
import os
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp import Client, StdioServerParameters

CHECKOUT = Path(__file__).resolve().parent.parent
QUIET = ["--quiet", "--disable-pip-version-check"]


async def call_a_tool(command: Path, scratch: Path) -> None:
    environment = {"GITMEM_DIR": str(scratch / "memory"), "PATH": str(command.parent)}
    server = StdioServerParameters(command=str(command), args=["mcp"], env=environment, cwd=scratch)
    entities = [{"name": "Billing", "entityType": "service", "observations": ["Installed"]}]
    async with Client(server) as client:
        await client.call_tool("create_entities", {"entities": entities})
        result = await client.call_tool("read_graph", {})
    if result.structured_content != {"entities": entities, "relations": []}:
        sys.exit(f"Unexpected reply: {result}")


def check_shipped_files(command: Path, scratch: Path) -> None:
    """The hooks' definitions and the page's files are not Python, so a wheel could lack them."""
    subprocess.run([command, "install", "cursor", "--project"], check=True, cwd=scratch, capture_output=True)
    if "gitmem hook start" not in (scratch / ".cursor/hooks.json").read_text(encoding="utf-8"):
        sys.exit("The hooks were not installed.")
    wanted = {file.name for file in CHECKOUT.glob("gitmem/web/static/**/*")}
    if missing := wanted - {file.name for file in scratch.glob("venv/**/site-packages/gitmem/web/static/**/*")}:
        sys.exit(f"The install lacks {sorted(missing)}")


def check(requirement: str, scratch: Path) -> None:
    venv.create(scratch / "venv")
    programs = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", str(scratch / "venv")]
    subprocess.run([*pip, "install", *QUIET, "--no-compile", requirement], check=True, cwd=scratch)
    asyncio.run(call_a_tool(programs / "gitmem", scratch))
    check_shipped_files(programs / "gitmem", scratch)
    print(f"Installed and served a call: {requirement}")


def main() -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        subprocess.run([sys.executable, "-m", "pip", "wheel", *QUIET, "--no-deps", "-w", one, CHECKOUT], check=True)
        requirements = [str(next(Path(one).glob("*.whl"))), f"git+{CHECKOUT.as_uri()}"]
        with ThreadPoolExecutor() as pool:
            list(pool.map(check, requirements, [Path(one), Path(other)]))


if __name__ == "__main__":
    main()
