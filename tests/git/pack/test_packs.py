"""Packs and trees, byte for byte, against stock git."""

import os
import random
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import create, git, observations, observe

from gitmem.git.objects import Damaged, NewObjects, object_id
from gitmem.git.pack.deltas import PackItem, delta, pack_records
from gitmem.git.pack.read import TYPE_NUMBERS, PackReader
from gitmem.git.pack.write import index_of, pack_contents, write_pack
from gitmem.git.repository import Repository
from gitmem.git.trees import Blob, Trees
from gitmem.store.store import Store


@pytest.mark.parametrize("unusual", ["old index", "alternate"])
def test_objects_are_found_wherever_stock_git_puts_them(store, scope, tmp_path, unusual):
    commit = create(scope, "Alice", "Kept")
    store.close()
    git(
        store.root,
        "-c",
        f"pack.indexVersion={1 if unusual == 'old index' else 2}",
        "repack",
        "-adq",
        "--no-write-bitmap-index",
    )
    if unusual == "alternate":
        (tmp_path / "shared").mkdir()
        (store.root / ".git/objects/pack").rename(tmp_path / "shared/pack")
        (store.root / ".git/objects/pack").mkdir()
        (store.root / ".git/objects/info/alternates").write_bytes(os.fsencode(tmp_path / "shared") + b"\n")

    with Store(store.root) as other:
        assert commit in other.repo.objects
        observe(other.scope(), "Alice", "More")
        other.compact()
        assert observations(other.scope()) == {"Alice": ["Kept", "More"]}


def test_any_damaged_byte_of_a_pack_or_its_index_gives_an_error_and_no_crash(store, scope):
    commit = create(scope, "Alice", "Kept")
    store.close()
    store.compact()
    names = pack_contents(pack := next(store.root.glob(".git/objects/pack/*.pack")))
    errors = 0
    for file in (pack, pack.with_suffix(".idx")):
        sound = file.read_bytes()
        for at in range(0, len(sound), 3):
            file.write_bytes(sound[:at] + b"\xff" * 12 + sound[at + 12 :])
            with closing(Repository(store.repo.git_dir)) as repo:
                for name in names:
                    try:
                        repo.objects.verified(repo.objects.kind(name), name)
                    except Damaged:
                        errors += 1
        file.write_bytes(sound)

    assert commit in names
    assert errors > 100


def test_an_index_is_the_one_that_stock_git_makes(tmp_path):
    new = NewObjects()
    items = {new.add("blob", random.Random(0).randbytes(n * 50)): PackItem("blob") for n in range(300)}
    write_pack(str(tmp_path / "ours"), len(items), pack_records(items, lambda name: new[name][1]))
    git(tmp_path, "index-pack", "-o", "theirs.idx", "ours.pack")

    theirs = (tmp_path / "theirs.idx").read_bytes()
    assert (tmp_path / "ours.idx").read_bytes() == index_of(tmp_path / "ours.pack") == theirs


@given(*[st.binary(max_size=40)] * 4, st.sampled_from([1, 200, 70_000]))
def test_a_delta_gives_its_target(head, old, new, tail, times):
    from dulwich.pack import apply_delta

    base, target = head * times + old + tail * times, head * times + new * min(times, 200) + tail * times
    assert b"".join(apply_delta(base, delta(base, target))) == target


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

    with closing(PackReader(store.root / ".git/objects/pack")) as packed:
        for name, kind, _ in map(str.split, listed):
            number, data = packed.read(name)
            assert (number, object_id(kind, data)) == (TYPE_NUMBERS[kind], name)
        assert packed.read("0" * 40) is None
