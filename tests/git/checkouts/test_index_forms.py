"""Stock git may keep its index in several forms, and each is read as git reads it."""

import pytest
from support import assert_git_agrees, create, git, observe, run, write_files

from gitmem.git.checkouts.checkout import tracked_paths

FORMS = {
    "plain": [],
    "compressed": ["update-index --index-version 4"],
    "split": ["config splitIndex.maxPercentChange 100", "update-index --split-index"],
    "split and compressed": [
        "config splitIndex.maxPercentChange 100",
        "update-index --index-version 4",
        "update-index --split-index",
    ],
    "with caches": ["config index.threads 2", "update-index --force-untracked-cache", "status"],
    "sparse": ["sparse-checkout set --sparse-index near"],
}
BAD = b"\xff\xfe\xfd"


def reform(folder, form):
    for command in FORMS[form]:
        git(folder, *command.split())


@pytest.fixture
def clone(tmp_path):
    folder = write_files(tmp_path / "clone", {f"near/{'n' * 150}{n:03}.md": "A note" for n in range(300)})
    git(write_files(folder, {"far/deep/old.md": BAD}), "init")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Start")
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_what_is_staged_is_checked_and_nothing_else(clone, form):
    reform(clone, form)
    notes = sorted(clone.glob("near/*.md"))
    for note in notes[:140]:
        note.unlink()
    notes[200].write_bytes(BAD)
    write_files(clone, {"near/new.md": BAD, "near/fine.md": "Fine"})
    git(clone, "add", "near")
    git(write_files(clone, {"near/later.md": BAD}), "add", "--intent-to-add", "near/later.md")

    said = run("check", clone, "--staged", status=1).stderr

    assert ("200.md" in said, "near/new.md" in said, "2 problems in 3 files" in said) == (True, True, True)
    assert tracked_paths(clone) == git(clone, "ls-files").split()


@pytest.mark.parametrize("damage", [b"", b"DIRC", b"DIRC\0\0\0\x09" + bytes(40), b"DIRC\0\0\0\2\0\0\1\0", "shared"])
def test_an_index_that_cannot_be_read_is_an_error_and_the_files_can_still_be_checked(clone, damage):
    if damage == "shared":
        reform(clone, "split")
        next(clone.glob(".git/sharedindex.*")).unlink()
    else:
        (clone / ".git/index").write_bytes(damage)

    assert "Leave out --staged" in run("check", clone, "--staged", status=1).stderr
    assert "old.md" in run("check", clone, status=1).stderr


def test_a_repository_in_another_format_is_an_error(tmp_path):
    git(folder := write_files(tmp_path / "other", {"a.md": "A note"}), "init", "--object-format=sha256")
    git(folder, "add", "--all")

    assert "Leave out --staged" in run("check", folder, "--staged", status=1).stderr


@pytest.mark.parametrize("form", ["compressed", "split", "split and compressed"])
def test_a_write_keeps_what_is_staged_and_a_purge_leaves_no_shared_index(store, scope, form):
    create(scope, "Alice")
    create(scope, "Vexmoor")
    reform(scope.path, form)
    git(write_files(scope.path, {"raw.txt": "Staged"}), "add", "raw.txt")

    observe(scope, "Alice", "Likes tea")

    assert git(scope.path, "status", "--porcelain") == "A  raw.txt\n"
    git(scope.path, "commit", "-m", "Add")
    run("purge", "--text", "Vexmoor", "--yes")
    assert_git_agrees(scope.path)
