import json
import os
import subprocess
import sys

import pytest
from reference import contexts
from support import (
    GITMEM,
    assert_git_agrees,
    create,
    delete,
    entity,
    lines,
    observations,
    observe,
    relate,
    relation,
    run,
    run_json,
    without_id,
)

from gitmem.cli.main import cli


@pytest.fixture
def story(scope):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob", "Plays chess")
    relate(scope, "Alice", "Bob")
    delete(scope, "Bob")


def test_read_search_show_and_path(scope, story):
    assert (
        run_json("read") == run_json("search", "TEA") == {"entities": [entity("Alice", "Likes tea")], "relations": []}
    )
    assert without_id(run("show", "Alice").stdout) == "Alice\n---\ntype: person\n---\n## Observations\n- Likes tea\n"
    assert run("path").stdout == f"{scope.path}\n"
    assert 'Did you mean "Alice"?' in run("show", "alice", status=1).stderr
    assert "gitmem restore" in run("show", "Bob", status=1).stderr


def test_reading_creates_nothing(store):
    assert run_json("read") == {"entities": [], "relations": []}
    assert run_json("log", "--json") == []
    assert run("diff").stdout == "No memory changed.\n"
    assert "no scope" in run("read", "--scope", "work", status=1).stderr
    assert not store.root.exists()


def test_log(scope, story):
    newest, *_ = log = run_json("log", "--json")

    assert [entry["subject"] for entry in log] == [
        *("Delete Bob", "Add 1 relation from Alice", "Create Bob", "Create Alice", "Create scope main")
    ]
    assert list(newest) == ["commit", "time", "author", "subject", "op", "client", "run", "entities"]
    assert (newest["commit"], newest["op"], newest["entities"]) == (scope.tip, "delete_entities", ["Alice", "Bob"])
    assert [entry["subject"] for entry in run_json("log", "Bob", "--json")] == ["Delete Bob", "Create Bob"]
    assert len(run("log", "-n", "2").stdout.splitlines()) == 2


def test_diff(story):
    assert run("diff").stdout == "changed Alice (person)\n  - knows [[Bob]]\ndeleted Bob (person)\n  - Plays chess\n"
    assert run("diff", "HEAD~1").stdout == "changed Alice (person)\n  + knows [[Bob]]\n"
    assert run("diff", "HEAD~3", "HEAD").stdout == "No memory changed.\n"
    alice, bob = run_json("diff", "HEAD", "HEAD^", "--json")["changes"]
    assert alice["relations"] == {"added": [relation("Alice", "Bob")], "removed": []}
    assert (bob["status"], bob["observations"]["added"]) == ("created", ["Plays chess"])


@pytest.mark.parametrize("undo", [["revert", "HEAD"], ["restore", "Bob"], ["restore", "--all", "--from", "HEAD~1"]])
def test_a_dry_run_shows_what_the_real_one_does(scope, story, undo):
    tip = scope.tip
    preview = run(*undo, "--dry-run").stdout
    assert scope.tip == tip

    assert run(*undo).stdout.splitlines()[1:] == preview.splitlines()[1:] != []
    assert "Bob" in observations(scope)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["restore", "Bob", "--all"], 2, "NAME or --all"),
        (["restore", "--all"], 2, "--from"),
        (["log", "-n", "x"], 2, "-n"),
        (["revert", "abcdef12"], 1, "no commit"),
        (["restore", "Nobody"], 1, "not found"),
        (["restore", "Bob", "--from", "HEAD"], 1, "no entity"),
        (["log", "--scope", "a/b"], 1, "cannot be a scope's name"),
        (["log", "--scope", "work"], 1, 'The scopes are: "main"'),
        (["import", "~absent.jsonl"], 1, "Cannot read"),
        (["config", "get", "colour"], 1, "The settings are"),
        (["config", "set", "lock.timeout", "soon"], 1, "number of seconds"),
        *(([command, "\udcff"], 1, "Error") for command in ("show", "log", "search", "restore", "revert")),
    ],
)
def test_failures_exit_1_and_wrong_usage_2(story, arguments, status, message):
    assert message in run(*arguments, status=status).stderr


def test_the_store_and_scope_come_from_flags_then_the_environment(store, tmp_path):
    create(store.scope("one"), "One")
    create(store.scope("two"), "Two")
    environment = {"GITMEM_SCOPE": "one", "GITMEM_DIR": str(tmp_path / "elsewhere")}

    assert "One" in run("read", "--dir", store.root, env=environment).stdout
    assert "Two" in run("--dir", store.root, "--scope", "two", "read", env=environment).stdout


def test_settings(scope):
    run("config", "set", "user.name", "Laptop <x>")
    create(scope, "Alice")

    assert run("config", "get", "user.name").stdout == "Laptop <x>\n"
    assert "lock.timeout=30\n" in run("config", "list").stdout
    assert run_json("log", "--json")[0]["author"] == "Laptop x"
    assert_git_agrees(scope.path)


def test_import_merges_once_and_export_gives_it_back(scope, tmp_path):
    create(scope, "Alice", "Known before")
    records = [entity("Alice", "New"), entity("con", " odd\r\n", kind=""), relation("Ghost", "Nowhere")]
    (tmp_path / "memory").write_text(lines(*records))

    assert "1 entity, 2 observations and 1 relation" in run("import", "memory").stdout
    tip = scope.tip
    assert "Nothing new" in run("import", "memory").stdout
    assert scope.tip == tip
    records[0] = entity("Alice", "Known before", "New")
    assert list(map(json.loads, run("export").stdout.splitlines())) == list(
        map(json.loads, lines(*records).split("\n"))
    )
    assert run_json("export", "--format", "json") == {"entities": records[:2], "relations": records[2:]}

    create(scope, "Ghost")
    assert run_json("read")["relations"] == records[2:]
    assert not (scope.path / "_missing").exists()
    assert_git_agrees(scope.path)


def test_a_damaged_file_is_imported_in_part_or_with_strict_not_at_all(scope):
    damaged = lines(entity("Alice")) + '\n{"type": "ent\n' + lines(entity("Bob"))

    assert "line 2" in run("import", "-", "--strict", input=damaged, status=1).stderr
    assert "no entity, relation or fact" in run("import", "-", input="just text", status=1).stderr
    assert scope.tip is None
    assert "line 2" in run("import", "-", input=damaged).stderr
    assert list(observations(scope)) == ["Alice", "Bob"]


@pytest.mark.parametrize("command", [["log"], ["diff", "HEAD~2", "HEAD"], ["read"], ["export"], ["show", "a\x1b[2J"]])
def test_stored_text_cannot_drive_the_terminal(scope, command):
    create(scope, "a\x1b[2J", kind="\x1b]0;title\x07")
    observe(scope, "a\x1b[2J", "\x9b2J\r\u202e")
    output = run(*command, color=True).stdout

    assert not any(sequence in output for sequence in ("\x1b[2J", "\x1b]", "\x9b", "\r", "\u202e"))
    assert "[2J" in output


def test_every_command_has_an_example_and_takes_dir_and_scope():
    for context in contexts(cli):
        assert "Example" in context.get_help()
        if not hasattr(context.command, "commands"):
            assert {"--dir", "--scope"} <= {name for option in context.command.params for name in option.opts}


def test_the_real_command_is_plain_when_piped_and_never_loads_mcp(story):
    done = subprocess.run([sys.executable, "-X", "importtime", *GITMEM[1:], "log"], capture_output=True, text=True)

    assert "Delete Bob" in done.stdout
    assert "\x1b" not in done.stdout
    assert "mcp" not in done.stderr
    assert subprocess.check_output([*GITMEM, "--version"], text=True).startswith("gitmem 0.")


def test_any_script_works_in_an_ascii_locale(scope, tmp_path):
    (tmp_path / "memory").write_text(lines(entity("Zoë 記憶")), encoding="utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([*GITMEM, "import", "memory"], env=environment, check=True)

    assert "Zoë 記憶" in subprocess.check_output([*GITMEM, "show", "Zoë 記憶"], env=environment).decode()
    assert_git_agrees(scope.path)
