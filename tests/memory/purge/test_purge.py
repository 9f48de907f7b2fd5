import pytest
from support import (
    OPTIONS,
    all_objects,
    assert_git_agrees,
    branches,
    create,
    entity,
    git,
    observations,
    observe,
    relate,
    relations,
    run,
)

from gitmem.memory import facts
from gitmem.memory.notes.edit import rename_entity
from gitmem.memory.purge.run import purge_history, request_for_text
from gitmem.memory.sync.pull import _Fetched
from gitmem.store.purge_journal import PurgeJournal

SECRET = "Zebra/Quartz 7731 marmalade"


def assert_forgotten(store, *texts):
    store.maintenance.close()  # so that what it has yet to write is searched too, and no file goes during the search
    files = [path for path in store.root.rglob("*") if path.is_file()]
    everything = [
        all_objects(store.root),
        *map(str, store.root.rglob("*")),
        *(p.read_bytes().decode("latin-1") for p in files),
    ]
    assert [text for text in texts if any(text.lower() in place.lower() for place in everything)] == []
    for name in store.live_scopes():
        assert_git_agrees(store.root / name)


def story(folder):
    return git(folder, "log", "--format=%an %ae %at %ct %s").splitlines()


def test_a_text_goes_from_everywhere_and_the_rest_of_history_stays(store, scope):
    create(scope, "Alice", "Likes tea")
    first = scope.tip
    run("remember", f"The vault code is {SECRET}, says Bob", "--entity", "Alice", "--reason", f"Heard {SECRET}")
    run("remember", f"A fact on its own that is cut off just within {SECRET}")
    saved = facts.save(scope, OPTIONS, SECRET, "tentative", source=SECRET.upper()).value
    create(scope, f"Plan {SECRET}", kind=SECRET)
    relate(scope, "Alice", f"Plan {SECRET}")
    (scope.path / "Note.md").write_bytes(
        f"---\ncode: {SECRET}\n---\nZebra/Quartz 7731\r\nmarmalade!\n".encode("utf-16")
    )
    run("checkpoint", "with-it")
    (scope.path / "raw.txt").write_text(SECRET)
    git(scope.path, "add", "raw.txt")
    git(scope.path, "commit", "-m", f"Add {SECRET}")
    git(scope.path, "tag", "-a", "-m", SECRET, "annotated", first)
    run("scope", "fork", "main", "fork")
    create(store.scope("other"), "Bob", SECRET)
    facts.update(scope, OPTIONS, saved.id, text="Corrected")
    git(store.root, "gc", "--quiet")
    git(store.root, "hash-object", "-w", "--stdin", input=f"Unreachable {SECRET}")
    observe(scope, "Alice", "Last")
    before, tip = story(scope.path), scope.tip

    assert "fork" in run("purge", "--text", SECRET, "--dry-run").stdout
    run("purge", "--text", SECRET, input="n\n", status=1)
    assert scope.tip == tip
    done = run("purge", "--text", "-", "--all", "--yes", input=SECRET + "\n")

    assert_forgotten(store, "Zebra", "Quartz", "marmalade")
    assert ("rotate" in done.stdout, done.stderr) == (True, "")
    assert observations(scope)["Alice"] == ["Likes tea", "The vault code is (purged), says Bob", "Last"]
    assert relations(scope) == [("Alice", "Plan (purged)")]
    assert [line.split()[:4] for line in story(scope.path)] == [line.split()[:4] for line in before]
    assert {line for line in before if "Zebra" not in line} <= set(story(scope.path))
    assert first in git(scope.path, "rev-list", "HEAD")
    assert "(purged)" in run("show", "Alice", "--at", "with-it").stdout
    assert "- Last" in run("undo").stdout
    run("doctor")


def test_an_entity_goes_under_all_its_names_and_its_namesakes_stay(store, scope):
    create(scope, "Alice", "Likes tea")
    create(scope, "Codename", "Diagnosed in March")
    rename_entity(scope, OPTIONS, "Codename", "Patient X")
    run("remember", "Takes a very long and specific course of medication every single morning", "--entity", "Patient X")
    relate(scope, "Alice", "Patient X")
    observe(scope, "Alice", "Visits [[Patient X|them]]")
    create(scope, "Codename", "Another thing")
    run("scope", "fork", "main", "fork")
    create(store.scope("team"), "Bob")
    run("scope", "merge", "main", "--into", "team")
    run("purge", "--entity", "Patient X", "--yes")

    assert_forgotten(store, "Patient X", "Diagnosed", "Takes a very")
    assert observations(scope) == {"Alice": ["Likes tea", "Visits (purged)"], "Codename": ["Another thing"]}

    create(store.scope("unrelated"), "Alice", "Someone else")
    run("purge", "--entity", "Alice", "--yes")
    assert observations(store.scope("unrelated")) == {"Alice": ["Someone else"]}
    assert "unrelated" in run("purge", "--entity", "Alice", "--yes", status=1).stderr


def test_it_works_while_a_server_runs_and_names_what_it_cannot_reach(store, serve):
    server = serve()
    server.call("create_entities", entities=[entity("Alice", SECRET, "Stays")])
    (store.root / "main/photo.txt").write_text(SECRET)

    assert "photo.txt" in run("purge", "--text", SECRET, "--yes", status=1).stderr
    (store.root / "main/photo.txt").unlink()
    server.call("add_observations", observations=[{"entityName": "Alice", "contents": ["Later"]}])
    assert server.call("read_graph")["entities"] == [entity("Alice", "Stays", "Later")]
    assert_forgotten(store, "marmalade")


@pytest.mark.parametrize("what", [("--text", SECRET), ("--entity", "Vault")])
def test_a_stale_clone_refuses_until_it_is_told_and_keeps_its_own_work(pair, hub, what):
    one, two = pair
    create(one.main, "Vault", f"Opens with {SECRET}", "Is green")
    one.run("remember", f"A fact on its own that is cut off just within {SECRET}") if what[0] == "--text" else None
    one.run("checkpoint", "v1")
    one.run("sync")
    two.run("sync")
    two.run("scope", "fork", "main", "mine")
    two.run("remote", "set", "origin", "--scope", "main")
    observe(two.main, "Vault", "Is heavy")
    two.run("remember", "Unpushed", "--entity", "Alice", "--reason", "Mine")
    own, stale = story(two.main.path)[0], two.main.tip
    one.run("purge", *what, "--yes")

    for command in ("push", "sync"):
        assert "push --purged" in one.run(command, status=1).stderr
    assert_forgotten(one.store, "Zebra")
    one.run("push", "--purged")
    for command in ("pull", "push", "sync"):
        assert "pull --purged" in two.run(command, status=1).stderr
    assert (two.main.tip, branches(hub)["gitmem/main"]) == (stale, one.main.tip)
    two.run("push", "--purged", status=1)
    two.run("pull", "--purged")
    two.run("sync")
    one.run("sync")

    for side in pair:
        assert_forgotten(side.store, "Zebra", "marmalade", *what[1:])
    assert one.main.tip == two.main.tip
    assert own in story(one.main.path)
    assert observations(one.main).get("Vault") == (
        ["Opens with (purged)", "Is green", "Is heavy"] if what[0] == "--text" else None
    )
    assert "Alice" in two.run("read", "--at", "v1").stdout
    git(hub, "gc", "--quiet", "--prune=now")
    assert "Zebra" not in all_objects(hub)


def test_the_lease_spares_what_others_pushed_in_the_meantime(pair, hub):
    one, two = pair
    observe(one.main, "Alice", f"Knows {SECRET}")
    one.run("sync")
    two.run("sync")
    one.run("purge", "--text", SECRET, "--yes")
    observe(one.main, "Alice", "After the purge")
    observe(two.main, "Alice", f"Repeats {SECRET}")
    two.run("sync")

    assert "pull --purged" in one.run("push", "--purged", status=1).stderr
    assert branches(hub)["gitmem/main"] == two.main.tip
    one.run("pull", "--purged")
    one.run("push", "--purged")
    two.run("pull", "--purged")

    assert observations(two.main)["Alice"][2:] == ["Knows (purged)", "After the purge", "Repeats (purged)"]
    for side in pair:
        assert_forgotten(side.store, "Zebra")


def test_the_same_purge_on_two_machines_gives_the_same_history(pair):
    for side in pair:
        side.run("purge", "--text", "Lisbon", "--yes")
    pair[0].run("push", "--purged")

    assert "up to date" in pair[1].run("sync").stdout


def test_the_new_history_names_the_commits_that_it_replaces(scope):
    old = create(scope, "Alice", SECRET)
    run("purge", "--text", SECRET, "--yes")

    assert f"\ngitmem-replaces {old} text\n" in git(scope.path, "cat-file", "commit", "HEAD")
    assert "could match anywhere" in run("purge", "--text", "a", "--yes", status=1).stderr


def adopt(pair, *what):
    one, two = pair
    one.run("purge", *what, "--yes")
    one.run("push", "--purged")
    two.run("pull", "--purged")
    for side in (two, one):
        side.run("sync")


def test_a_clone_purges_the_entity_wherever_it_took_it_and_nothing_that_only_resembles_it(pair):
    one, two = pair
    create(one.main, "Codename", "Diagnosed in March")
    rename_entity(one.main, OPTIONS, "Codename", "Bob")
    create(one.main, "Codename", "Another thing")
    create(one.main, "Bob Smith")
    for side in pair:
        side.run("sync")
    observe(two.main, "Codename", "Unpushed, about Bob")
    rename_entity(two.main, OPTIONS, "Bob", "Client")
    observe(two.main, "Client", "Diagnosed again")
    rename_entity(two.main, OPTIONS, "Client", "Alice")
    adopt(pair, "--entity", "Bob")

    for side in pair:
        assert_forgotten(side.store, "Diagnosed")
    assert observations(one.main) == {
        "Alice": ["Likes tea", "Lives in Lisbon"],
        "Bob Smith": [],
        "Codename": ["Another thing", "Unpushed, about Bob"],
    }
    assert "Create Bob Smith" in one.run("log").stdout


def test_no_fork_copy_checkpoint_or_attachment_brings_a_text_back(pair, hub):
    one, two = pair
    one.run("checkpoint", "before-zebrapox")
    observe(one.main, "Alice", "Has zebrapox")
    (one.main.path / "old.txt").write_bytes("Müller has zebrapox".encode("utf-16"))
    git(one.main.path, "add", "old.txt")
    git(one.main.path, "commit", "-m", "Attach")
    for side in pair:
        side.run("sync")
    create(two.store.scope("copy"), "Bob")
    two.run("scope", "merge", "main", "--into", "copy")
    two.run("scope", "fork", "main", "fork")
    one.run("purge", "--text", "zebrapox", "--yes")
    one.run("push", "--purged")
    assert "pull --purged" in two.run("push", "--scope", "fork", status=1).stderr
    assert list(branches(hub)) == ["gitmem/main"]
    two.run("pull", "--purged")
    for side in (two, one):
        side.run("sync")

    for side in pair:
        assert_forgotten(side.store, "zebrapox")
    assert (two.main.path / "old.txt").read_text("utf-16") == "Müller has (purged)"
    assert "zebrapox" not in git(hub, "tag")


def test_a_purge_loses_no_stash_and_does_nothing_unasked(store, scope):
    create(scope, "Alice", SECRET)
    stray = git(store.root, "hash-object", "-w", "--stdin", input="Unreachable").strip()
    run("purge", "--text", "a typing error")
    (scope.path / "person/Alice.md").write_text("Stashed")
    git(scope.path, "stash")

    assert "git stash" in run("purge", "--text", SECRET, "--yes", status=1).stderr
    assert stray in all_objects(store.root)


class Killed(BaseException):
    pass


def interrupt_a_purge(store, monkeypatch):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(PurgeJournal, "finish", die)
        with pytest.raises(Killed):
            purge_history(store, request_for_text(store, SECRET))


def test_a_write_beside_a_compaction_does_not_undo_an_interrupted_purge(store, scope, monkeypatch):
    create(scope, "Alice", SECRET)
    interrupt_a_purge(store, monkeypatch)
    with store.maintenance.alone(5):
        observe(scope, "Alice", "Meanwhile")
    observe(scope, "Alice", "Afterwards")

    assert observations(scope) == {"Alice": ["Meanwhile", "Afterwards"]}
    assert_forgotten(store, SECRET)


def test_a_commit_by_stock_git_after_an_interrupted_purge_stays_and_can_be_undone(store, scope, monkeypatch):
    create(scope, "Alice", SECRET)
    observe(scope, "Alice", "Second")
    interrupt_a_purge(store, monkeypatch)
    (scope.path / "Bob.md").write_text("By hand\n")
    git(scope.path, "add", "Bob.md")
    git(scope.path, "commit", "-m", "By hand")
    run("undo")
    run("undo")

    assert observations(scope) == {"Alice": [SECRET]}


def test_a_purge_follows_a_killed_write(store, scope):
    create(scope, "Alice", SECRET)
    store.close()
    (store.repo.scratch / "left-over").write_text(SECRET)
    run("purge", "--text", SECRET, "--yes")

    assert_forgotten(store, SECRET)


def with_a_secret_and_news_to_pull(pair):
    one, two = pair
    observe(one.main, "Alice", SECRET)
    one.run("push")
    two.run("pull")
    observe(two.main, "Alice", "From elsewhere")
    two.run("push")
    return one


@pytest.mark.parametrize("step", ["take", "_merge"])
def test_a_pull_that_a_purge_overtakes_brings_nothing_back(pair, monkeypatch, step):
    one = with_a_secret_and_news_to_pull(pair)
    usual = getattr(_Fetched, step)
    with monkeypatch.context() as patch:
        patch.setattr(_Fetched, step, lambda *given: (one.run("purge", "--text", SECRET, "--yes"), usual(*given)))
        one.run("pull", status=1)

    assert_forgotten(one.store, SECRET)
    one.run("pull", "--purged")
    assert observations(one.main)["Alice"] == ["Likes tea", "Lives in Lisbon", "From elsewhere"]


def test_an_edit_that_was_held_back_through_a_purge_removes_nothing_that_came_meanwhile(pair):
    one = with_a_secret_and_news_to_pull(pair)
    before = (file := one.main.path / "person/Alice.md").read_text()
    file.write_bytes(before.encode() + "- Café\n".encode("latin-1"))
    one.run("pull")
    assert f"still in {file}" in one.run("purge", "--text", SECRET, "--yes", status=1).stderr
    file.write_text(before.replace(SECRET, "Café"), encoding="utf-8")
    one.main.commit_edits()

    assert {"From elsewhere", "Café"} <= set(observations(one.main)["Alice"])
    assert_forgotten(one.store, SECRET)


@pytest.mark.parametrize("text", ["Zebulon is ill", 'Zebulon said "no" and went on' + " at length" * 12])
def test_an_entity_goes_from_what_merges_decided_about_it(pair, hub, text):
    one, two = pair
    observe(one.main, "Alice", text)
    one.run("undo")
    two.run("remember", text, "--entity", "Alice")
    for machine in (one, two, two, one):
        machine.run("sync")
    assert "Zebulon" in one.run("conflicts").stdout

    two.run("purge", "--entity", "Alice", "--yes")
    two.run("push", "--purged")
    one.run("pull", "--purged")

    for machine in (one, two):
        assert_forgotten(machine.store, "Zebulon")


@pytest.mark.parametrize("first", [("--text", "Lisbon"), ("--entity", "Alice")])
@pytest.mark.parametrize("second", [("--text", SECRET), ("--entity", "Vault")])
def test_two_machines_that_purge_different_things_end_up_without_both(pair, first, second):
    one, two = pair
    create(one.main, "Vault", f"Opens with {SECRET}")
    create(one.main, "Bob", "Was someone else")
    for side in pair:
        side.run("sync")
    adopt(pair, "--entity", "Bob")  # an earlier purge, which is not made again
    create(one.main, "Bob", "Stays")
    for side in pair:
        side.run("sync")
    one.run("purge", *first, "--yes")
    two.run("purge", *second, "--yes")
    observe(two.main, "Bob", "Unpushed")
    one.run("push", "--purged")

    assert "push --purged" in two.run("pull", "--purged").stderr

    assert_forgotten(two.store, "Lisbon", "marmalade")
    two.run("push", "--purged")
    one.run("pull", "--purged")
    assert_forgotten(one.store, "Lisbon", "marmalade")
    assert observations(one.main)["Bob"] == ["Stays", "Unpushed"]


def test_a_subject_that_quotes_a_fact_with_a_link_to_its_own_entity_goes(store, scope):
    create(scope, "Bob")
    run("remember", "Calls himself [[Dorian]] at the zoo", "--entity", "Dorian")
    run("purge", "--entity", "Dorian", "--yes")

    assert "zoo" not in all_objects(store.root)


def test_a_machine_that_has_reset_away_what_is_purged_drops_it_too(pair):
    one, two = pair
    observe(one.main, "Alice", "Keeps a zebra")
    for side in pair:
        side.run("sync")
    two.run("scope", "fork", "main", "side")
    for name in ("main", "side"):
        git(two.store.scope(name).path, "reset", "--hard", "HEAD~1")
    one.run("purge", "--text", "zebra", "--yes")
    one.run("push", "--purged")

    assert "pull --purged" in two.run("pull", status=1).stderr
    two.run("pull", "--purged")
    assert ("zebra" in all_objects(two.store.root), two.tree()) == (False, one.tree())
    two.run("doctor", "--offline")
