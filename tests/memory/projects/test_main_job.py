"""The main job from start to end, with default settings, through real processes and the SDK's client.

GITMEM_PROGRAM names an installed copy to run in place of this one.
"""

import asyncio
import json
import os
import re
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from support import GITMEM, all_objects, git, repository

PROGRAM = [os.environ["GITMEM_PROGRAM"]] if "GITMEM_PROGRAM" in os.environ else GITMEM


class User:
    def __init__(self, home):
        home.mkdir()
        self.home = home
        self.environment = {name: value for name, value in os.environ.items() if name != "GITMEM_DIR"}
        self.environment |= dict.fromkeys(["HOME", "USERPROFILE", "LOCALAPPDATA"], str(home))
        self.environment["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(home)
        self.run(home, "install", "claude-code")

    def run(self, folder, *arguments):
        done = subprocess.run([*PROGRAM, *arguments], cwd=folder, env=self.environment, input=b"", capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def call(self, folder, tool, **arguments):
        """Start the server as the client's entry says, and call a tool in the scope that its instructions name."""
        entry = json.loads((self.home / ".claude.json").read_text())["mcpServers"]["gitmem"]
        server = StdioServerParameters(command=entry["command"], args=entry["args"], env=self.environment, cwd=folder)

        async def talk():
            async with Client(server) as client:
                scope = re.search('Use scope "(.*?)"', client.instructions)[1]
                return (await client.call_tool(tool, arguments | {"scope": scope})).structured_content

        return asyncio.run(talk())

    def recalled(self, folder):
        return [one["fact"] for one in self.call(folder, "recall_memory", query="when do we deploy?")["memories"]]


@pytest.mark.slow
def test_install_save_recall_log_revert_share_and_join(tmp_path):
    ann, bob = User(tmp_path / "ann"), User(tmp_path / "bob")
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), origin := tmp_path / "acme/api.git")
    git(tmp_path, "clone", origin, api := ann.home / "api")
    blog = repository(ann.home / "blog")
    for folder, day in ((api, "Tuesdays"), (blog, "Fridays"), (api, "Sundays")):
        ann.call(folder, "save_memory", fact=f"We deploy on {day}", tier="confirmed")

    assert re.findall(r"on (\w+days)", ann.run(api, "log")) == ["Sundays", "Tuesdays"]
    ann.run(api, "revert", "HEAD")
    assert (ann.recalled(api), ann.recalled(blog)) == (["We deploy on Tuesdays"], ["We deploy on Fridays"])

    ann.run(api, "share", "--yes")
    for command in (["add", "--all"], ["commit", "-m", "Share the memory"], ["push"]):
        git(api, *command)
    git(tmp_path, "clone", origin, bob.home / "api")
    assert "gitmem join" in bob.run(bob.home / "api", "hook", "start")
    bob.run(bob.home / "api", "join", "--yes")

    assert bob.recalled(bob.home / "api") == ["We deploy on Tuesdays"]
    assert ("Fridays" in all_objects(origin), git(origin, "branch").split()) == (False, ["*", "trunk"])
