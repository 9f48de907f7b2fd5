"""The server, as each client starts it and calls it."""

import re
import sys
from pathlib import Path

import pytest
from real_clients.clients import CLIENTS, write
from real_clients.stand_in import Call, text_of

every_client = pytest.mark.parametrize("user", CLIENTS, indirect=True)
codex = pytest.mark.parametrize("user", ["codex"], indirect=True)

FACT = "The staging database listens on port 5439"
INSTRUCTIONS = "This is your long-term memory"


def saving(user):
    """Return a step that saves in the scope which the server names, in its instructions or its tool."""

    def step(request):
        named = re.search(r'Use scope "(.*?)"', text_of(request))
        return Call(user.client.save, {"fact": FACT, "tier": "confirmed", "scope": named[1] if named else ""})

    return step


def commits(user, scope, data=".local/share"):
    return user.run("git", "-C", user.home / data / "gitmem", "log", "--patch", f"gitmem/{scope}", "--")


def has_tools(user, request):
    return bool({user.client.save, "mcp__gitmem"} & {*user.client.tools(request)})


@every_client
@pytest.mark.parametrize("place", ["subfolder", "worktree"])
def test_the_first_request_has_the_tools_and_a_save_is_a_commit_in_the_projects_scope(user, place):
    user.install()
    first, *_ = user.ask("Remember the port", saving(user), within=getattr(user, place))

    assert has_tools(user, first)
    log = commits(user, "acme-api")
    assert FACT in log
    assert f"Gitmem-Client: {user.client.signature}\n" in log


@every_client
def test_a_folder_with_no_git_gets_a_scope_of_its_own(user):
    user.install()
    flags = ["--skip-git-repo-check"] * (user.client.name == "codex")
    user.ask("Remember the port", saving(user), within=user.plain, flags=flags)

    assert FACT in commits(user, "thesis")
    assert FACT not in text_of(user.ask("Which port does the staging database listen on?")[0])


@every_client
def test_a_projects_files_are_enough_and_the_first_request_waits_for_a_slow_server(user):
    user.install("--project")
    slow = user.folder / "slow/gitmem"
    delay = 0 if user.client.name == "codex" else 2  # it waits one second, which is enough for the handshake
    write(slow, f'#!/bin/sh\n[ "$1" = mcp ] && sleep {delay}\nexec "{Path(sys.executable).parent}/gitmem" "$@"\n')
    slow.chmod(0o755)
    user.environment["PATH"] = f"{slow.parent}:{user.environment['PATH']}"
    first, *_ = user.ask("Remember the port", saving(user))

    assert has_tools(user, first)
    assert FACT in commits(user, "acme-api")


@every_client
def test_a_teammate_without_gitmem_can_still_use_the_client(user):
    user.install("--project")
    folders = user.environment["PATH"].split(":")
    user.environment["PATH"] = ":".join(folder for folder in folders if not Path(folder, "gitmem").exists())
    (only,) = user.ask("Hello")

    assert not has_tools(user, only)


@pytest.mark.parametrize("user", ["claude-code", "codex", "gemini"], indirect=True)
@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "GITMEM_DIR"])
def test_the_server_and_the_hooks_follow_the_same_variables(user, variable):
    user.install()
    folder = user.home / ("data" if variable == "XDG_DATA_HOME" else "data/gitmem")
    user.environment |= {variable: str(folder), "GITMEM_SCOPE": "chosen"}
    user.ask("Remember the port", saving(user))
    (later,) = user.ask("Hello")

    assert FACT in commits(user, "chosen", "data")
    assert FACT in text_of(later)


@pytest.mark.parametrize("user", ["gemini"], indirect=True)
@pytest.mark.parametrize("has_agent", [True, False])
def test_geminis_server_is_told_where_the_ssh_agent_is(user, has_agent):
    user.install("--project")
    spy, seen, socket = user.folder / "spy/gitmem", user.folder / "seen", str(user.folder / "agent") * has_agent
    noting = f'[ "$1" = mcp ] && printf %s "$SSH_AUTH_SOCK" > "{seen}"'
    write(spy, f'#!/bin/sh\n{noting}\nexec "{Path(sys.executable).parent}/gitmem" "$@"\n')
    spy.chmod(0o755)
    user.environment["PATH"] = f"{spy.parent}:{user.environment['PATH']}"
    user.environment |= {"SSH_AUTH_SOCK": socket} if has_agent else {}

    assert has_tools(user, user.ask("Hello")[0])
    assert seen.read_text() == socket


@codex
def test_codex_repeats_only_the_opening_of_the_instructions_with_each_tool(user):
    user.install()
    code = 'text(JSON.stringify(ALL_TOOLS.filter((tool) => tool.name.includes("gitmem"))))'
    _, second = user.ask("List the tools", lambda _: Call("exec", {"code": code}))

    listing = text_of(second["input"][-1])
    print(f"The listing has {len(listing):,} characters.")
    assert user.client.save in listing
    assert len(listing) < 16_000
