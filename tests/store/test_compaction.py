import random
import shutil
from contextlib import closing

import faults
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import all_objects, assert_git_agrees, create, git, observations, observe, run

from gitmem.git import compaction, packs
from gitmem.git.objects import NewObjects, object_id
from gitmem.git.packed import Packed
from gitmem.git.trees import Blob, Trees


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


def test_a_repack_by_stock_git_at_any_step_of_a_write_drops_nothing(store, scope):
    with faults.at_each_step(lambda _: git(store.root, "repack", "-adq", check=False)):
        create(scope, "Alice", "Kept")
    store.close()

    assert observations(scope) == {"Alice": ["Kept"]}
    assert_git_agrees(scope.path)


def test_a_pack_is_left_alone_only_if_stock_git_marked_it_to_keep(store, scope):
    create(scope, "Alice")
    ours, theirs = store.root.glob(".git/objects/pack/*.pack")
    shutil.copy(ours, ours.with_suffix(".keep"))  # as a write that was killed leaves it
    theirs.with_suffix(".keep").write_text("")
    observe(scope, "Alice", "More")
    store.compact()

    assert list(store.root.glob(".git/objects/pack/*.keep")) == [theirs.with_suffix(".keep")]
    assert (ours.exists(), theirs.exists()) == (False, True)


@pytest.mark.parametrize("far", [1 << 31, 300])
def test_an_index_is_the_one_that_stock_git_makes(tmp_path, monkeypatch, far):
    monkeypatch.setattr(packs, "_FAR", far)
    new = NewObjects()
    items = {new.add("blob", random.Random(0).randbytes(n * 50)): packs.Item("blob") for n in range(300)}
    packs.write(str(tmp_path / "ours"), len(items), packs.records(items, lambda name: new[name][1]))
    git(tmp_path, "index-pack", f"--index-version=2,{far - 1}", "-o", "theirs.idx", "ours.pack")

    theirs = (tmp_path / "theirs.idx").read_bytes()
    assert (tmp_path / "ours.idx").read_bytes() == packs.index_of(tmp_path / "ours.pack") == theirs


@given(*[st.binary(max_size=40)] * 4, st.sampled_from([1, 200, 70_000]))
def test_a_delta_gives_its_target(head, old, new, tail, times):
    from dulwich.pack import apply_delta

    base, target = head * times + old + tail * times, head * times + new * min(times, 200) + tail * times
    assert b"".join(apply_delta(base, packs.delta(base, target))) == target


# Ids and names that look like the start of an entry must not mislead the comparison of trees' bytes.
IDS = st.sampled_from([(b"100644 a\0" * 3)[n : n + 20].hex() for n in range(5)])
FILES = st.dictionaries(st.sampled_from(["a", "b", "100644 a", "c/a", "c/b", "c.a", "d/e/f"]), IDS)


@given(FILES, FILES)
def test_trees_are_changed_and_compared_as_their_files_are(before, after):
    new = NewObjects()
    trees = Trees(lambda name: new[name][1])
    one, other = (
        trees.update(None, {path: Blob(blob) for path, blob in side.items()}, new) for side in (before, after)
    )
    changed = {path: now for path, _, now in Trees(lambda name: new[name][1]).diff(one, other)}

    assert changed.keys() == {path for path in before | after if before.get(path) != after.get(path)}
    for path, blob in changed.items():
        one = trees.update(one, {path: blob}, new)
    assert one == other


@pytest.mark.parametrize("offsets", ["true", "false"])
def test_stock_gits_packs_read_as_git_reads_them(store, scope, offsets):
    create(scope, "Alice", *(f"Observation {n} " * 30 for n in range(300)))
    for number in range(20):
        observe(scope, "Alice", f"More {number}")
    git(store.root, "-c", f"repack.useDeltaBaseOffset={offsets}", "repack", "-adfq")
    listed = git(store.root, "cat-file", "--batch-all-objects", "--batch-check").splitlines()

    with closing(Packed(store.root / ".git/objects/pack")) as packed:
        for name, kind, _ in map(str.split, listed):
            number, data = packed.read(name)
            assert (number, object_id(kind, data)) == (packs.TYPE_NUMBERS[kind], name)
        assert packed.read("0" * 40) is None
