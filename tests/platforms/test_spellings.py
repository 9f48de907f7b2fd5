"""Folders that ignore case, or list names decomposed. Most of this holds on every file system."""

import os
import unicodedata

import pytest
from stock_git import UNDER_WINE
from support import create, git, observations, observe, run, run_json

from gitmem.store.store import Store


@pytest.fixture
def case_blind(tmp_path):
    if not (tmp_path / "HOME").exists():
        pytest.skip("this file system tells cases apart; `make test-folders` and `make test-windows` run it")


def files(scope):
    return git(scope.path, "ls-tree", "-r", "--name-only", "HEAD", "--", "*", "person", "project", "café").split()


def rename(old, new):
    old.rename(aside := old.with_name("aside"))  # some drivers do nothing for a change of case alone
    aside.rename(new)


def add_line(file, line):
    file.write_bytes(file.read_bytes() + f"{line}\n".encode())


@pytest.mark.parametrize("seen", [[""], ["Project"], ["Project/Apollo.md"], ["project", "Project"]])
def test_a_folder_that_changes_its_case_copies_and_deletes_nothing(scope, case_blind, seen):
    create(scope, "Apollo", "Flies", kind="project")
    tip = create(scope, "Gemini", "Orbits", kind="project")
    rename(scope.path / "project", scope.path / "Project")
    scope.commit_edits(seen)
    assert scope.tip == tip

    add_line(scope.path / "Project/Apollo.md", "- Lands")
    (scope.path / "Project/Mercury.md").write_text("## Observations\n- Came first\n")
    scope.commit_edits(seen)
    scope.commit_edits()
    observe(scope, "Gemini", "Docks")

    assert observations(scope) == {
        "Apollo": ["Flies", "Lands"],
        "Gemini": ["Orbits", "Docks"],
        "Mercury": ["Came first"],
    }
    assert files(scope) == ["project/Apollo.md", "project/Gemini.md", "project/Mercury.md"]
    assert "Docks" in (scope.path / "project/Gemini.md").read_text()
    assert run_json("status", "--json")[0]["problems"] == []
    assert UNDER_WINE or git(scope.path, "status", "--porcelain") == ""  # beneath wine, git sees cases


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_changes_its_case_renames_its_entity(scope, edited):
    create(scope, "bob", "Bakes")
    rename(scope.path / "person/bob.md", file := scope.path / "person/Bob.md")
    if edited:
        add_line(file, "- Sings")
    scope.commit_edits()

    assert observations(scope) == {"Bob": ["Bakes", "Sings"][: 1 + edited]}
    assert files(scope) == ["person/Bob.md"]
    assert os.listdir(file.parent) == ["Bob.md"]
    assert scope.commit_edits().commit is None
    assert scope.folder.baselines().behind == {}

    run("undo")
    assert observations(scope) == {"bob": ["Bakes"]}
    assert os.listdir(file.parent) == ["bob.md"]


def test_a_change_of_case_arrives_by_sync(pair):
    one, two = pair
    one.run("rename", "Alice", "ALICE")
    add_line(two.main.path / "person/Alice.md", "- Sings")
    for side in (one, two, one):
        side.run("sync")

    for side in (one, two):
        assert observations(side.main) == {"ALICE": ["Likes tea", "Lives in Lisbon", "Sings"]}
        assert os.listdir(side.main.path / "person") == ["ALICE.md"]


def commit_with_git(scope, path, text):
    """Add a file to the branch, as another system's git might have, and leave the folder alone."""
    blob = git(scope.path, "hash-object", "-w", "--stdin", input=text).strip()
    stream = (
        f"commit refs/heads/gitmem/main\ncommitter T <t> 1 +0000\ndata 3\nAdd\nfrom {scope.tip}\nM 644 {blob} {path}\n"
    )
    git(scope.path, "-c", "core.ignorecase=false", "fast-import", input=stream)


def test_two_files_that_differ_only_in_case_are_never_mixed_up(scope, case_blind):
    create(scope, "bob", "Bakes")
    commit_with_git(scope, "person/Bob.md", "## Observations\n- Builds\n")
    observe(scope, "bob", "Sings")
    scope.commit_edits()
    observe(scope, "Bob", "Paints")

    assert observations(scope) == {"Bob": ["Builds", "Paints"], "bob": ["Bakes", "Sings"]}
    assert "person/Bob.md lags behind history" in run("status").stdout
    run("rename", "Bob", "Robert")
    assert sorted(os.listdir(scope.path / "person")) == ["Robert.md", "bob.md"]
    assert scope.commit_edits().commit is None


@pytest.mark.parametrize("command", [("rename", "Bob", "Robert"), ("delete", "Bob")])
def test_a_twin_with_the_same_bytes_does_not_take_the_others_file_along(scope, command):
    create(scope, "bob", "Bakes")
    commit_with_git(scope, "person/Bob.md", (scope.path / "person/bob.md").read_text())
    run("status")
    run(*command)
    scope.commit_edits()

    assert observations(scope)["bob"] == ["Bakes"]
    assert "bob.md" in os.listdir(scope.path / "person")


def test_accented_names_stay_composed_however_the_folder_lists_them(scope):
    tip = create(scope, "Zoë", "Sails", kind="café")
    assert scope.commit_edits().commit is None
    (listed,) = scope.path.glob("*/*.md")
    scope.commit_edits([listed.relative_to(scope.path).as_posix()])
    assert scope.tip == tip

    add_line(listed, "- Rows")
    (scope.path / "café/Renée.md").write_text("## Observations\n- Reads\n")
    scope.commit_edits()

    assert observations(scope) == {"Zoë": ["Sails", "Rows"], "Renée": ["Reads"]}
    assert files(scope) == ["café/Renée.md", "café/Zoë.md"]
    assert scope.commit_edits().commit is None


def test_an_accented_scope_is_one_scope(store, hub):
    run("remember", "Open late", "--scope", "café")
    run("remember", "Has cake", "--scope", unicodedata.normalize("NFD", "café"))
    run("checkpoint", "été", "--scope", "café")
    run("remote", "add", "origin", hub, "--all")
    run("sync")

    assert store.scopes() == ["café"]
    assert len(observations(store.scope("café"))) == 2
    assert "été" in run("checkpoint", "--scope", "café").stdout
    run("purge", "--text", "cake", "--all", "--yes")
    run("doctor")
    assert "Open late" in run("list", "--scope", "café").stdout


def test_paths_of_over_260_characters_work(tmp_path):
    name, kind = "N" * 120, "t" * 60
    with Store(tmp_path / "store") as store:
        scope = store.scope("s" * 100)
        create(scope, name, "Long", kind=kind)
        if (file := scope.path / kind / f"{name}.md").exists():  # unless the system has that limit
            add_line(file, "- Longer")
        else:
            observe(scope, name, "Longer")
        scope.commit_edits()

        assert len(str(file)) > 260
        assert observations(scope) == {name: ["Long", "Longer"]}


def test_a_path_that_the_system_refuses_holds_up_nothing_and_is_no_deletion(scope):
    create(scope, "Alice")
    commit_with_git(scope, f"person/{'N' * 300}.md", "## Observations\n- Long\n")
    observe(scope, "Alice", "Sings")
    scope.commit_edits()

    assert observations(scope) == {"Alice": ["Sings"], "N" * 300: ["Long"]}
    assert "Sings" in (scope.path / "person/Alice.md").read_text()
    assert "too long" in run("status").stdout
