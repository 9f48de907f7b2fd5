import contextvars
import inspect
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from support import assert_git_agrees, git, run

import gitmem
from gitmem import NotFound, Refused, Relation, Store


@pytest.fixture
def memory(tmp_path):
    with Store(tmp_path / "store", client="my-app") as store:
        yield store.scope()


@pytest.mark.parametrize("variable", ["elsewhere", "~/memory", ""])
def test_with_no_folder_the_store_is_the_shells(monkeypatch, variable):
    monkeypatch.setenv("GITMEM_DIR", variable)
    with Store() as store, Store("named") as named:
        store.scope().remember("We deploy on Tuesdays")
        assert named.scopes() == []

    assert "Tuesdays" in run("list").stdout


def everything(scope):
    return {entity.name: (entity.observations, entity.note, entity.relations) for entity in scope.entities()}


def busy_day(scope):
    """Each step needs what those before it did."""
    scope.create("Alice", "person", ["Likes tea"])
    scope.create("Temporary", "thing")
    scope.relate("Alice", "owns", "Temporary")
    scope.set_note("Plan", "Ask [[Alice]].\nThen wait.")
    scope.extract_note("Plan", "Waiting", 2, 2)
    guess = scope.remember("Lives in Lisbon", entity="Alice", tier="tentative")
    assert scope.remember("lives in lisbon.", entity="Alice").id == guess.id
    scope.remember("Lives in Porto", entity="Alice", replaces=guess.id)
    scope.rename("Alice", "Alicia")
    scope.delete("Temporary")
    assert [fact.text for fact in scope.recall("where does she live?")] == ["Lives in Porto"]


def test_a_transaction_is_one_commit_with_the_result_of_its_steps(memory, tmp_path):
    with memory.transaction(reason="A busy day") as same:
        busy_day(same)
    with Store(tmp_path / "other") as other:
        busy_day(other.scope())
        assert everything(memory) == everything(other.scope())

    assert everything(memory)["Plan"][1] == "Ask [[Alicia]].\n[[Waiting]]"
    assert [(commit.reason, commit.client) for commit in memory.log()] == [("A busy day", "my-app"), ("", "my-app")]
    assert_git_agrees(memory.path)
    memory.revert("HEAD")
    assert memory.entities() == []


def test_a_transaction_that_raises_leaves_no_trace(memory):
    memory.create("Alice", "person")
    tip = memory.log()[0].id

    def fail():
        with memory.transaction():
            memory.create("Bob", "person")
            memory.add_observations("Nobody", ["x"])

    with pytest.raises(NotFound):
        fail()
    assert (memory.log()[0].id, list(everything(memory))) == (tip, ["Alice"])

    with memory.transaction():
        memory.create("Carol", "person")
        with pytest.raises(NotFound):
            fail()
    assert list(everything(memory)) == ["Alice", "Carol"]
    assert "Bob" not in git(memory.path, "cat-file", "--batch-all-objects", "--batch")


def test_transactions_of_several_stores_do_not_interleave(memory):
    memory.set_note("Counter", "0")

    def count():
        with Store(memory.path.parent) as store:
            for _ in range(10):
                with store.scope().transaction() as scope:
                    scope.set_note("Counter", str(int(scope.read_note("Counter")) + 1))

    threads = [threading.Thread(target=count) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert memory.read_note("Counter") == "30"


def test_a_hand_edit_during_a_transaction_is_kept(memory):
    memory.create("Alice", "person", ["One"])
    with memory.transaction():
        memory.add_observations("Alice", "Two")
        with open(memory.path / "person/Alice.md", "a") as file:
            file.write("- By hand\n")

    assert memory.get("Alice").observations == ["One", "By hand", "Two"]


def test_the_rest_of_the_surface(memory, hub):
    memory.create("Alice", "person", ["Likes tea"])
    memory.set_note("Plan", "See [[Nowhere]]")
    memory.insert_link("Plan", "Alice", text="Ask")
    assert (memory.relate("Plan", "names", "Alice"), memory.relate("Plan", "names", "Alice")) == (True, False)
    assert (memory.backlinks("Alice"), memory.relations_to("Alice")) == (["Plan"], [Relation("Plan", "names", "Alice")])
    assert (next(iter(memory.note_weights())), memory.note_problems()["broken"]) == ("Alice", ["Nowhere"])
    assert (memory.unrelate("Plan", "names", "Alice"), memory.delete_observations("Alice", ["No such"])) == (
        True,
        False,
    )

    (fact,) = memory.facts()
    assert memory.update_fact(fact.id, retracted=True).retracted
    with pytest.raises(Refused):
        memory.remember("Likes tea", entity="Alice")
    assert (memory.search("tea"), memory.get("Alice", at="HEAD~1").observations) == ([], ["Likes tea"])
    assert memory.restore("Alice")[0].after.observations == memory.diff()[0].after.observations == ["Likes tea"]
    assert {change.status for change in memory.revert_run(memory.log()[0].run, dry_run=True)} == {"deleted"}

    git(memory.path, "config", "remote.origin.url", hub)
    git(memory.path, "config", "remote.origin.push", "refs/heads/gitmem/main:refs/heads/gitmem/main")
    with Store(memory.path.parent) as store:
        assert [(one.scope, one.sent, one.error) for one in store.sync()] == [("main", len(memory.log()), None)]


def test_all_that_is_public_is_documented_and_loads_only_when_used():
    for public in (gitmem.Store, gitmem.Scope):
        assert [name for name, member in inspect.getmembers(public) if name[0] != "_" and not member.__doc__] == []
    assert all(getattr(gitmem, name).__name__ == name for name in gitmem.__all__)
    check = (
        "import gitmem; from sys import modules as m; assert 'sqlite3' not in m; gitmem.Store; assert 'mcp' not in m"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_transaction_sees_the_hand_edits_made_before_it(memory):
    memory.create("Edited", "t", ["one"])
    (file := memory.path / "t/Edited.md").write_text(file.read_text().replace("one", "one by hand"))
    with memory.transaction():
        assert memory.get("Edited").observations == ["one by hand"]
        memory.delete("Edited")
    assert not file.exists()


def test_what_cannot_join_a_transaction_or_wait_for_it_is_refused(tmp_path):
    with gitmem.Store(tmp_path / "api") as store:
        scope, another_task = store.scope(), contextvars.copy_context()
        with scope.transaction():
            scope.create("Mine", "t")
            for call in (store.sync, lambda: another_task.run(scope.create, "Theirs", "t")):
                with pytest.raises(gitmem.Refused, match="transaction"):
                    call()
        assert [one.name for one in scope.entities()] == ["Mine"]


def test_times_serve_as_revisions_and_a_negative_limit_is_bad_input(memory):
    memory.create("Timed", "t")
    time = memory.log()[0].time
    assert memory.get("Timed", at=time).name == "Timed"
    assert memory.log(since=time + timedelta(days=1)) == []
    for call in (lambda: memory.log(limit=-1), lambda: memory.recall("x", limit=-1)):
        with pytest.raises(gitmem.BadInput):
            call()
