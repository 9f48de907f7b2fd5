"""The conflict copies that file sync programs leave are reported, and stop nothing."""

import pytest
from support import all_objects, assert_git_agrees, branches, create, git, observations, observe, run, run_json

SUFFIXES = [
    " (laptop's conflicted copy 2026-12-25)",
    " (conflicted copy 2026-12-25 101500)",
    ".sync-conflict-20261225-101500-ABCDEFG",
    "_conflict-20261225-101500",
]


def copy_branch(one, suffix):
    """The copy has a commit that the branch lacks."""
    before = one.main.tip
    (one.store.repo.git_dir / f"refs/heads/gitmem/main{suffix}").write_text(observe(one.main, "Alice", "Lost") + "\n")
    one.run("status")
    git(one.main.path, "reset", "--hard", before)
    create(one.main, "Bob")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_copy_of_a_branch_is_named_and_never_pushed_and_doctor_takes_in_its_commits(pair, hub, suffix):
    one, _ = pair
    copy_branch(one, suffix)

    assert f"main{suffix} is ignored" in one.run("status").stderr
    assert [scope["name"] for scope in one.json("scope", "list")] == ["main"]
    one.run("sync")
    assert list(branches(hub)) == ["gitmem/main"]
    assert f"main{suffix}" in one.run("doctor", status=1).output

    one.run("doctor", "--fix")
    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Lost"], "Bob": []}
    assert one.run("status").stderr == ""
    assert_git_agrees(one.main.path)


def test_a_copy_of_a_branch_keeps_nothing_alive_through_a_purge(pair):
    one, _ = pair
    copy_branch(one, SUFFIXES[2])

    one.run("purge", "--text", "Lives in Lisbon", "--yes")

    assert "Lisbon" not in all_objects(one.store.root)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_copy_of_a_note_is_named_and_not_recalled(scope, suffix):
    tip = create(scope, "Alice", "Likes tea")
    copy = scope.path / f"person/Alice{suffix}.md"
    copy.write_text((scope.path / "person/Alice.md").read_text() + "- Likes green tea\n")

    assert copy.name in run("status").stdout
    assert [found["fact"] for found in run_json("recall", "tea", "--json")["memories"]] == ["Likes tea"]
    assert (scope.tip, copy.exists()) == (tip, True)
