import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import create, entity, lines, observations, run

from gitmem.clients.documents import JsonDocument
from gitmem.clients.known import CLIENTS, places

ITS_OWN = {
    ".json": '// Mine\r\n{\r\n\t"theme": "dark", /* keep */\r\n'
    '\t"%s": {\r\n\t\t"other": {"command": "x"} // last\r\n\t},\r\n}\r\n',
    ".toml": '# Mine\nmodel = "x"  # keep\n\n[%s.other]\ncommand = "x" # last\n',
}


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".bak"}


def read(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else JsonDocument(text).value


@pytest.mark.parametrize("client", CLIENTS)
def test_an_install_keeps_the_rest_of_a_file_and_an_uninstall_gives_it_back(client, tmp_path, serve, monkeypatch):
    where, home = places(client, None), tmp_path / "home"
    where.servers.parent.mkdir(parents=True, exist_ok=True)
    original = ("\ufeff" * (client == "vscode") + ITS_OWN[where.servers.suffix] % where.key).encode()
    where.servers.write_bytes(original)
    where.servers.chmod(0o600)
    before = everything(home)
    assert "Would change" in run("install", client, "--dry-run").stdout
    assert everything(home) == before

    run("install", client)
    installed = everything(home)
    assert "already" in run("install", client).stdout
    assert everything(home) == installed
    assert [backup.read_bytes() for backup in where.servers.parent.glob("*.bak")] == [original]
    assert all(comment in installed[where.servers] for comment in (b"Mine", b"keep", b"last"))
    assert os.name == "nt" or where.servers.stat().st_mode & 0o777 == 0o600
    entry = read(where.servers)[where.key]["gitmem"]
    words = [entry["command"], *entry["args"]] if where.has_args else entry["command"]
    assert Path(words[0]).is_absolute()
    for_its_kind = ["--scope", "main"] if client == "claude-desktop" else ["--default-tools", "facts"]
    assert words[words.index("mcp") :] == ["mcp", "--dir", str(tmp_path / "store"), *for_its_kind]
    assert not where.hooks or re.search('hook.* "?--dir', where.hooks.read_text())

    run("uninstall", client)
    assert where.servers.read_bytes().strip() == original.strip()
    assert not (where.hooks and where.hooks != where.servers and where.hooks.exists())
    assert not any(b"gitmem" in content for content in everything(home).values())


def test_what_is_installed_runs_with_no_path(scope, serve, tmp_path):
    create(scope, "Alice", "Likes tea")
    run("install", "claude-code")
    entry = read(tmp_path / "home/.claude.json")["mcpServers"]["gitmem"]
    (group,) = read(tmp_path / "home/.claude/settings.json")["hooks"]["SessionStart"]
    bare = {"PATH": "", "GITMEM_DIR": ""}

    assert serve(command=[entry["command"], *entry["args"]], **bare).call("list_memories", scope="main")["memories"]
    assert b"Alice" in subprocess.check_output(
        group["hooks"][0]["command"], shell=True, input=b"{}", env=os.environ | bare
    )


def test_a_projects_files_can_be_committed_and_choose_the_scope_for_all(store, serve, tmp_path, monkeypatch):
    (project := tmp_path / "My Shop/src").mkdir(parents=True)
    monkeypatch.chdir(project.parent)
    for client in set(CLIENTS) - {"claude-desktop"}:
        run("install", client, "--project")
    shipped = Path(__file__).parents[2] / "hooks"

    assert Path(".gitmem.toml").read_text() == 'scope = "my-shop"\n'
    words = ["mcp", "--default-tools", "facts"]
    assert read(Path(".mcp.json")) == {
        "mcpServers": {"gitmem": {"type": "stdio", "command": "gitmem", "args": words, "alwaysLoad": True}}
    }
    for name, file in (
        ("claude-code", ".claude/settings.json"),
        ("cursor", ".cursor/hooks.json"),
        ("codex", ".codex/hooks.json"),
    ):
        assert Path(file).read_text() == (shipped / f"{name}.json").read_text()
    assert not any(
        os.fsencode(tmp_path) in content or sys.prefix.encode() in content
        for content in everything(project.parent).values()
    )

    monkeypatch.chdir(project)
    run("remember", "From the file")
    run("remember", "From the variable", env={"GITMEM_SCOPE": "variable"})
    run("remember", "From the flag", "--scope", "flag", env={"GITMEM_SCOPE": "variable"})
    assert store.scopes() == ["flag", "my-shop", "variable"]
    assert "From the file" in str(serve().call("read_graph"))
    (project / ".gitmem.toml").write_text("scope = oops")
    assert ".gitmem.toml cannot be read" in run("read", status=1).stderr


def test_other_hooks_and_ones_own_flags_stay(tmp_path):
    settings = tmp_path / "home/.gemini/settings.json"
    settings.parent.mkdir()
    mine = {"matcher": "startup", "hooks": [{"command": "mine"}, {"command": "/old/gitmem hook start"}]}
    server = {"command": "/old/gitmem", "args": ["mcp", "--sync"], "env": {"A": "b"}}
    settings.write_text(json.dumps({"hooks": {"SessionStart": [mine]}, "mcpServers": {"gitmem": server}}))
    run("install", "gemini")

    assert "/old/" not in settings.read_text()
    assert len(read(settings)["hooks"]["SessionStart"]) == 1
    assert ("--sync" in read(settings)["mcpServers"]["gitmem"]["args"], '"A": "b"' in settings.read_text()) == (
        True,
        True,
    )
    run("uninstall", "gemini")
    assert read(settings) == {"hooks": {"SessionStart": [mine | {"hooks": [{"command": "mine"}]}]}}


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1',
        '{"a" 1}',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"SessionStart": 1}}',
        "{} {}",
        '{"a": 1, "a": 2}',
        "\udcff",
    ],
)
def test_a_file_that_cannot_be_read_stops_everything(tmp_path, text):
    (settings := tmp_path / "home/.claude/settings.json").parent.mkdir()
    settings.write_bytes(text.encode(errors="surrogateescape"))
    before = everything(tmp_path / "home")

    assert "settings.json cannot be read" in run("install", "claude-code", status=1).stderr
    assert everything(tmp_path / "home") == before


@pytest.mark.parametrize("answer", ["y\n", "n\n", ""])
def test_it_offers_to_take_the_official_servers_place(scope, tmp_path, answer):
    memory = tmp_path / "home/.npm/_npx/1a/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl"
    memory.parent.mkdir(parents=True)
    memory.write_text(lines(entity("Alice")))
    (config := tmp_path / "home/.cursor/mcp.json").parent.mkdir()
    config.write_text(
        json.dumps(
            {"mcpServers": {"memory": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}}}
        )
    )
    run("install", "cursor", input=answer)

    agreed = answer == "y\n"
    assert (list(read(config)["mcpServers"]), list(observations(scope))) == (
        ["memory"] * (not agreed) + ["gitmem"],
        ["Alice"] * agreed,
    )


GAPS = st.sampled_from(["", " ", "\n  ", " // a, b }\n", ' /* "c" */ '])


@given(st.lists(st.tuples(GAPS, GAPS, GAPS), max_size=3), GAPS, st.booleans(), st.integers(0, 3))
def test_a_json_text_keeps_its_meaning_and_comments_through_any_change(gaps, last, trailing, doomed):
    members = [f'{before}"k{n}":{inside}[{n}]{after}' for n, (before, inside, after) in enumerate(gaps)]
    text = "{" + ",".join(members) + "," * bool(trailing and members) + last + "}"
    document, expected = JsonDocument(text), {f"k{n}": [n] for n in range(len(gaps))} | {"new": {"a": "é"}}
    document.set(["new"], {"a": "é"})
    assert document.value == expected
    assert document.text.count("//") + document.text.count("/*") == text.count("//") + text.count("/*")

    del expected[key := list(expected)[doomed % len(expected)]]
    document.remove([key])
    assert document.value == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "x"',
        '#:schema ./schema.json\n# About x\n[profiles.x]\nmodel = "x"\n',
        'mcp_servers.a.command = "a"\nmodel = "x"\n',
        'mcp_servers = { a = { command = "a" } }\nmodel = "x"\n',
        '[mcp_servers]\na = { command = "a" }\n\n# About w\n[profiles.w]\nmodel = "x"\n',
        '[mcp_servers.a]\ncommand = "a"\n\n[profiles.w]\nratio = 0.5\n\n[mcp_servers.b]\ncommand = "b"\n',
        'notes = """\n[mcp_servers.gitmem]\n"""\n',
    ],
)
def test_no_layout_of_a_toml_file_lets_its_other_settings_or_comments_change(text):
    file, later = places("codex", None).servers, '\n# Added later\n[profiles.z]\nmodel = "z"\n'
    file.parent.mkdir(parents=True)
    file.write_text(text)
    run("install", "codex")
    installed = read(file)
    assert set(installed["mcp_servers"].pop("gitmem")) == {"command", "args", "env_vars", "startup_timeout_sec"}
    assert installed == {"mcp_servers": {}} | tomllib.loads(text)

    file.write_text(file.read_text() + later)
    run("uninstall", "codex")
    assert read(file) == tomllib.loads(f"{text}\n{later}")
    assert all(line in file.read_text() for line in (text + later).splitlines() if "#" in line)


def test_a_list_of_servers_that_holds_only_a_comment_stays(tmp_path):
    file = places("claude-code", None).servers
    file.write_text(text := '{\n  "mcpServers": {\n    // "old": {"command": "x"}\n  }\n}\n')
    for command in ("install", "uninstall"):
        run(command, "claude-code")
    assert file.read_text() == text


@pytest.mark.parametrize("way", ["after", "before", "joined", "variables"])
def test_the_hooks_and_the_import_go_where_the_present_entry_points(tmp_path, monkeypatch, way):
    monkeypatch.delenv("GITMEM_DIR")
    folder, file, old = str(tmp_path / "elsewhere"), places("claude-code", None).servers, tmp_path / "old.jsonl"
    old.write_text(json.dumps({"type": "entity"} | entity("Alice")))
    ours = {
        "after": {"args": ["mcp", "--dir", folder, "--scope", "work"]},
        "before": {"args": ["--dir", folder, "--scope", "work", "mcp"]},
        "joined": {"args": ["mcp", f"--dir={folder}", "--scope=work"]},
        "variables": {"args": ["mcp"], "env": {"GITMEM_DIR": folder, "GITMEM_SCOPE": "work"}},
    }[way]
    official = {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": str(old)}}
    file.write_text(json.dumps({"mcpServers": {"gitmem": {"command": "gitmem"} | ours, "memory": official}}))
    assert f'"work" in {folder}' in run("install", "claude-code", "--yes").stderr

    assert json.dumps(folder)[1:-1] in json.dumps(read(file)["mcpServers"]["gitmem"])
    assert f"hook start --dir {Path(folder).as_posix()} --scope work" in places("claude-code", None).hooks.read_text()
    assert "Alice" in run("show", "Alice", "--dir", folder, "--scope", "work").stdout


@pytest.mark.parametrize(
    "entry", [{"url": "https://example.com/mcp"}, {"command": "docker", "args": ["run", "gitmem"]}]
)
def test_an_entry_of_our_name_that_runs_something_else_is_not_replaced(entry):
    file = places("cursor", None).servers
    file.parent.mkdir(parents=True)
    file.write_text(text := json.dumps({"mcpServers": {"gitmem": entry}}))
    assert "Rename or remove" in run("install", "cursor", status=1).stderr
    assert file.read_text() == text


def test_a_hook_that_is_part_of_a_script_stays():
    file, script = places("cursor", None).hooks, ". ~/.env && gitmem hook start; ./other.sh"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"hooks": {"sessionStart": [{"command": script}]}}))
    run("install", "cursor")
    assert "stays" in run("uninstall", "cursor").stderr
    assert read(file)["hooks"] == {"sessionStart": [{"command": script}]}
