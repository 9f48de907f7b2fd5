"""An entity that changes a little in each commit. The short cuts for it change no result, and keep the work linear."""

import random
import shutil
from collections import Counter

import pytest
from support import all_objects, create, git, lose_cache, observe, run

from gitmem import Store
from gitmem.memory.purge import erase, versions
from gitmem.model.facts import LIVE
from gitmem.model.history import items
from gitmem.model.markdown import body, entity_file, links, long_lists

pytestmark = pytest.mark.slow

PADDING = "and so on " * 20


def live_a_life(scope, seed, steps):
    """Change the entity Diary in every small way. Yields after each."""
    chance = random.Random(seed)
    scope.create("Diary", "log", [f"Entry {n} {PADDING}" for n in range(25)] + ["The code is swordfish"])
    scope.create("Bob", "person")
    for step in range(steps):
        old = chance.choice(scope.get("Diary").observations)
        text = chance.choice(["Day {}", "Day {} with swordfish", "Day {}\n- in two lines", "Day {} with [[Bob]]"])
        match chance.randrange(10):
            case 0:
                scope.delete_observations("Diary", [old])
            case 1:
                scope.delete_observations("Diary", [old])
                scope.add_observations("Diary", [old])
            case 2:
                scope.retract(scope.remember(old, entity="Diary").id)
            case 3:
                scope.set_note("Diary", text.format(step))
            case 4:
                scope.relate("Diary", f"met {step}", "Bob")
            case 5 if step:
                scope.revert("HEAD")
            case _:
                scope.add_observations("Diary", [text.format(step)], reason=f"After: {old}")
        yield


@pytest.mark.parametrize("seed", range(3))
def test_a_cache_that_follows_it_has_the_same_dates_and_terms_as_a_new_one(store, scope, seed):
    def entries():
        return scope.read(lambda view: view.search.between(0, 2**40, [*LIVE, "retracted"], 1000))

    with Store(store.root) as public:
        for _ in live_a_life(public.scope(), seed, 30):
            followed = entries()
    lose_cache(store)

    assert len(followed) > 25
    assert entries() == followed


@pytest.mark.parametrize("reads_between", [False, True])
def test_so_it_has_where_a_person_has_deleted_the_record_of_a_rename(store, scope, replica, hub, reads_between):
    def entries():
        return other.main.read(lambda view: view.search.between(0, 2**40, LIVE, 100))

    def catch_up():
        run("push")
        other.run("pull")
        return entries()

    create(scope, "Alice", "Likes tea")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    (other := replica("other")).run("clone", hub, "--all")
    run("rename", "Alice", "Alicia")
    observe(scope, "Alicia", "Drives a Volvo")
    run("rename", "Alicia", "Alice")
    (scope.path / "person/Alice.md").write_text(
        "---\ntype: person\n---\n## Observations\n- Likes tea\n- Drives a Volvo\n"
    )
    if reads_between:
        catch_up()
    observe(scope, "Alice", "Has a cat")
    followed = catch_up()
    lose_cache(other.store)

    assert {entry.text for entry in followed} == {"Likes tea", "Drives a Volvo", "Has a cat"}
    assert entries() == followed


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", [("--text", "swordfish"), ("--entity", "Bob")])
def test_a_purge_makes_the_same_commits_as_one_that_erases_each_version_whole(
    store, tmp_path, monkeypatch, seed, target
):
    with Store(store.root) as public:
        list(live_a_life(public.scope(), seed, 30))
    shutil.copytree(store.root, copy := tmp_path / "copy")

    run("purge", *target, "--yes")
    monkeypatch.setattr(versions, "_FEW_FACTS", 10**9)
    run("--dir", copy, "purge", *target, "--yes")

    assert git(store.root / "main", "log", "--format=%H") == git(copy / "main", "log", "--format=%H")
    assert target[1] not in all_objects(store.root)


def test_a_purge_of_the_entity_finds_its_facts_in_later_messages(store):
    with Store(store.root) as public:
        list(live_a_life(public.scope(), 0, 30))
    assert "After: Entry" in all_objects(store.root)

    run("purge", "--entity", "Diary", "--yes")

    assert [word for word in ("Entry", "Day ", "swordfish") if word in all_objects(store.root)] == []


@pytest.mark.parametrize(
    "command", ["blame Diary", "show Diary", "purge --text swordfish --yes", "purge --entity Diary --yes"]
)
def test_each_fact_is_worked_on_a_few_times_and_not_once_for_each_version(store, scope, monkeypatch, command):
    create(scope, "Diary", "The code is swordfish", *(f"Entry {n} {PADDING}" for n in range(200)))
    for number in range(60):
        observe(scope, "Diary", f"Day {number}")
    store.close()
    if command.startswith("show"):
        lose_cache(store)
    entity_file.parse_if_text.cache_clear()  # as in a new process
    long_lists._latest.clear()
    calls = Counter()
    for owner, name in (
        (body, "parse_fact"),
        (body, "render_fact"),
        (items, "fact_key"),
        (erase.Eraser, "fact"),
        (links, "rewrite"),
    ):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real: calls.update([real]) or real(*given))

    run(*command.split())

    assert 0 < max(calls.values()) < 10 * 260  # the versions hold 14,000 facts between them
