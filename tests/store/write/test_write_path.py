import os
import shutil
import stat
import subprocess
import sys
import threading

import pytest
from support import OPTIONS, assert_git_agrees, create, delete, git, observations, observe, relate

from gitmem.cache.view import VERSION
from gitmem.errors import BadInput, NotFound, Refused, StoreError
from gitmem.git import lockfiles
from gitmem.memory import graph
from gitmem.memory.history.log import list_commits
from gitmem.model.entity import Entity, Node
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions


def create_many(scope, number):
    graph.create_entities(scope, OPTIONS, [Node(f"Entity {n}", "thing", ["one"]) for n in range(number)])


def test_a_write_is_one_commit_and_one_file_that_stock_git_accepts(scope):
    create(scope, "Alice")
    options = WriteOptions(Actor("agent", "7f3a9c21"), "She said so")
    commit = graph.add_observations(scope, options, [("Alice", ["Likes tea", "Lives in Lisbon"])]).commit

    assert git(scope.path, "log", "-1", "--format=%H %an%n%B") == (
        f"{commit} Tester\nAdd 2 observations to Alice\n\nShe said so\n\n"
        "Gitmem-Op: add_observations\nGitmem-Entity: Alice\nGitmem-Client: agent\nGitmem-Run: 7f3a9c21\n\n"
    )
    assert (scope.path / "person/Alice.md").read_text().endswith("- Likes tea\n- Lives in Lisbon\n")
    assert git(scope.path, "branch", "--show-current") == "gitmem/main\n"
    assert_git_agrees(scope.path)


@pytest.mark.parametrize(
    "text",
    [
        "x\nGitmem-Op: forged",
        "x\n\nGitmem-Op: forged\n---\n",
        "x\n\nSigned-off-by: forged\n--- a\n",
        "x\n\nGitmem-Op: forged\n# ------------------------ >8 ------------------------\n",
        "x\r\rGitmem-Op: forged\x00\x1b[2J",
    ],
)
def test_no_text_can_forge_a_trailer(scope, text):
    graph.create_entities(scope, WriteOptions(Actor(text), text), [Node(text, "t", [])])

    trailers = git(scope.path, "interpret-trailers", "--parse", input=git(scope.path, "log", "-1", "--format=%B"))
    keys = [line.partition(":")[0] for line in trailers.splitlines()]
    assert keys == ["Gitmem-Op", "Gitmem-Entity", "Gitmem-Client", "Gitmem-Run"]
    assert list_commits(scope)[0].entry.message.op == "create_entities"
    assert_git_agrees(scope.path)


def test_a_write_that_fails_or_changes_nothing_leaves_no_trace(scope, store):
    tip = create(scope, "Alice", "Likes tea")

    assert observe(scope, "Alice", "Likes tea") is None
    with pytest.raises(NotFound):
        graph.add_observations(scope, OPTIONS, [("Alice", ["Kept?"]), ("Nobody", ["x"])])
    with pytest.raises(BadInput, match="limit is 64 KiB"):
        observe(scope, "Alice", "Kept?", "x" * 70_000)
    assert delete(store.scope("other"), "Nobody") is None

    assert (scope.tip, store.scopes()) == (tip, ["main"])
    assert_git_agrees(scope.path)


def test_scopes_share_no_commit_and_no_file(store):
    create(store.scope("main"), "Private")
    create(store.scope("チーム"), "Shared")

    assert git(store.root, "merge-base", "gitmem/main", "gitmem/チーム", check=False).returncode == 1
    assert git(store.root / "チーム", "ls-files").split() == [".gitmem", "person/Shared.md"]
    assert_git_agrees(store.root / "チーム")


def test_a_scope_that_is_the_twin_of_another_is_refused(store):
    early = store.scope("Work")
    create(store.scope("work"), "Alice")

    for attempt in (lambda: create(early, "Bob"), lambda: store.scope("WORK")):
        with pytest.raises(BadInput, match='cannot tell it from the scope "work"'):
            attempt()


def test_a_large_write_fans_out_and_old_files_stay(scope):
    create(scope, "First", kind="thing")
    create_many(scope, 600)
    delete(scope, "Entity 599", "Entity 0")

    assert (scope.path / "thing/First.md").exists()
    assert len(list((scope.path / "thing").iterdir())) < 300
    assert len(observations(scope)) == 599
    assert_git_agrees(scope.path)


def test_while_gits_index_lags_stock_git_is_kept_out(scope, store):
    create_many(scope, 2000)
    with store.lock.threads:  # holds back the timer that would finish the job
        create(scope, "Alice")
        refused = git(scope.path, "commit", "-am", "would delete Alice", check=False)
    store.close()

    assert "index.lock" in refused.stderr
    assert_git_agrees(scope.path)


def test_threads_share_a_store(scope):
    create(scope, "Alice")
    threads = [threading.Thread(target=observe, args=(scope, "Alice", f"fact {n}")) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert sorted(observations(scope)["Alice"]) == [f"fact {n}" for n in range(8)]


def test_a_writer_gives_up_on_a_held_lock_and_names_its_holder(scope, store):
    create(scope, "Alice")
    store.settings.set("lock.timeout", "0.1")
    hold = f"from gitmem.store.store import Store\nwith Store({str(store.root)!r}).locked(): print(flush=True); input()"

    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(StoreError, match=f"Process {holder.pid} "):
            create(scope, "Bob")
        assert list(observations(scope)) == ["Alice"]
        holder.kill()

    assert create(scope, "Bob")


@pytest.mark.parametrize("age", [0, 3600, -3600])
@pytest.mark.parametrize("lock", ["worktrees/main/index.lock", "refs/heads/gitmem/main.lock"])
def test_a_lock_file_that_git_left_behind_is_cleared(scope, store, lock, age, monkeypatch):
    monkeypatch.setattr(lockfiles, "STALE_SECONDS", 0.1)
    create(scope, "Alice")
    path = store.root / ".git" / lock
    path.touch()
    os.utime(path, (path.stat().st_mtime - age,) * 2)

    assert create(scope, "Bob")
    assert_git_agrees(scope.path)


def test_an_object_that_a_power_cut_left_empty_does_not_stand_in_for_a_new_one(scope, store):
    create(scope, "Alice")
    text = "---\ntype: robot\ngitmem-id: a000000000000000\n---\n"
    blob = git(scope.path, "hash-object", "--stdin", input=text).strip()
    path = store.root / ".git/objects" / blob[:2] / blob[2:]
    path.parent.mkdir(exist_ok=True)
    path.touch()

    scope.write("test", OPTIONS, lambda draft: draft.put(Entity("Bob", "robot", ids=("a000000000000000",))))
    store.close()

    assert git(scope.path, "cat-file", "blob", blob) == text
    store.compact()
    assert_git_agrees(scope.path)


def test_writes_go_on_after_stock_git_has_packed_everything(scope, store):
    create(scope, "Alice")
    for round_ in ("one", "two"):
        git(scope.path, "gc", "--prune=now")
        observe(scope, "Alice", round_)

    git(scope.path, "gc")
    assert (store.scopes(), observations(scope)) == (["main"], {"Alice": ["one", "two"]})
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_store_works_in_its_new_place(store, tmp_path, carry):
    create(store.scope("main"), "Alice")
    create(store.scope("other"), "Carol")
    store.close()
    carry(store.root, tmp_path / "new")
    before = {path: path.read_bytes() for path in store.root.rglob("*") if path.is_file()}

    with Store(tmp_path / "new") as moved:
        create(moved.scope("main"), "Bob")

    assert {path: path.read_bytes() for path in store.root.rglob("*") if path.is_file()} == before
    assert git(tmp_path / "new/main", "log", "-1", "--format=%s") == "Create Bob\n"
    assert_git_agrees(tmp_path / "new/main")
    assert_git_agrees(tmp_path / "new/other")


def test_a_folder_with_other_content_is_not_adopted(tmp_path):
    git(tmp_path, "init", "code")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis.txt").touch()

    for path, reason in [("code", "not a gitmem store"), ("papers", "thesis.txt"), ("papers/thesis.txt", "a file")]:
        with pytest.raises(Refused, match=reason):
            Store(tmp_path / path)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_a_new_store_is_private(scope, store):
    create(scope, "Alice")

    assert stat.S_IMODE(store.root.stat().st_mode) == 0o700


def test_a_newer_format_is_refused_untouched(scope):
    create(scope, "Alice")
    (scope.path / ".gitmem").write_text("format: 4\n")
    git(scope.path, "commit", "-am", "Migrate")

    for attempt in (lambda: observations(scope), lambda: create(scope, "Bob")):
        with pytest.raises(StoreError, match="upgrade gitmem"):
            attempt()
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 999, "torn"])
def test_answers_do_not_depend_on_the_cache(scope, store, damage):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob")
    relate(scope, "Alice", "Bob")
    delete(scope, "Bob")

    def answers():
        return graph.read_graph(scope), [logged.as_json() for logged in list_commits(scope, "Bob")]

    expected = answers()
    store.close()
    (cache,) = store.root.glob(".git/gitmem/cache/main/*.sqlite")
    if damage is None:
        cache.unlink()
    else:
        whole = cache.read_bytes()
        cache.write_bytes(whole[:8192].ljust(len(whole), b"\xff") if damage == "torn" else damage)

    assert answers() == expected


def test_a_failure_to_read_git_does_not_cost_the_cache(scope, store):
    create(scope, "Alice")
    store.close()
    blob = git(scope.path, "rev-parse", "HEAD:person/Alice.md").strip()
    (store.root / ".git/objects" / blob[:2] / blob[2:]).mkdir(parents=True)
    (marker := store.root / ".git/gitmem/cache/main").joinpath(f"index-{VERSION}.sqlite-mark").touch()

    with Store(store.root) as other, pytest.raises(StoreError, match=blob[2:]):
        graph.get(other.scope(), "Alice")
    assert list(marker.glob("*-mark"))


@pytest.mark.parametrize("in_use", [True, False])
def test_another_versions_cache_goes_once_it_is_unused(scope, store, in_use):
    create(scope, "Alice")
    store.close()
    files = [store.root / f".git/gitmem/cache/main/index-1.sqlite{suffix}" for suffix in ("", "-wal")]
    for file in files:
        file.touch()
        os.utime(file, None if in_use and file is files[1] else (0, 0))

    assert observations(scope) == {"Alice": []}
    assert [file.exists() for file in files] == [in_use] * 2


def test_deleting_the_cache_under_a_running_process_is_harmless(scope, store):
    create(scope, "Alice")
    shutil.rmtree(store.root / ".git/gitmem")
    observe(scope, "Alice", "Still here")

    assert observations(scope) == {"Alice": ["Still here"]}
    assert_git_agrees(scope.path)
