import os
import subprocess
from dataclasses import replace

import pytest
from stock_git import UNDER_WINE, run_git
from support import (
    GITMEM,
    OPTIONS,
    all_objects,
    assert_git_agrees,
    branches,
    create,
    delete,
    entity,
    git,
    lines,
    observations,
    observe,
    relate,
    relations,
    symlink,
    write_git_hook,
)

from gitmem.memory import graph
from gitmem.memory.notes.edit import rename_entity


def rename(scope, old, new):
    rename_entity(scope, OPTIONS, old, new)


def unsay(scope, name, *texts):
    graph.delete_observations(scope, OPTIONS, [(name, list(texts))])


def crossed(one, two, tmp_path):
    """Each merges the other's work without seeing the other's merge."""
    for side, other in ((one, two), (two, one)):
        copy = tmp_path / f"{other.store.root.name}-{other.main.tip}.git"
        git(tmp_path, "clone", "--mirror", other.store.root / ".git", copy)
        side.run("remote", "add", "peer", copy)
    for side in (one, two):
        side.run("pull", "peer")
        side.run("remote", "remove", "peer")
        assert_git_agrees(side.main.path)
    assert one.tree() == two.tree()


def stock_clone(hub, tmp_path):
    git(tmp_path, "clone", "-b", "gitmem/main", hub, "stock")
    return tmp_path / "stock"


def commit_and_push(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "By hand")
    git(folder, "push")


def test_both_sides_work_survives_and_idle_replicas_make_no_commits(bare, pair):
    one, two = pair
    observe(one.main, "Alice", "From one")
    unsay(two.main, "Alice", "Likes tea")
    create(two.main, "Bob")
    one.run("sync")
    assert "gitmem sync" in two.run("push", status=1).stderr
    two.run("sync")
    one.run("sync")
    tip = one.main.tip
    for side in (one, two, one):
        assert "up to date" in side.run("sync").stdout

    assert observations(one.main) == {"Alice": ["Lives in Lisbon", "From one"], "Bob": []}
    assert {one.main.tip, two.main.tip, branches(bare)["gitmem/main"]} == {tip}
    assert_git_agrees(one.main.path)
    assert "Lives in Lisbon" not in one.run("undo").stdout
    assert observations(one.main) == {"Alice": ["Lives in Lisbon"], "Bob": []}


def test_a_stock_clone_is_readable_and_its_commits_arrive(pair, hub, tmp_path):
    one, _ = pair
    stock = stock_clone(hub, tmp_path)
    (stock / "person/Alice.md").write_text((stock / "person/Alice.md").read_text() + "- By hand\n")
    (stock / "logo.png").write_bytes(b"\x89PNG\xff")
    commit_and_push(stock)
    git(stock, "tag", "-a", "-m", "Annotated", "gitmem/main/v1")
    git(stock, "push", "--tags")
    observe(one.main, "Alice", "Meanwhile")
    (one.main.path / "Mine.md").write_text("Not committed yet\n")
    one.run("sync")

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "By hand", "Meanwhile"], "Mine": []}
    assert (one.main.path / "logo.png").read_bytes() == b"\x89PNG\xff"
    assert "By hand" in one.run("show", "Alice", "--at", "v1").stdout
    assert "another commit" not in one.run("push").stderr
    assert_git_agrees(one.main.path)


def test_a_code_repository_is_left_alone_and_never_fetched(bare, replica, tmp_path):
    git(tmp_path, "clone", bare, "code")
    (tmp_path / "code/README.md").write_text("The source code")
    commit_and_push(tmp_path / "code")
    git(tmp_path / "code", "tag", "gitmem/main/sneaky")
    git(tmp_path / "code", "push", "--tags")
    before, one, two = branches(bare), replica("one"), replica("two")
    create(one.main, "Alice")
    assert "no memory yet" in one.run("clone", bare).stdout
    one.run("remote", "set", "origin", "--add", "main")
    one.run("sync")
    two.run("clone", bare)

    assert branches(bare) == before | {"gitmem/main": two.main.tip}
    assert "The source code" not in all_objects(two.store.root) + all_objects(one.store.root)


def test_what_a_remote_carries_holds_in_both_directions(pair, replica, hub):
    one, two = pair
    three = replica("three")
    three.run("clone", hub)
    create(one.store.scope("later"), "Later")
    create(three.store.scope("private"), "Secret")
    three.run("checkpoint", "mine", "--scope", "private")
    git(three.store.root, "tag", "gitmem/main/stray", "gitmem/private")
    observe(one.main, "Alice", "More")
    one.run("sync", env={"GITMEM_SCOPE": "main"})
    two.run("pull", "--scope", "later")
    three.run("sync")

    assert two.store.scopes() == ["later", "main"]
    assert "More" not in observations(two.main)["Alice"]
    assert three.store.scopes() == ["main", "private"]
    assert "Secret" not in all_objects(hub)
    assert git(hub, "tag") == ""
    assert "Later" not in all_objects(three.store.root)
    assert "On this machine only" in three.run("status", "--scope", "private").stdout

    three.run("remote", "set", "origin", "--add", "later", "--drop", "main")
    three.run("pull")
    assert observations(three.store.scope("later")) == {"Later": []}
    three.run("remote", "remove", "origin")
    assert git(three.store.root, "for-each-ref", "refs/remotes") == three.run("remote", "list").stdout == ""


def test_stores_that_began_apart_merge_with_a_shared_import_as_their_base(replica, hub, tmp_path):
    (tmp_path / "old.jsonl").write_text(lines(entity("Alice", "Old", "Stays"), entity("Gone", "Old")))
    one, two = replica("one"), replica("two")
    create(two.main, "Alice", "Before the import")
    for side in (one, two):
        side.run("import", "old.jsonl")
    delete(one.main, "Gone")
    unsay(two.main, "Alice", "Old")
    create(one.main, "Bob", "One's")
    create(two.main, "Bob", "Two's")
    crossed(one, two, tmp_path)

    assert observations(one.main) == {"Alice": ["Before the import", "Stays"], "Bob": ["One's", "Two's"]}


def test_a_criss_cross_brings_nothing_back(pair, tmp_path):
    one, two = pair
    observe(one.main, "Alice", "A")
    observe(two.main, "Alice", "B")
    crossed(one, two, tmp_path)
    unsay(one.main, "Alice", "A")
    unsay(two.main, "Alice", "B")
    crossed(one, two, tmp_path)
    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon"]}

    crossed(one, two, tmp_path)
    assert one.main.tip == two.main.tip


def test_a_rename_takes_the_other_sides_edits_along(pair, tmp_path):
    one, two = pair
    rename(one.main, "Alice", "Alicia")
    create(one.main, "Alice", "Someone else")
    unsay(two.main, "Alice", "Likes tea")
    observe(two.main, "Alice", "New")
    crossed(one, two, tmp_path)

    assert observations(one.main) == {"Alice": ["Someone else"], "Alicia": ["Lives in Lisbon", "New"]}


def test_a_relation_follows_a_rename_and_an_edit_follows_a_merge_of_entities(pair, tmp_path):
    one, two = pair
    create(one.main, "Al", "Wrong", "Right")
    create(one.main, "Bob")
    one.run("sync")
    two.run("sync")
    rename(one.main, "Al", "Alice")
    rename(one.main, "Bob", "Robert")
    unsay(two.main, "Al", "Wrong")
    observe(two.main, "Al", "Added")
    relate(two.main, "Alice", "Bob")
    crossed(one, two, tmp_path)

    assert observations(one.main) == {"Alice": ["Likes tea", "Lives in Lisbon", "Right", "Added"], "Robert": []}
    assert relations(one.main) == [("Alice", "Robert")]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(("a/b", "x"), ("a:b", "x")), (("Bob", "x"), ("bob", "x")), (("Bob", "Team"), ("Eve", "team"))],
)
def test_two_entities_that_were_given_one_place_both_stay(pair, tmp_path, ours, theirs):
    one, two = pair
    create(one.main, ours[0], "One's", kind=ours[1])
    create(two.main, theirs[0], "Two's", kind=theirs[1])
    crossed(one, two, tmp_path)

    assert observations(one.main).items() >= {ours[0]: ["One's"], theirs[0]: ["Two's"]}.items()
    paths = git(one.main.path, "ls-tree", "-r", "-t", "--name-only", "HEAD").lower().splitlines()
    assert len(paths) == len(set(paths))


def test_other_files_merge_whole_and_rival_versions_both_stay(pair, tmp_path):
    for side in pair:
        name = side.store.root.name
        (side.main.path / "data.bin").write_text(name)
        (side.main.path / f"{name}.sh").write_text("exit")
        git(side.main.path, "add", "--all")
        git(side.main.path, "update-index", "--chmod=+x", f"{name}.sh")
        git(side.main.path, "commit", "-m", "Files")
    crossed(*pair, tmp_path)

    assert {path.read_text() for path in pair[0].main.path.glob("data*.bin")} == {"one", "two"}
    assert git(pair[0].main.path, "ls-tree", "HEAD").count("100755") == 2


def test_a_decision_shows_until_what_it_names_is_changed_or_it_is_dismissed(pair):
    one, two = pair
    long = 'A "long" name: ' + "x" * 200
    for side in pair:
        for name in ("Bob", long):
            create(side.main, name, kind=side.store.root.name)
    one.run("sync")
    assert "its type was changed on both sides" in two.run("sync").stdout
    observe(one.main, "Bob", "Written before the merge arrived")
    observe(one.main, "Bob", "And again")
    one.run("sync")

    assert "Gitmem-Report: " in git(two.main.path, "log", "-1")
    for side in pair:
        assert [found["entity"] for found in side.json("conflicts")] == [long, "Bob"]
        assert "2 merge decisions" in side.run("status").stdout
    observe(one.main, long, "Has nothing to do with its type")
    assert len(one.json("conflicts")) == 2
    one.main.write("test", OPTIONS, lambda draft: draft.put(replace(draft.get(long), type="looked at")))
    assert [found["entity"] for found in one.json("conflicts")] == ["Bob"]
    assert "Dismissed 1 decision" in one.run("conflicts", "--dismiss").stdout
    assert one.json("conflicts") == one.json("status")[0]["merges"] == []


def test_checkpoints_travel_and_never_move(pair):
    one, two = pair
    one.run("checkpoint", "shared")
    one.run("checkpoint", "rival")
    observe(two.main, "Alice", "More")
    two.run("checkpoint", "rival")
    one.run("sync")

    assert "another commit" in two.run("sync").stderr
    assert "More" not in two.run("show", "Alice", "--at", "shared").stdout
    assert "More" in two.run("show", "Alice", "--at", "rival").stdout


def test_syncs_that_race_all_succeed(pair, replica, hub):
    sides = [*pair, replica("three"), replica("four")]
    for side in sides:
        side.run("clone", hub)
        observe(side.main, "Alice", side.store.root.name)
    racing = [subprocess.Popen([*GITMEM, "sync", "--dir", side.store.root]) for side in sides]

    assert [process.wait() for process in racing] == [0] * 4
    sides[0].run("pull")
    assert set(observations(sides[0].main)["Alice"]) >= {"one", "two", "three", "four"}


@pytest.mark.skipif(UNDER_WINE, reason="under wine, gitmem has no git to run the remote's hook with")
def test_a_lost_race_is_retried(pair, hub):
    one, two = pair
    observe(one.main, "Alice", "From one")
    observe(two.main, "Alice", "From two")
    git(two.store.root, "push", hub, "gitmem/main:refs/heads/waiting")
    hook = hub / "hooks/pre-receive"
    write_git_hook(hook, 'rm "$0"\nenv -u GIT_QUARANTINE_PATH git update-ref refs/heads/gitmem/main waiting')
    one.run("sync")

    assert branches(hub)["gitmem/main"] == one.main.tip
    assert observations(one.main)["Alice"][-2:] == ["From one", "From two"]


def test_a_remote_that_was_rewound_takes_nothing_away(pair, hub):
    one, _ = pair
    git(hub, "update-ref", "refs/heads/gitmem/main", "gitmem/main~1")
    one.run("sync")

    assert branches(hub) == {"gitmem/main": one.main.tip}
    assert "Alice" in observations(one.main)


def test_wrong_clocks_do_not_look_like_a_divergence(pair, hub, tmp_path):
    one, _ = pair
    stock = stock_clone(hub, tmp_path)
    for date in ("2040-01-01T00:00", "2001-01-01T00:00", "2020-01-01T00:00"):
        git(stock, "commit", "--allow-empty", "-m", date, env=os.environ | {"GIT_COMMITTER_DATE": date})
    git(stock, "push")
    one.run("sync")

    assert one.main.tip == git(stock, "rev-parse", "HEAD").strip()


def plant(hub, mode, name, content):
    def write(kind, data):
        done = run_git("-C", hub, "hash-object", "-w", "--literally", "-t", kind, "--stdin", input=data)
        return done.stdout.decode().strip()

    tree = write("tree", f"{mode} {name}\0".encode() + bytes.fromhex(write("blob", content)))
    git(
        hub,
        "update-ref",
        "refs/heads/gitmem/main",
        git(hub, "commit-tree", "-p", "gitmem/main", "-m", "x", tree).strip(),
    )


@pytest.mark.parametrize(
    ("mode", "name", "content", "message"),
    [
        ("100644", "..", b"x", "unsafe path"),
        ("100644", ".GIT", b"x", "unsafe path"),
        ("100644", "git~1", b"x", "unsafe path"),
        ("100644", "a\\..\\..\\b.md", b"x", "unsafe path"),
        ("100644", "a/b.md", b"x", "malformed"),
        ("120000", "link.md", b"/etc/passwd", "symbolic link"),
        ("160000", "module", b"x", "submodule"),
        ("100644", "big.bin", b"x" * (17 << 20), "16 MiB"),
        ("100644", "Long.md", b"x" * (2 << 20), "1,024 KiB"),
        ("100644", ".gitmem", b"format: 4\n", "upgrade gitmem"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_a_bad_tree_moves_no_ref_and_stops_no_other_scope(pair, hub, mode, name, content, message):
    one, two = pair
    create(two.store.scope("other"), "Bob")
    two.run("push")
    before = git(one.store.root, "for-each-ref", "refs/*/gitmem/main", "refs/remotes/origin/gitmem/main")
    plant(hub, mode, name, content)

    assert message in one.run("sync", status=1).stderr
    assert git(one.store.root, "for-each-ref", "refs/*/gitmem/main", "refs/remotes/origin/gitmem/main") == before
    assert git(one.store.root, "cat-file", "-e", branches(hub)["gitmem/main"], check=False).returncode
    assert observations(one.store.scope("other")) == {"Bob": []}


@pytest.mark.skipif(UNDER_WINE, reason="under wine, dulwich serves the remote, and fails before it sends that tree")
def test_a_tree_that_cannot_be_parsed_spoils_its_download_and_another_scope_comes_by_name(pair, hub):
    one, two = pair
    create(two.store.scope("other"), "Bob")
    two.run("push")
    before = git(one.store.root, "for-each-ref")
    plant(hub, "7" * 12, "b.md", b"x")

    assert "damaged" in one.run("sync", status=1).stderr
    assert git(one.store.root, "for-each-ref") == before
    one.run("pull", "--scope", "other")
    assert observations(one.store.scope("other")) == {"Bob": []}


def test_a_later_commit_can_mend_a_mistake(pair, hub, tmp_path):
    one, _ = pair
    stock = stock_clone(hub, tmp_path)
    symlink(stock / "link.md", "person/Alice.md")
    commit_and_push(stock)
    one.run("pull", status=1)
    (stock / "link.md").unlink()
    commit_and_push(stock)

    assert "pulled 2 commits" in one.run("pull").stdout


def test_a_newcomer_from_stock_git_does_not_take_an_entitys_edits(pair, hub, tmp_path):
    one, _ = pair
    stock = stock_clone(hub, tmp_path)
    (stock / "company").mkdir()
    (stock / "company/Alice.md").write_text("## Observations\n- Sells shoes\n")
    commit_and_push(stock)
    unsay(one.main, "Alice", "Likes tea")
    observe(one.main, "Alice", "Allergic to nuts")
    one.run("sync")

    assert observations(one.main) == {"Alice": ["Sells shoes"], "person/Alice": ["Lives in Lisbon", "Allergic to nuts"]}


def test_history_commands_see_both_sides_of_a_merge(pair):
    one, two = pair
    theirs = [observe(two.main, "Alice", f"Theirs {n}") for n in range(3)]
    two.run("sync")
    rename(one.main, "Alice", "Alicia")
    renamed = one.main.tip
    one.run("sync")

    for flag, revisions in (("--since", f"{theirs[-1]}..HEAD"), ("--until", theirs[-1])):
        listed = {entry["commit"] for entry in one.json("log", flag, theirs[-1])}
        assert listed == set(git(one.main.path, "rev-list", revisions).split())
        assert (renamed in listed) == (flag == "--since")
    assert [part["commit"] for part in one.json("blame", "Alicia")][-3:] == theirs
    one.run("revert", theirs[-1])
    assert observations(one.main)["Alicia"][-1] == "Theirs 1"


def test_a_bad_address_or_a_twin_name_stops_nothing_else_and_shows_in_status(pair):
    one, two = pair
    create(one.store.scope("Work"), "Bob")
    create(two.store.scope("work"), "Bob")
    one.run("sync")
    two.run("remote", "add", "bad", "http://127.0.0.1:99999/x.git")
    observe(two.main, "Alice", "More")
    two.run("sync", status=1)

    shown = two.run("status").stdout
    assert "not a valid address" in shown
    assert "Work could not be pulled from origin" in shown
    assert two.json("status", "--scope", "main")[0]["remotes"][1]["ahead"] == 0
