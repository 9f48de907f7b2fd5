"""Each kind of write, interrupted at every step: by a kill, a power cut and a failing disk."""

import errno
import itertools
import os
import random
import shutil
import sys
import threading
from collections import Counter, defaultdict
from contextlib import closing, nullcontext

import faults
import pytest
import soak
from support import (
    OPTIONS,
    all_objects,
    assert_git_agrees,
    create,
    entity,
    git,
    lines,
    observations,
    observe,
    run,
    symlink,
)

from gitmem.errors import GitmemError
from gitmem.memory import graph, scopes
from gitmem.memory.purge.run import purge_history, request_for_text
from gitmem.memory.transfer import imports, sources
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.commit import Committer
from gitmem.store.write_path import WritePath

models_the_disk = pytest.mark.skipif(sys.platform != "linux", reason="the model of the disk reads /proc")

BEFORE = {"A": ["old secret"], "B": []}
MANY = {f"E{n}": [] for n in range(9)}  # too many to share their wait for the disk with the objects


def with_fork(store):
    scopes.fork(store.scope(), store.scope("fork"), OPTIONS)
    observe(store.scope("fork"), "A", "forked")
    observe(store.scope(), "B", "b")


def importing(store):
    source = sources.parse(lines(*map(entity, MANY)).encode(), "memory.jsonl")
    imports.import_source(store, store.scope(), OPTIONS, source)


# What to set up, what to do, and the memory before and after.
CASES = {
    "first write": (None, lambda store: create(store.scope(), "A", "a"), {}, {"A": ["a"]}),
    "two files": (
        None,
        lambda store: graph.add_observations(store.scope(), OPTIONS, [("A", ["a"]), ("B", ["b"])]),
        BEFORE,
        {"A": ["old secret", "a"], "B": ["b"]},
    ),
    "deletion": (None, lambda store: graph.delete_entities(store.scope(), OPTIONS, ["A", "B"]), BEFORE, {}),
    "import": (None, importing, BEFORE, BEFORE | MANY),
    "merge": (
        with_fork,
        lambda store: scopes.merge(store.scope("fork"), store.scope(), OPTIONS),
        BEFORE | {"B": ["b"]},
        {"A": ["old secret", "forked"], "B": ["b"]},
    ),
    "compaction": (
        lambda store: (store.compact(), observe(store.scope(), "B", "b")),
        Store.compact,
        *[BEFORE | {"B": ["b"]}] * 2,
    ),
    "purge": (
        None,
        lambda store: purge_history(store, request_for_text(store, "secret")),
        BEFORE,
        BEFORE | {"A": ["old (purged)"]},
    ),
}


@pytest.fixture
def prepared(request, tmp_path):
    set_up, work, before, after = CASES[request.param]
    (tmp_path / "disk").mkdir()
    with Store(tmp_path / "disk/store") as store:
        for name, texts in BEFORE.items() if before else ():
            create(store.scope(), name, *texts)
        if set_up:
            set_up(store)
    return tmp_path / "disk", work, before, after


def recovered(root):
    """What the next start finds. It must also take a write, and leave nothing for stock git to object to."""
    with Store(root) as store:
        scope = store.scope()
        found = observations(scope)
        assert scope.commit_edits().commit is None
        create(scope, "Next")
    assert_git_agrees(scope.path)
    if "old (purged)" in str(found):
        assert "secret" not in all_objects(root)
    return found


@pytest.mark.parametrize(
    ("prepared", "system"),
    [
        *((case, "Linux") for case in CASES),
        *((case, "macOS") for case in ("two files", "deletion", "import", "purge")),
    ],
    indirect=["prepared"],
)
@models_the_disk
@pytest.mark.slow
def test_after_a_kill_or_a_power_cut_a_write_is_whole_or_absent_and_an_acknowledged_one_is_there(
    prepared, system, tmp_path
):
    folder, work, before, after = prepared
    disk, chance, images = faults.Disk(folder), random.Random(0), {}
    crashes = itertools.cycle([lambda kind: kind == "name", lambda _: chance.random() < 0.5])

    def crash(_, acknowledged=False):
        # A kill keeps everything, the worst power cut nothing, and others names alone or any part.
        for survives in (lambda _: True, lambda _: False, next(crashes)):
            image = disk.image(survives)
            visible = {path: file and file[1] for path, file in image.items() if "/gitmem/tmp/" not in path}
            images[repr(visible), acknowledged] = image
            since_flush[requests.count("flush")].add((repr(visible), acknowledged))

    since_flush = defaultdict(set)
    with (
        faults.as_on_macos(disk) if system == "macOS" else nullcontext([]) as requests,
        Store(folder / "store") as store,
        faults.at_each_step(crash, disk.synced),
    ):
        work(store)
    for _ in range(6):
        crash(None, acknowledged=True)
    disk.close()

    seen, after_the_reply = [], since_flush[requests.count("flush")] if system == "macOS" else ()
    for key, image in images.items():
        acknowledged = key[1] or key in after_the_reply  # the drive may have lost all that followed the last flush
        shutil.rmtree(tmp_path / "crashed", ignore_errors=True)
        faults.write_image(image, tmp_path / "crashed")
        seen.append(recovered(tmp_path / "crashed/store"))
        assert seen[-1] in ([after] if acknowledged else [before, after])
    assert before in seen
    assert len(seen) > 10


@pytest.mark.parametrize("prepared", ["two files", "deletion"], indirect=True)
def test_git_is_let_in_after_a_killed_write_only_once_its_index_and_the_files_show_the_branch(prepared, tmp_path):
    folder, work, before, after = prepared
    seen, survivors = [], []

    def kill(_):
        """Keep what a kill at this step leaves, for another process's look at the index once its own writes pause."""
        copy = tmp_path / f"killed{len(survivors)}"
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("cache", "lock*", "compacting"))
        survivors.append(copy / "store")

    with Store(folder / "store") as store, faults.at_each_step(kill):
        work(store)
    for root in survivors:
        with Store(root) as store:
            scope = Scope(store, "main")  # as a running process has it, with no recovery at its start
            scope.folder.worktree.link()  # as this is a copy
            scope._committer.settle_soon()
            seen.append(observations(scope))
            assert git(scope.path, "status", "--porcelain", "--untracked-files=no") == ""
    assert (seen[0], seen[-1]) == (before, after)


def test_finishing_a_killed_write_neither_keeps_a_deleted_scopes_folder_nor_follows_a_link(store, scope, tmp_path):
    def killed(work):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(WritePath, "_update_folder", lambda *_: [])
            patch.setattr(Committer, "settle_soon", lambda _: None)
            work()

    create(scope, "Alice")
    create(other := store.scope("other"), "Alice")
    store.close()
    killed(lambda: run("scope", "delete", "other"))
    other._committer.settle_soon()
    run("status")
    assert not other.path.exists()

    killed(lambda: create(scope, "Bob"))
    symlink(scope.path, scope.path.rename(store.root / "elsewhere"))
    scope._committer.settle_soon()
    assert not (store.root / "elsewhere/person/Bob.md").exists()


@pytest.mark.parametrize("entities", [1, 9, 100, 520])
@models_the_disk
def test_on_macos_a_write_or_an_import_flushes_the_drive_once(scope, entities):
    create(scope, "Alice")
    source = sources.parse(lines(*(entity(f"E{n}") for n in range(entities))).encode(), "memory.jsonl")
    with closing(faults.Disk(scope.store.root)) as disk, faults.as_on_macos(disk) as requests:
        if entities == 1:
            observe(scope, "Alice", "Sings")
        else:
            imports.import_source(scope.store, scope, OPTIONS, source)
        scope.store.close()

    assert Counter(requests) == {"flush": 1, "barrier": 6 if entities == 1 else 7}


@models_the_disk
def test_the_files_of_a_large_import_survive_a_power_cut_after_one_sync_of_their_file_system(tmp_path):
    (tmp_path / "disk").mkdir()
    disk, steps = faults.Disk(tmp_path / "disk"), []
    source = sources.parse(lines(*(entity(f"E{n}") for n in range(520))).encode(), "memory.jsonl")
    with Store(tmp_path / "disk/store") as store, faults.at_each_step(steps.append, disk.synced):
        imports.import_source(store, store.scope(), OPTIONS, source)
    image = disk.image(lambda _: False)
    disk.close()

    assert steps.count("sync") == 1
    assert sum(bool(file and file[1]) for path, file in image.items() if path.endswith(".md")) == 520


@pytest.mark.parametrize(
    ("prepared", "code", "once"),
    [
        ("two files", errno.ENOSPC, False),
        ("two files", errno.EROFS, False),
        ("two files", errno.EIO, True),
        ("first write", errno.ENOSPC, False),
        ("import", errno.ENOSPC, False),
    ],
    indirect=["prepared"],
)
@pytest.mark.slow
def test_a_failing_disk_gives_a_clear_error_and_changes_nothing(prepared, tmp_path, code, once):
    folder, work, before, after = prepared
    errors = []
    for step in itertools.count():
        shutil.rmtree(tmp_path / "failing", ignore_errors=True)
        shutil.copytree(folder, tmp_path / "failing")
        with Store(tmp_path / "failing/store") as store:
            scope, expected = store.scope(), after
            with faults.failing_from(step, code, once) as failed:
                try:
                    work(store)
                except GitmemError as error:
                    errors.append(error.cause)
                    expected = before
            assert observations(scope) == expected
            create(scope, "Next")
            assert scope.commit_edits().commit is None
            assert observations(scope) == expected | {"Next": []}
        assert git(scope.path, "status", "--porcelain") == ""
        if not failed:
            break
    assert errors
    assert all(os.strerror(code) in error for error in errors)


def test_real_kills_lose_no_acknowledged_write(tmp_path):
    result = soak.run(tmp_path / "soaked", kills=25, writers=3, seed=1)

    assert result.acknowledged > 25
    assert (result.lost, result.partial, result.edits, result.errors) == (0, 0, 0, [])
    assert_git_agrees(tmp_path / "soaked/main")


def test_stock_git_gc_and_compaction_beside_a_writer_and_a_reader_harm_nothing(store, scope):
    create(scope, "Alice")
    done, failures = threading.Event(), []

    def collect():
        with Store(store.root) as other:
            while not done.is_set():
                git(store.root, "gc", "--quiet", check=False)
                try:
                    assert graph.get(other.scope(), "Alice")
                    other.compact()
                except Exception as error:
                    failures.append(error)

    (collector := threading.Thread(target=collect)).start()
    try:
        for number in range(120):
            observe(scope, "Alice", str(number))
    finally:
        done.set()
        collector.join()

    assert failures == []
    assert observations(scope) == {"Alice": list(map(str, range(120)))}
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("lost", ["HEAD", "commondir", "gitdir", "index", "locked"])
def test_any_file_of_gits_link_to_the_folder_is_made_again(tmp_path, lost):
    with Store(tmp_path / "store") as store:
        create(store.scope(), "Alice", "Kept")
    (file := tmp_path / "store/.git/worktrees/main" / lost).unlink()

    assert recovered(tmp_path / "store") == {"Alice": ["Kept"]}
    assert file.exists()
