import os
import random
import shutil
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from itertools import count, takewhile
from textwrap import dedent

import faults
import pytest
from support import (
    GITMEM,
    OPTIONS,
    all_objects,
    assert_git_agrees,
    create,
    eventually,
    git,
    observations,
    observe,
    run,
    write_git_hook,
)

from gitmem.errors import StoreError
from gitmem.git import compaction
from gitmem.git.refs import Refs
from gitmem.git.repository import Repository
from gitmem.memory import graph
from gitmem.memory.notes.edit import set_note
from gitmem.model.entity import Node


def size(store):
    return sum(path.stat().st_size for path in (store.root / ".git/objects").rglob("*") if path.is_file())


def test_writers_compact_by_themselves_and_nothing_is_dropped(store, scope, monkeypatch):
    monkeypatch.setattr(compaction, "MOST_IN_TAIL", 10)
    for number in range(20):
        create(scope, f"Entity {number}")
    stray = git(store.root, "hash-object", "-w", "--stdin", input="Nothing refers to this").strip()
    for number in range(200):
        observe(scope, f"Entity {number % 20}", f"Observation {number}")
    store.close()

    assert compaction.loose_objects(store.repo) == []
    assert 1 <= len(list(store.root.glob(".git/objects/pack/*.pack"))) <= 40
    before = all_objects(store.root)
    run("gc")
    assert stray in before
    assert all_objects(store.root) == before
    assert_git_agrees(scope.path)
    ours = size(store)
    git(store.root, "repack", "-adfq")
    assert ours < 1.5 * size(store)


def packs_of(store):
    return sorted(store.root.glob(".git/objects/pack/*.pack"))


@contextmanager
def repacking(store, compacting=False):
    def repack(_):
        if any(frame.f_globals.get("__name__", "").startswith("filelock") for frame, _ in traceback.walk_stack(None)):
            return  # on Python 3.14, it forbids starting a process while it opens its file
        if compacting:
            with closing(Repository(store.repo.git_dir)) as repo:
                compaction.run(repo, compaction.everything(repo))
        git(store.root, "repack", "-adq", check=False)

    with faults.at_each_step(repack):
        yield
    store.close()


def test_a_repack_by_stock_git_at_any_step_of_a_write_drops_nothing(store, scope):
    store.create()
    with repacking(store, compacting=True):
        create(scope, "Alice", "Kept")

    assert observations(scope) == {"Alice": ["Kept"]}
    assert_git_agrees(scope.path)


@pytest.mark.slow
def test_a_repack_at_any_step_of_a_pull_or_a_purge_drops_nothing(pair):
    one, two = pair
    observe(one.main, "Alice", "Has a secret")
    one.run("push")
    with repacking(two.store):
        two.run("pull")
    with repacking(one.store):
        one.run("purge", "--text", "secret", "--yes")
    one.run("push", "--purged")
    with repacking(two.store):
        two.run("pull", "--purged")

    for side in pair:
        assert observations(side.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Has a (purged)"]}
        assert_git_agrees(side.main.path)


@contextmanager
def repack_about_to_delete(store, folder):
    """Hold `git repack -ad` once it has listed the old packs and written the new one, until the block ends."""
    reached, released = folder / "reached", folder / "released"
    waiting = f": > '{reached}'; until [ -e '{released}' ]; do sleep 0.01; done"
    write_git_hook(folder / "git", f"'{shutil.which('git')}' \"$@\" || exit\n{waiting}")  # which runs pack-objects
    with subprocess.Popen(["git", f"--exec-path={folder}", "-C", store.root, "repack", "-adq"]) as repack:
        try:
            eventually(reached.exists)
            yield
        finally:
            released.touch()
    assert repack.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="git is held by a shell script that takes its name")
@pytest.mark.parametrize("work", ["write", "pull"])
def test_a_repack_that_has_listed_a_failed_trys_pack_drops_nothing_of_the_next_try(pair, work, tmp_path, monkeypatch):
    one, two = pair
    observe(one.main, "Alice", "Kept")
    one.run("push")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)  # so that both tries make the same commit

    def attempt(status=0):
        two.run("pull", status=status) if work == "pull" else observe(two.main, "Alice", "Kept")

    def fail(*_):
        raise StoreError("The ref is locked.", "Try again.")

    with monkeypatch.context() as patch, suppress(StoreError):
        patch.setattr(Refs, "set" if work == "pull" else "swap", fail)
        attempt(status=1)
    assert "Kept" not in observations(two.main)["Alice"]
    with repack_about_to_delete(two.store, tmp_path):
        attempt()

    assert_git_agrees(two.main.path)
    assert observations(two.main)["Alice"][-1] == "Kept"


def test_a_repack_that_makes_an_old_pack_again_in_the_middle_of_a_compaction_drops_nothing(store, scope):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Kept")
    git(store.root, "repack", "-adq")
    (theirs,) = packs_of(store)

    def repack_then_remove(*arguments):
        git(store.root, "repack", "-adq")
        # Git often makes the very same pack, but its order of the objects depends on the packs that it reads.
        for made in (pack for pack in packs_of(store) if not pack.with_suffix(".keep").exists()):
            for file in list(made.parent.glob(f"{made.stem}.*")):
                file.replace(theirs.with_suffix(file.suffix))
        remove(*arguments)

    remove = compaction._remove
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compaction, "_remove", repack_then_remove)
        store.compact()

    assert_git_agrees(scope.path)


@pytest.mark.skipif(sys.platform == "win32", reason="git is held by a shell script that takes its name")
def test_a_compaction_leaves_a_repack_its_unfinished_pack_and_takes_no_name_that_it_has_listed(store, scope, tmp_path):
    create(scope, "Alice", "Kept")
    store.compact()
    listed = packs_of(store)
    with repack_about_to_delete(store, tmp_path):
        store.compact()
        assert not set(listed) & set(packs_of(store))

    assert_git_agrees(scope.path)


def test_a_pull_that_is_refused_again_and_again_stores_its_objects_once(pair):
    one, two = pair
    observe(one.main, "Alice", "Kept")
    one.run("push")
    git(two.main.path, "switch", "--create", "side")
    two.run("pull", status=1)
    before = packs_of(two.store)
    two.run("pull", status=1)
    assert packs_of(two.store) == before

    git(two.main.path, "switch", "gitmem/main")
    two.run("pull")
    assert observations(two.main) == observations(one.main)


def test_what_killed_writes_leave_is_cleared_up_in_time_and_stock_gits_marks_stay(store, scope):
    for name in "ABC":
        create(scope, name)
    ours, theirs, unindexed, _ = packs_of(store)
    shutil.copy(ours, ours.with_suffix(".keep"))
    shutil.copy(ours, ours.with_name("pack-never-placed.keep"))
    unindexed.with_suffix(".idx").rename(ours.with_name("pack-never-placed.idx"))
    theirs.with_suffix(".keep").write_text("")
    for file in ours.parent.iterdir():
        os.utime(file, (0, 0))
    store.compact()

    assert sorted(file.suffix for file in ours.parent.iterdir()) == [".idx", ".idx", ".keep", ".pack", ".pack"]
    assert theirs.with_suffix(".keep").exists()
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("suffix", [".idx", ".pack", "loose"])
def test_one_damaged_file_does_not_stop_compaction(store, scope, monkeypatch, suffix):
    monkeypatch.setattr(compaction, "MOST_IN_TAIL", 10)
    create(scope, "Alice")
    damaged = (
        store.root / ".git/objects/00" / ("0" * 38) if suffix == "loose" else packs_of(store)[0].with_suffix(suffix)
    )
    damaged.parent.mkdir(exist_ok=True)
    with open(damaged, "ab") as file:
        file.write(b"more")
    for number in range(30):
        observe(scope, "Alice", str(number))
    store.close()
    create(scope, "Bob")
    store.close()

    assert len(packs_of(store)) < 13
    assert damaged.exists()


def python(store, program):
    start = f"from gitmem import Store; store = Store({str(store.root)!r}); scope = store.scope()\n"
    done = subprocess.run([sys.executable, "-c", start + dedent(program)], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on open files")
@pytest.mark.slow
def test_many_large_packs_need_few_open_files(pair, monkeypatch):
    one, two = pair
    monkeypatch.setattr(compaction, "MOST_IN_TAIL", 1000)
    for number in range(45):
        set_note(two.main, OPTIONS, f"Note {number}", random.Random(number).randbytes(70_000).hex())
    two.store.close()
    observe(one.main, "Alice", "More")
    one.run("push")
    python(
        two.store,
        """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        store.sync()
        scope.create("Bob", "person")
        """,
    )
    one.run("pull")

    assert len(observations(one.main)) == 46
    assert "Bob" in observations(two.main)


def test_a_program_that_never_closes_its_store_still_compacts(store, scope, monkeypatch):
    monkeypatch.setattr(compaction, "MOST_IN_TAIL", 1000)
    for number in range(50):
        create(scope, f"Entity {number}")
    store.close()
    python(
        store,
        """
        import time
        from gitmem.git import compaction
        run, compaction.run = compaction.run, lambda *job: (time.sleep(0.6), run(*job))  # as in a large store
        scope.create("Last", "person")
        """,
    )

    assert len(packs_of(store)) <= 2


def test_a_program_that_ends_within_a_transaction_exits(store, scope):
    python(
        store,
        """
        scope.create("Kept", "person")
        left_open = scope.transaction()
        left_open.__enter__().create("Dropped", "person")
        """,
    )

    assert list(observations(scope)) == ["Kept"]


def test_a_thread_that_outlives_the_main_one_leaves_no_lock(store, scope):
    graph.create_entities(scope, OPTIONS, [Node(f"Entity {n}", "t", []) for n in range(900)])
    store.close()
    python(
        store,
        """
        import contextlib, threading, time
        def work():
            scope.create("Kept", "person")
            with contextlib.suppress(ZeroDivisionError), scope.transaction():
                time.sleep(0.8) or 1 / 0
        threading.Thread(target=work).start()
        """,
    )

    assert_git_agrees(scope.path)


def test_gc_gets_its_turn_beside_writes_that_never_pause(store, scope, monkeypatch):
    monkeypatch.setattr(compaction, "MOST_IN_TAIL", 2)
    usual = compaction.run
    monkeypatch.setattr(compaction, "run", lambda *job: (usual(*job), time.sleep(0.3)))  # so the next is always due
    create(scope, "Alice")
    run("config", "set", "lock.timeout", "10")
    done = threading.Event()

    def write():
        for number in takewhile(lambda _: not done.is_set(), count()):
            create(scope, f"Entity {number}")

    (writer := threading.Thread(target=write)).start()
    try:
        eventually(lambda: len(observations(scope)) > 40)
        subprocess.run([*GITMEM, "gc"], check=True, capture_output=True)
    finally:
        done.set()
        writer.join()
    store.close()
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("command", [["gc"], ["purge", "--text", "Is secret", "--yes"]], ids=["gc", "purge"])
@pytest.mark.parametrize("is_incremental", [False, True])
def test_stock_gits_index_of_all_packs_goes_with_the_packs(store, scope, command, is_incremental):
    create(scope, "Alice", "Is secret")
    observe(scope, "Alice", "Likes tea")
    git(store.root, "multi-pack-index", "write")
    folder = store.repo.git_dir / "objects/pack"
    if is_incremental:  # laid out as git 2.47 does it, which may not be the one installed
        checksum = (folder / "multi-pack-index").read_bytes()[-20:].hex()
        (folder / "multi-pack-index.d").mkdir()
        (folder / "multi-pack-index").rename(folder / f"multi-pack-index.d/multi-pack-index-{checksum}.midx")
        (folder / "multi-pack-index.d/multi-pack-index-chain").write_text(f"{checksum}\n")

    run(*command)

    assert list(folder.glob("multi-pack-index*")) == []
    assert_git_agrees(scope.path)
