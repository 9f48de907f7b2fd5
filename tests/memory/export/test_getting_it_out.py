"""A scope as a page, and all scopes as a bundle."""

import subprocess
import sys

import pytest
from recalling import remember
from support import OPTIONS, assert_git_agrees, create, git, observations, relate, run, write_files

from gitmem.memory.notes.edit import set_note


def test_a_page_has_the_trusted_memory_and_counts_the_rest(scope):
    create(scope, "Mailer", "The port is 25", kind="service")
    remember(scope, "The port is 587", entity="Mailer")
    remember(scope, "We ship on Fridays\nbefore noon")
    remember(scope, "May be slow", tier="tentative")
    remember(scope, "Is down", until="2020-01-01")
    run("retract", *remember(scope, "Is written in Perl", entity="Mailer"))
    set_note(scope, OPTIONS, "Rules", "<!-- core memory -->\n# Always\nTest.\n```sh\n# not a heading")
    relate(scope, "Mailer", "Rules", "obeys")

    result = run("export", "--format", "markdown")

    assert result.stdout.split("\n\n", 2)[2] == (
        "## Rules\n\n### Always\nTest.\n```sh\n# not a heading\n```\n\n"
        "## Facts\n\n- We ship on Fridays\n  before noon\n\n"
        "## Mailer (service)\n\n"
        '- The port is 25 (may be out of date: a newer fact rivals it: 683054f95bc7 "The port is 587")\n'
        "- The port is 587\n- obeys Rules\n\n<!-- end of gitmem export -->\n"
    )
    assert result.stderr == "Left out: 1 tentative fact, 1 retracted fact, 1 stale fact.\n"


def test_a_full_export_says_that_it_covers_one_scope(store):
    for name in ("main", "work"):
        create(store.scope(name), "Alice")

    assert 'without "work". `gitmem backup' in run("export", "--full").stderr


@pytest.fixture
def filled(store):
    for name in ("main", "work", "old"):
        create(store.scope(name), "Alice", f"Is in {name}")
    run("checkpoint", "mark", "--scope", "work")
    run("scope", "delete", "old")
    write_files(store.root / "main", {"By hand.md": "Not yet committed."})
    return store


@pytest.mark.parametrize("has_git", [True, False])
def test_a_backup_brings_back_every_scope_with_its_history_and_leaves_no_remote(
    filled, replica, tmp_path, monkeypatch, has_git
):
    with monkeypatch.context() as patch:
        has_git or patch.setenv("PATH", "")
        run("backup", "memory.bundle")
        (other := replica("other")).run("clone", "memory.bundle")

    assert other.store.repo.refs.all() == filled.repo.refs.all()
    assert "By hand" in observations(other.main)
    assert "no remote" in other.run("sync", status=1).stderr
    assert_git_agrees(other.main.path)
    git(tmp_path, "clone", "memory.bundle", "by-git")
    git(tmp_path / "by-git", "fsck", "--strict")


def test_a_bundle_of_stock_gits_is_merged_into_a_store_that_has_gone_on(filled, replica, tmp_path):
    git(filled.root / "work", "bundle", "create", tmp_path / "all.bundle", "--all")
    create((other := replica("other")).store.scope("work"), "Bob")

    other.run("clone", "all.bundle", "--scope", "work")

    assert (other.store.scopes(), sorted(observations(other.store.scope("work")))) == (["work"], ["Alice", "Bob"])


@pytest.mark.slow
def test_backups_beside_a_writer_are_each_whole(filled, replica):
    code = (
        "import gitmem, itertools, sys\nscope = gitmem.Store(sys.argv[1]).scope()\n"
        "for n in itertools.count(): scope.create(f'E{n}', 't'); print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code, filled.root], stdout=subprocess.PIPE) as writer:
        try:
            for number in range(3):
                assert all(writer.stdout.readline() for _ in range(25))
                run("backup", "memory.bundle")
                (other := replica(f"other-{number}")).run("clone", "memory.bundle")
                assert f"E{25 * number + 24}" in observations(other.main)
        finally:
            writer.kill()


def test_a_backup_replaces_only_a_backup_and_a_cut_one_restores_nothing(filled, replica, tmp_path):
    write_files(tmp_path, {"thesis.txt": "Years of work"})
    assert "no earlier backup" in run("backup", "thesis.txt", status=1).stderr
    assert "not a backup" in run("clone", "thesis.txt", status=1).stderr
    run("backup", "memory.bundle")
    data, other = (tmp_path / "memory.bundle").read_bytes(), replica("other")

    for length in (30, data.index(b"PACK"), len(data) - 100):
        write_files(tmp_path, {"cut.bundle": data[:length]})
        other.run("clone", "cut.bundle", status=1)

    assert ((tmp_path / "thesis.txt").read_text(), other.store.scopes()) == ("Years of work", [])


@pytest.mark.parametrize("since", ["a write", "a purge", "the store is lost", "one scope is chosen"])
def test_a_backup_replaces_an_earlier_one_only_if_it_has_all_of_that(tmp_path, since):
    for scope in ("main", "api"):
        run("remember", "The password is in the vault", "--scope", scope)
    run("backup", "memory.bundle")
    before = (tmp_path / "memory.bundle").read_bytes()
    store = ["--dir", tmp_path / "new"] if since == "the store is lost" else []
    for scope in ("main", "api"):
        run(*store, "remember", "Is new", "--scope", scope)
    if since == "a purge":
        run("purge", "--text", "in the vault", "--all", "--yes")
    is_refused = since in ("the store is lost", "one scope is chosen")
    run(*store, "backup", "memory.bundle", *["--scope", "main"] * since.startswith("one"), status=int(is_refused))

    assert ((tmp_path / "memory.bundle").read_bytes() == before) == is_refused


def test_an_old_backup_does_not_bring_back_what_was_purged(filled):
    run("backup", "memory.bundle")
    run("purge", "--text", "Is in work", "--all", "--yes")

    run("clone", "memory.bundle", status=1)

    assert observations(filled.scope("work")) == {"Alice": []}
