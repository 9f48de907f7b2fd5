"""A backup copies a live store piece by piece. However the pieces fit, restoring it removes nothing."""

import os
import shutil
import time

import pytest
from support import MOUNT, OPTIONS, assert_git_agrees, create, delete, git, observations, observe, run, run_json

from gitmem.memory import graph
from gitmem.memory.history.log import list_commits
from gitmem.model.entity import Node

ALL = {"Alice": ["Likes tea", "Lives in Lisbon", "Has a cat"], "Carol": ["Is new"]}


def copy(source, target, keeps_times=True):
    shutil.copytree(source, target, copy_function=shutil.copy2 if keeps_times else shutil.copy, dirs_exist_ok=True)


def write(scope):
    time.sleep(2 * (MOUNT == "exfat"))  # where times are too coarse to tell this write from the copy before it
    observe(scope, "Alice", "Has a cat")
    create(scope, "Carol", "Is new")


def ops(scope):
    return {logged.entry.message.op for logged in list_commits(scope)}


@pytest.mark.parametrize("keeps_times", [True, False])
@pytest.mark.parametrize("first_command", ["sync", "status"])
def test_a_folder_that_was_copied_before_the_repository_catches_up(pair, replica, tmp_path, keeps_times, first_command):
    one, two = pair
    copy(one.main.path, tmp_path / "backup/main", keeps_times)
    write(one.main)
    copy(one.store.repo.git_dir, tmp_path / "backup/.git", keeps_times)
    one.run("sync")
    tip, restored = one.main.tip, replica("backup")

    restored.run(first_command)
    restored.run("sync")
    two.run("sync")

    assert (observations(two.main), two.main.tip) == (ALL, tip)
    assert (restored.main.path / "person/Carol.md").exists()
    assert "lagged behind history" in restored.run("status").stdout
    assert_git_agrees(restored.main.path)


def test_a_folder_that_was_copied_after_the_repository_gives_what_it_adds(pair, replica, tmp_path):
    one, _ = pair
    create(one.main, "Bob")
    copy(one.store.repo.git_dir, tmp_path / "backup/.git")
    write(one.main)
    delete(one.main, "Bob")
    copy(one.main.path, tmp_path / "backup/main")
    restored = replica("backup")

    restored.run("status")

    assert observations(restored.main) == ALL | {"Bob": []}
    assert ("recover" in ops(restored.main), "edit" in ops(restored.main)) == (True, False)
    assert {one["entity"] for one in restored.json("conflicts")} == {"Alice", "Carol"}
    assert_git_agrees(restored.main.path)


@pytest.mark.parametrize("removes_the_rest", [True, False])
def test_a_folder_that_is_restored_over_the_live_one_catches_up(pair, tmp_path, removes_the_rest):
    one, _ = pair
    copy(one.main.path, tmp_path / "backup")
    write(one.main)
    one.run("status")
    tip = one.main.tip
    if removes_the_rest:
        shutil.rmtree(one.main.path)
    copy(tmp_path / "backup", one.main.path)

    one.run("status")

    assert (observations(one.main), one.main.tip) == (ALL, tip)
    assert_git_agrees(one.main.path)


def test_a_branch_that_was_copied_after_its_objects_steps_back_to_what_is_whole(pair, replica, tmp_path):
    one, _ = pair
    one.run("remote", "remove", "origin")
    copy(one.store.repo.git_dir / "objects", tmp_path / "objects")
    write(one.main)
    copy(one.store.root, tmp_path / "backup")
    shutil.rmtree(tmp_path / "backup/.git/objects")
    copy(tmp_path / "objects", tmp_path / "backup/.git/objects")
    restored = replica("backup")

    restored.run("doctor", "--fix")

    assert observations(restored.main) == ALL
    assert_git_agrees(restored.main.path)


def test_a_hand_edit_in_a_restored_store_counts_once_it_has_been_opened(pair, replica, tmp_path):
    one, _ = pair
    write(one.main)
    copy(one.store.root, tmp_path / "backup")
    restored = replica("backup")
    assert restored.json("status")[0]["notices"] == []

    (restored.main.path / "person/Carol.md").unlink()
    restored.run("status")

    assert list(observations(restored.main)) == ["Alice"]


def test_a_bundle_is_a_backup_that_clones_back(pair, replica, tmp_path):
    one, _ = pair
    write(one.main)
    one.run("checkpoint", "before")
    git(one.store.root, "bundle", "create", tmp_path / "memory.bundle", "--all")
    git(tmp_path, "clone", "--mirror", "memory.bundle", "memory.git")
    restored = replica("restored")

    restored.run("clone", tmp_path / "memory.git", "--all")

    assert (restored.main.tip, observations(restored.main)) == (one.main.tip, ALL)
    assert "Has a cat" in restored.run("show", "Alice", "--at", "before").stdout


@pytest.mark.parametrize(
    "touch", ["chmod", "hard links", "update-index --index-version 4", "update-index --split-index"]
)
@pytest.mark.parametrize("edits_first", [False, True])
def test_a_store_that_was_only_touched_keeps_its_hand_edits(scope, store, tmp_path, touch, edits_first):
    create(scope, "Alice", "Likes tea", "Lives in Lisbon")
    write(scope)

    def edit():
        alice = scope.path / "person/Alice.md"
        alice.write_text(alice.read_text().replace("- Has a cat\n", ""))
        (scope.path / "person/Carol.md").unlink()

    if edits_first:
        edit()
    if touch == "chmod":
        store.close()  # on Windows, nobody else may touch an open cache
        for path in store.root.rglob("*"):
            path.chmod(path.stat().st_mode & 0o700)
    elif touch == "hard links":
        if MOUNT == "exfat":
            pytest.skip("exFAT has no hard links")
        shutil.copytree(store.root, tmp_path / "snapshot", copy_function=os.link)
    else:
        git(scope.path, *touch.split())
    if not edits_first:
        edit()

    assert run_json("status", "--json")[0]["notices"] == []
    assert observations(scope) == {"Alice": ["Likes tea", "Lives in Lisbon"]}


@pytest.mark.parametrize("put_back", [shutil.move, copy])
def test_a_folder_that_is_put_back_from_the_bin_brings_its_entities_back(scope, tmp_path, put_back):
    create(scope, "Alice")
    create(scope, "Plan", "Is big", kind="project")
    shutil.move(scope.path / "project", tmp_path / "bin")
    run("status")
    assert list(observations(scope)) == ["Alice"]

    put_back(tmp_path / "bin", scope.path / "project")
    run("status")

    assert observations(scope) == {"Alice": [], "Plan": ["Is big"]}


def test_a_folder_that_the_first_release_left_behind_catches_up(scope, store):
    """On Python 3.11.2 it committed files without writing them to the folder or to git's index."""
    create(scope, "Alice", "Likes tea", "Lives in Lisbon")
    write(scope)
    tip = scope.tip
    git(scope.path, "rm", "person/Carol.md")
    shutil.rmtree(store.repo.state_folder / "folders")

    run("status")

    assert (observations(scope), scope.tip) == (ALL, tip)
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("entities", [0, 800])
def test_a_torn_copy_that_is_restored_over_the_store_itself_removes_nothing(pair, tmp_path, entities):
    """Its files keep their inodes, as after a chmod. With many entities, git's index was behind in the copy."""
    if entities and MOUNT == "exfat":
        pytest.skip("a known limit, in docs/sync.md: exFAT records no time at which a file was overwritten")
    one, _ = pair
    graph.create_entities(one.main, OPTIONS, [Node(f"Thing {n}", "thing", []) for n in range(entities)])
    one.store.close()
    copy(one.main.path, tmp_path / "backup/main")
    with one.store.in_use():
        write(one.main)
        copy(one.store.repo.git_dir, tmp_path / "backup/.git")
    one.store.close()
    tip = one.main.tip
    (one.main.path / "person/Carol.md").unlink()
    copy(tmp_path / "backup", one.store.root)

    one.run("status")

    assert (one.main.tip, (one.main.path / "person/Carol.md").exists()) == (tip, True)
