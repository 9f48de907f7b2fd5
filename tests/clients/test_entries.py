"""What each client's entry needs, and what an uninstall leaves."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from support import entity, lines, observations, run, symlink

import gitmem
from gitmem.clients.documents import JsonDocument
from gitmem.clients.known import CLIENTS, hook_file, places

INSTALLS = [(name, flags) for name in CLIENTS for flags in ([], ["--project"]) if name != "claude-desktop" or not flags]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return path


def read(path):
    return tomllib.loads(path.read_text()) if path.suffix == ".toml" else JsonDocument(path.read_text()).value


def entry_of(client):
    where = places(client, None)
    return read(where.servers)[where.key]["gitmem"]


def backups(tmp_path):
    return sorted(path.read_text() for path in (tmp_path / "home").rglob("*.bak"))


@pytest.mark.parametrize(("client", "flags"), INSTALLS)
def test_an_uninstall_leaves_nothing_that_the_install_made(client, flags, project):
    root = places(client, project if flags else None).root
    run("install", client, *flags)
    assert "Would remove" in run("uninstall", client, *flags, "--dry-run").stdout
    assert "Removed" in run("uninstall", client, *flags).stdout

    left = {path.name for path in root.iterdir()}
    assert left <= ({".gitmem.toml"} if flags else {".gitconfig", ".local", "Library", "gitmem-backups"})


@pytest.mark.parametrize(
    ("client", "text"),
    [("cursor", "// Mine\n{}\n"), ("cursor", '{"theme": ""}'), ("codex", "# Mine\n"), ("codex", "[profiles.x]\n")],
)
def test_a_file_with_anything_of_the_users_stays_and_its_backups_are_outside_the_project(client, text, project):
    file = write(places(client, project).servers, text)
    before = read(file)
    for command in ("install", "uninstall"):
        run(command, client, "--project")
        assert not list(project.rglob("*.bak"))

    assert read(file) == before
    assert ("Mine" in file.read_text()) == ("Mine" in text)
    assert text in backups(project.parent)


def test_a_linked_file_and_a_folder_that_a_variable_names_stay(tmp_path, monkeypatch):
    link = places("claude-code", None).servers
    symlink(link, write(tmp_path / "dotfiles/claude.json", "{}"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    for client in ("claude-code", "codex"):
        run("install", client)
        run("uninstall", client)

    assert (link.is_symlink(), read(link), list((tmp_path / "codex").iterdir())) == (True, {}, [])


@pytest.mark.parametrize("client", ["claude-code", "codex", "cursor", "gemini"])
def test_an_install_brings_that_of_the_first_release_up_to_date(client, project):
    where = places(client, project)
    run("install", client, "--project")
    fresh = {path: read(path) for path in (where.servers, where.hooks)}
    hooks = json.loads(hook_file(f"{client}.json"))
    hooks["hooks"] = {key: one for key, one in hooks["hooks"].items() if key not in ("SubagentStart", "PreCompress")}
    server = {where.key: {"gitmem": {"command": "gitmem", "args": ["mcp"]}}}
    write(where.hooks, hooks)
    as_toml = '[mcp_servers.gitmem]\ncommand = "gitmem"\nargs = ["mcp"]\n'
    write(where.servers, {"codex": as_toml, "gemini": server | hooks}.get(client, server))
    run("install", client, "--project")

    assert {path: read(path) for path in fresh} == fresh


def test_what_the_user_has_set_wins_over_what_a_client_needs():
    write(places("claude-code", None).servers, {"mcpServers": {"gitmem": {"alwaysLoad": False}}})
    write(places("cursor", None).servers, {"mcpServers": {"gitmem": {"env": {"A": "b"}}}})
    settings = "mcp_optional_startup_grace_ms = 10000\n"
    own = '[mcp_servers.gitmem]\nstartup_timeout_sec = 5\nenv_vars = ["MINE"]\n[mcp_servers.gitmem.env]\nA = "b"\n'
    codex = write(places("codex", None).servers, settings + own)
    write(places("gemini", None).servers, {"mcpServers": {"gitmem": {"env": {"A": "b"}}}})
    for client in ("claude-code", "cursor", "codex", "gemini"):
        run("install", client)

    assert entry_of("claude-code")["alwaysLoad"] is False
    assert entry_of("cursor")["env"] == {"A": "b", "CURSOR_PROJECT_DIR": "${workspaceFolder}"}
    assert entry_of("gemini")["env"] == {"A": "b", "SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}
    entry = entry_of("codex")
    assert (entry["startup_timeout_sec"], entry["env"]) == (5, {"A": "b"})
    assert entry["env_vars"][:2] == ["MINE", "GITMEM_DIR"]
    run("uninstall", "codex")
    assert read(codex) == tomllib.loads(settings)


def test_codex_passes_on_every_variable_of_ours_and_a_project_names_no_ones_tokens(project, monkeypatch):
    code = "".join(file.read_text(encoding="utf-8") for file in Path(gitmem.__file__).parent.rglob("*.py"))
    monkeypatch.setenv("GITMEM_TOKEN_TEAM", "hunter2")
    run("install", "codex")
    run("install", "codex", "--project")

    ours = set(re.findall(r'"(GITMEM(?:_[A-Z]+)+)"', code))
    assert ours | {"GITMEM_TOKEN_TEAM", "XDG_DATA_HOME", "SSH_AUTH_SOCK"} <= set(entry_of("codex")["env_vars"])
    assert "hunter2" not in places("codex", None).servers.read_text()
    assert "TEAM" not in places("codex", project).servers.read_text()


def test_cursors_server_finds_the_project_from_the_home_folder(project, serve, tmp_path, monkeypatch):
    write(project / ".gitmem.toml", 'scope = "shop"\n')
    run("install", "cursor")
    monkeypatch.chdir(tmp_path / "home")
    (variable,) = entry_of("cursor")["env"]

    assert '"shop"' in serve(**{variable: project}).greeting["instructions"]
    assert '"main"' in serve(**entry_of("cursor")["env"]).greeting["instructions"]  # as where no folder is open


@pytest.mark.parametrize(("client", "flags"), INSTALLS)
def test_an_install_ends_with_the_approvals_and_grants_none(client, flags, project):
    first, again = (run("install", client, *flags).stdout.partition(f"Restart {client}. ")[2] for _ in range(2))
    where = places(client, project if flags else None)

    assert first == again
    assert ("no approval" if client == "opencode" else "  - Allow") in first
    assert ("project's server" in first) == (client == "claude-code" and bool(flags))
    assert not re.search(r'"trust"|trust_level|permission|approv|enabled|required', where.servers.read_text())


@pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX shell")
def test_geminis_prompt_hook_succeeds_where_gitmem_is_missing(project):
    run("install", "gemini", "--project")
    (group,) = read(places("gemini", project).hooks)["hooks"]["BeforeAgent"]

    assert subprocess.run(group["hooks"][0]["command"], shell=True, env={"PATH": str(project)}).returncode == 0


@pytest.mark.parametrize("holder", ["opencode.json", "opencode.jsonc"])
def test_opencodes_two_files_count_as_one(holder, scope, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    old = write(tmp_path / "old.jsonl", lines(entity("Alice")))
    command = ["npx", "-y", "@modelcontextprotocol/server-memory"]
    official = {"type": "local", "command": command, "environment": {"MEMORY_FILE_PATH": str(old)}}
    ours = {"type": "local", "command": ["/old/gitmem", "mcp", "--sync"], "environment": {"GITMEM_SCOPE": "main"}}
    files = {name: tmp_path / "config/opencode" / name for name in ("opencode.json", "opencode.jsonc")}
    for name, file in files.items():
        write(file, {"theme": "x", "mcp": {"gitmem": ours} if name == holder else {"memory": official}})
    run("install", "opencode", "--yes")

    entry = read(files[holder])["mcp"]["gitmem"]
    assert entry["command"][-6:] == ["mcp", "--sync", "--dir", str(tmp_path / "store"), "--default-tools", "facts"]
    assert (entry["environment"], list(observations(scope))) == (ours["environment"], ["Alice"])
    assert ["mcp" in read(file) for file in files.values()] == [name == holder for name in files]
    run("uninstall", "opencode")
    assert [read(file) for file in files.values()] == [{"theme": "x"}] * 2


def test_opencodes_file_with_comments_gets_no_twin(project):
    file = write(project / "opencode.jsonc", "{\n  // Mine\n}\n")
    run("install", "opencode", "--project")

    assert read(file) == {
        "mcp": {"gitmem": {"type": "local", "command": ["gitmem", "mcp", "--default-tools", "facts"]}}
    }
    assert not (project / "opencode.json").exists()
