"""The commands that edit, rename, delete and relate entities, and those that take several facts."""

import re
import shlex
import sys
from datetime import date
from pathlib import Path

import pytest
from recalling import remember
from support import OPTIONS, assert_git_agrees, create, observations, relations, run, run_json

import gitmem
from gitmem.cli.main import cli
from gitmem.memory.notes.edit import set_note


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes the editor a program that runs this code, with the file as `file` and its text as `text`."""

    def install(code):
        start = "import pathlib, subprocess, sys\nfile = pathlib.Path(sys.argv[1])\ntext = file.read_text('utf-8')\n"
        (tmp_path / "editor.py").write_text(start + code, encoding="utf-8")
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, str(tmp_path / "editor.py")]))
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    return install


@pytest.mark.parametrize("name", ["Alice", 'a "b" $(c) `d`/é'])
def test_an_edit_is_merged_with_what_an_agent_wrote_meanwhile(scope, editor, name, tmp_path):
    create(scope, name, "Likes tea")
    editor(
        f"subprocess.run([sys.executable, '-m', 'gitmem', 'remember', 'Plays chess', '--entity', {name!r}])\n"
        "file.write_text(text.replace('tea', 'coffee'), 'utf-16', newline='\\r\\n')"
    )

    assert "+ Likes coffee" in run("edit", name).stdout

    assert sorted(observations(scope)[name]) == ["Likes coffee", "Plays chess"]
    assert list(tmp_path.glob("gitmem-*")) == []
    assert_git_agrees(scope.path)
    run("undo")
    assert sorted(observations(scope)[name]) == ["Likes tea", "Plays chess"]


@pytest.mark.parametrize(
    "code",
    [
        "file.write_bytes(text.encode() + b'- Mine, caf\\xe9')",
        "file.write_text(text + '- Mine'); sys.exit(1)",
        "file.write_text(text + '- Mine: ghp_' + 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6')",
    ],
    ids=["not UTF-8", "the editor fails", "a credential"],
)
def test_an_edit_that_cannot_be_committed_is_kept(scope, editor, code):
    tip = create(scope, "Alice", "Likes tea")
    editor(code)

    kept = re.search("kept in (.*)", run("edit", "Alice", status=1).stderr)[1]

    assert (b"Mine" in Path(kept).read_bytes(), scope.tip) == (True, tip)


@pytest.mark.parametrize(("code", "status"), [("", 0), ("file.write_text('')", 1)])
def test_an_unchanged_or_emptied_file_changes_nothing(scope, editor, code, status):
    tip = create(scope, "Alice", "Likes tea")
    editor(code)

    assert "othing" in run("edit", "Alice", status=status).output
    assert scope.tip == tip


def test_entities_are_related_renamed_merged_and_deleted(scope):
    for name in ("Alice", "Acme", "ACME Inc"):
        create(scope, name, f"Is {name}")
    set_note(scope, OPTIONS, "Plan", "Ask [[Acme]].")

    run("relate", "Alice", "works_at", "Acme")
    assert "Merged" in run("rename", "Acme", "ACME Inc").stdout
    assert (relations(scope), observations(scope)["ACME Inc"]) == ([("Alice", "ACME Inc")], ["Is ACME Inc", "Is Acme"])
    assert "no relation" in run("unrelate", "Alice", "works_at", "Acme", status=1).stderr
    run("unrelate", "Alice", "works_at", "ACME Inc")
    assert '"Plan"' in run("delete", "ACME Inc").stderr
    assert (relations(scope), sorted(observations(scope))) == ([], ["Alice", "Plan"])
    for arguments in (["delete", "Alicia"], ["rename", "Alicia", "Al"], ["relate", "Alicia", "knows", "Plan"]):
        assert 'Did you mean "Alice"' in run(*arguments, status=1).stderr


def test_several_ids_make_one_commit_or_none(scope):
    keys = remember(scope, "Likes tea", "Plays chess", entity="Alice", tier="tentative")
    remember(scope, "Likes coffee", entity="Bob")
    tip = scope.tip

    run("confirm", *keys, "ffff", status=1)
    assert scope.tip == tip
    assert run("confirm", *keys).stdout.count("is now confirmed") == 2
    run("correct", keys[0], "Likes green tea")
    listed = run_json("list", "--entity", "Alice", "--json")["memories"]
    assert [one["fact"] for one in listed] == ["Likes green tea", "Plays chess"]
    run("retract", *(one["id"] for one in listed))
    run("undo")
    assert observations(scope)["Alice"] == ["Likes green tea", "Plays chess"]


def test_python_looks_after_facts_too(store):
    with gitmem.Store(store.root) as opened:
        scope = opened.scope()
        away = scope.remember("On vacation", entity="Ana", until=date(2020, 1, 1))
        other = scope.remember("Likes tea", entity="Bob", tier="tentative")

        assert [fact.stale for fact in scope.recall("Ana vacation")] == ["it held until 2020-01-01"]
        assert scope.facts(stale=True) == scope.facts(entity="Ana") == [away]
        assert [(fact.tier, fact.until) for fact in scope.confirm(away.id, other.id)] == [("confirmed", None)] * 2
        scope.retract(away.id, scope.correct(other.id, "Likes coffee").id)
        assert sorted(fact.text for fact in scope.facts(retracted=True)) == ["Likes coffee", "On vacation"]


def test_help_lists_each_command_once_with_the_everyday_ones_first():
    listed = re.findall(r"(?m)^  (\w+)  ", run("--help").stdout)

    assert (listed[:2], sorted(listed)) == (["remember", "recall"], sorted(cli.commands))
