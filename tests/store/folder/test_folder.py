"""The scope's folder, as people and stock git use it."""

import os
import shutil
import stat

import pytest
from support import MOUNT, OPTIONS, assert_git_agrees, create, delete, git, lose_cache, observations, observe, symlink

from gitmem.errors import BadInput, Refused
from gitmem.memory.history.log import list_commits
from gitmem.memory.notes.edit import rename_entity
from gitmem.store.store import Store


@pytest.fixture
def alice(scope):
    create(scope, "Alice", "Likes tea", "Lives in Lisbon")
    return scope.path / "person/Alice.md"


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def empty(file):
    file.write_bytes(b"")
    os.utime(file, (0, 0))


def ops(scope):
    return [logged.entry.message.op for logged in list_commits(scope)]


def commit_files(scope, files):
    for path, text in files.items():
        (scope.path / path).parent.mkdir(parents=True, exist_ok=True)
        (scope.path / path).write_text(text)
    git(scope.path, "add", "-A")
    git(scope.path, "commit", "-m", "By hand")


def test_a_hand_edit_is_committed_before_a_write_to_its_file(scope, alice):
    edit(alice, "Lisbon", "Porto")
    observe(scope, "Alice", "Has a cat")

    assert observations(scope) == {"Alice": ["Likes tea", "Lives in Porto", "Has a cat"]}
    assert ops(scope)[:2] == ["add_observations", "edit"]
    assert_git_agrees(scope.path)


def test_a_new_file_is_not_overwritten_by_an_entity_of_its_name(scope, alice):
    alice.with_name("Bob.md").write_text("My own notes.\n")

    assert create(scope, "Bob", "From the agent") is None
    assert alice.with_name("Bob.md").read_text() == "My own notes.\n"
    assert_git_agrees(scope.path)


def test_a_moved_file_is_the_same_entity(scope, alice):
    alice.rename(scope.path / "Alice.md")
    observe(scope, "Alice", "Has a cat")

    assert (scope.path / "Alice.md").read_text().endswith("- Lives in Lisbon\n- Has a cat\n")
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("lose", [empty, lambda file: shutil.rmtree(file.parent.parent)])
def test_an_emptied_file_or_a_vanished_folder_is_not_an_edit(scope, alice, lose):
    lose(alice)
    observe(scope, "Alice", "Has a cat")

    assert observations(scope) == {"Alice": ["Likes tea", "Lives in Lisbon", "Has a cat"]}
    assert_git_agrees(scope.path)


def test_a_file_that_cannot_be_read_is_left_alone(scope, alice):
    alice.write_bytes(b"caf\xe9 notes")

    with pytest.raises(BadInput, match="Save it as UTF-8"):
        observe(scope, "Alice", "Has a cat")
    assert alice.read_bytes() == b"caf\xe9 notes"


@pytest.mark.parametrize("linked", ["person", "person/Alice.md"])
def test_a_link_is_never_followed(scope, alice, tmp_path, linked):
    (scope.path / linked).rename(tmp_path / "outside")
    symlink(scope.path / linked, tmp_path / "outside")
    before = alice.read_bytes()

    with pytest.raises(Refused, match="link"):
        observe(scope, "Alice", "Has a cat")
    assert alice.read_bytes() == before


def test_commits_reverts_and_resets_made_with_stock_git_are_followed(scope, alice):
    commit_files(scope, {"Bob.md": "## Observations\n* Plays chess\n", "photo.png": "x", ".trash/Old.md": "x"})
    assert observations(scope)["Bob"] == ["Plays chess"]
    assert list_commits(scope)[0].entities == ["Bob"]

    observe(scope, "Bob", "Plays go")
    git(scope.path, "revert", "--no-edit", "HEAD")
    assert observations(scope)["Bob"] == ["Plays chess"]

    git(scope.path, "reset", "--hard", "HEAD~3")
    observe(scope, "Alice", "Has a cat")
    assert list(observations(scope)) == ["Alice"]
    assert ops(scope) == ["add_observations", "create_entities", "init"]
    assert_git_agrees(scope.path)


def test_an_edit_that_undoes_a_stock_git_commit_is_still_an_edit(scope, alice):
    edit(alice, "Lisbon", "Porto")
    git(scope.path, "commit", "-am", "Moved")
    edit(alice, "Porto", "Lisbon")
    observe(scope, "Alice", "Has a cat")

    assert observations(scope) == {"Alice": ["Likes tea", "Lives in Lisbon", "Has a cat"]}


def test_an_edit_made_on_an_outdated_file_merges_with_the_tip(scope, store, alice):
    first = scope.tip
    second = observe(scope, "Alice", "Has a cat")
    git(scope.path, "reset", "--hard", first)
    observe(scope, "Alice", "Likes tea")
    git(store.root, "update-ref", "refs/heads/gitmem/main", second)  # the branch moves, the folder does not
    edit(alice, "Lisbon", "Porto")
    observe(scope, "Alice", "Has a dog")

    assert sorted(observations(scope)["Alice"]) == ["Has a cat", "Has a dog", "Likes tea", "Lives in Porto"]
    assert_git_agrees(scope.path)


def test_what_a_person_has_staged_stays_staged(scope, alice):
    (scope.path / "photo.png").write_text("x")
    git(scope.path, "add", "photo.png")
    observe(scope, "Alice", "Has a cat")

    assert git(scope.path, "status", "--porcelain") == "A  photo.png\n"


@pytest.mark.parametrize("spoil", [["update-index", "--index-version", "4"], ["update-index", "--split-index"], None])
def test_an_index_that_cannot_be_spliced_is_rebuilt(scope, store, alice, spoil):
    if spoil:
        git(scope.path, *spoil)
    else:
        (store.root / ".git/worktrees/main/index").write_text("rubbish")
    create(scope, "Bob")

    assert_git_agrees(scope.path)


def test_files_with_one_name_stay_distinct(scope, store, alice):
    commit_files(scope, {"a/Alice.md": "## Observations\n- first\n", "z/Alice.md": "## Observations\n- last\n"})
    assert list(observations(scope)) == ["Alice", "person/Alice", "z/Alice"]

    observe(scope, "z/Alice", "more")
    delete(scope, "Alice")

    expected = {"person/Alice": ["Likes tea", "Lives in Lisbon"], "z/Alice": ["last", "more"]}
    assert observations(scope) == expected
    lose_cache(store)
    with Store(store.root) as fresh:
        assert observations(fresh.scope()) == expected


def test_writes_are_refused_while_stock_git_is_busy_in_the_folder(scope, alice):
    git(scope.path, "switch", "-c", "side")
    commit_files(scope, {"Side.md": "x"})
    with pytest.raises(Refused, match="git switch gitmem/main"):
        observe(scope, "Alice", "x")

    git(scope.path, "switch", "gitmem/main")
    git(scope.path, "merge", "--no-ff", "--no-commit", "side")
    with pytest.raises(Refused, match="middle of a merge"):
        observe(scope, "Alice", "x")

    git(scope.path, "commit", "--no-edit")
    assert observe(scope, "Side", "x")
    assert_git_agrees(scope.path)


@pytest.mark.skipif(os.name == "nt" or MOUNT == "exfat", reason="Windows and exFAT have no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_file_keeps_its_mode_through_writes_and_renames(scope, alice, mode):
    alice.chmod(mode)
    observe(scope, "Alice", "Has a cat")
    assert stat.S_IMODE(alice.stat().st_mode) == mode

    rename_entity(scope, OPTIONS, "Alice", "Alicia")
    assert stat.S_IMODE(alice.with_stem("Alicia").stat().st_mode) == mode
