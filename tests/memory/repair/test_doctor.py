import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from stock_git import run_git
from support import assert_git_agrees, create, git, observations, observe, run

MEMORY = {"Alice": ["Likes tea", "Lives in Lisbon"]}


def loose(store, revision):
    """Stock git writes each object to a file of its own, so this unpacks them all."""
    store.close()
    for pack in store.root.glob(".git/objects/pack/*.pack"):
        pack.with_suffix(".idx").unlink()
        content = pack.rename(store.root / ".git/unpacking").read_bytes()
        run_git("-C", store.root, "unpack-objects", "-q", input=content).check_returncode()
        (store.root / ".git/unpacking").unlink()
    name = git(store.root, "rev-parse", revision).strip()
    (file := store.root / ".git/objects" / name[:2] / name[2:]).chmod(0o644)
    return file


def pack_of_the_tip(store):
    store.close()
    tip = bytes.fromhex(git(store.root, "rev-parse", "gitmem/main").strip())
    return next(index for index in store.root.glob(".git/objects/pack/*.idx") if tip in index.read_bytes())


HARM = {
    "gone": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-150]),
    "zeros": lambda file: file.write_bytes(bytes(file.stat().st_size)),
}


def change_the_cache(store):
    with closing(sqlite3.connect(next(store.root.glob(".git/gitmem/cache/main/*.sqlite")))) as db, db:
        db.execute("UPDATE nodes SET type = 'wrong'")


def leave_a_lock(store):
    (lock := store.root / ".git/refs/heads/gitmem/main.lock").write_text("")
    os.utime(lock, (0, 0))


def damage_the_pack(store):
    store.compact()
    pack = next(store.root.glob(".git/objects/pack/*.pack"))
    data = pack.read_bytes()
    pack.write_bytes(data[:20] + bytes(20) + data[40:])


DAMAGE = {
    "cannot be read": lambda store: loose(store, "gitmem/main:person/Alice.md").write_bytes(b""),
    '"a commit"': lambda store: loose(store, "gitmem/main~1").unlink(),
    '"a tree"': lambda store: loose(store, "gitmem/main^{tree}").write_bytes(b"garbage"),
    "git object": damage_the_pack,
    "nothing needs it": lambda store: loose(store, "gitmem/main").with_name("0" * 38).write_bytes(b""),
    "branch file": lambda store: (store.root / ".git/refs/heads/gitmem/main").write_bytes(bytes(41)),
    "is gone": lambda store: (store.root / ".git/refs/heads/gitmem/main").unlink(),
    "stock git cannot open": lambda store: (store.root / ".git/HEAD").write_text(""),
    "process that died": leave_a_lock,
    "settings file": lambda store: (store.root / ".git/gitmem/state/settings.json").write_text("{"),
    "does not agree": change_the_cache,
    "out of step": lambda store: (store.root / ".git/worktrees/main/index").write_text("garbage"),
    "is empty": lambda store: (store.root / "main/person/Alice.md").write_text(""),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named_and_mended_with_nothing_lost(pair, words):
    one, _ = pair
    tip = one.main.tip
    DAMAGE[words](one.store)
    one.store.close()

    assert words in one.run("doctor", status=1).stdout
    assert "Fixed: " in one.run("doctor", "--fix").stdout
    assert "Problem" not in one.run("doctor").stdout
    assert (one.main.tip, observations(one.main)) == (tip, MEMORY)
    assert_git_agrees(one.main.path)


@pytest.mark.parametrize("harm", HARM)
@pytest.mark.parametrize("suffix", [".idx", ".pack"])
def test_the_pack_of_a_write_is_mended_and_its_index_needs_no_other_copy(pair, suffix, harm):
    one, _ = pair
    tip, offline = one.main.tip, ["--offline"] * (suffix == ".idx")
    HARM[harm](pack_of_the_tip(one.store).with_suffix(suffix))

    assert "Problem" in one.run("doctor", status=1).stdout
    assert "Fixed: " in one.run("doctor", "--fix", *offline).stdout
    assert "Problem" not in one.run("doctor").stdout
    one.run("gc")
    assert (one.main.tip, observations(one.main)) == (tip, MEMORY)
    assert_git_agrees(one.main.path)


def test_what_cannot_be_mended_is_left_as_it_is(store, scope):
    create(scope, "Alice", "First")
    observe(scope, "Alice", "Second")
    damaged = loose(store, "gitmem/main~:person/Alice.md")
    damaged.write_bytes(b"half")

    assert "No good copy" in run("doctor", "--fix", status=1).stdout
    assert damaged.read_bytes() == b"half"


def test_names_relations_and_remotes_are_reported(store, scope):
    create(scope, "Alice")
    shutil.copy(scope.path / "person/Alice.md", scope.path / "Alice.md")
    (scope.path / "Bob.md").write_text("## Relations\n- knows [[Nobody]]\n")
    git(scope.path, "add", "--all")
    git(scope.path, "commit", "-m", "By hand")
    run("remote", "add", "origin", "nowhere.git")
    offline = run("doctor", "--offline", "--fix").stdout

    assert 'all have the name "Alice"' in offline
    assert "Bob knows Nobody" in offline
    assert "no git repository" in run("doctor", status=1).stdout


def test_a_reflog_that_was_copied_later_than_the_objects_is_mended(scope, store):
    tip = create(scope, "Alice")
    with open(store.repo.git_dir / "logs/refs/heads/gitmem/main", "a") as log:
        log.write(f"{tip} {'a' * 40} gitmem <> 1 +0000\tcommit\n")

    assert "reflog" in run("doctor", status=1).output
    run("doctor", "--fix")

    assert_git_agrees(scope.path)
    assert "Undid" in run("undo").stdout
