"""Where two machines disagree, the merge says so, each conflict is settled on its own, and the answer travels."""

from dataclasses import replace

import pytest
from support import OPTIONS, create, git, observations, observe, relate, relations

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.memory.upkeep import tidy
from gitmem.model.entity import Edge
from gitmem.model.facts import fact_id
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

TYPO, MENDED = "Deploys on Tusedays", "Deploys on Tuesdays"
MARKS = [{"retracted": True}, {"tier": "working"}, {"until": "2031-01-01"}, {"when": "a release", "files": ("ci/",)}]


def sync(pair):
    for side in (*pair, pair[0]):
        side.run("sync")
    assert pair[0].tree() == pair[1].tree()


def update(machine, old, **changes):
    facts.update(machine.main, OPTIONS, fact_id("Alice", old), **changes)


def change(machine, **fields):
    machine.main.write("test", OPTIONS, lambda draft: draft.put(replace(draft.get("Alice"), **fields)))


def decisions(machine):
    return [one["decision"] for one in machine.json("conflicts")]


def keep(machine, line):
    """Settle the conflict that has this line on one side, for that side."""
    for one in machine.json("conflicts"):
        shown = machine.run("conflicts", "--id", one["id"]).stdout
        if (start := shown.find(f"\n   {line}\n")) >= 0:
            return machine.run("conflicts", "--id", one["id"], "--keep", 1 + (start > shown.index("\n2. ")))
    raise AssertionError(f"no conflict has the side {line}")


@pytest.mark.parametrize("marks", MARKS, ids=str)
@pytest.mark.parametrize("way", ["a typo", "a typo, by hand", "other words, twice"])
def test_a_corrected_fact_keeps_the_other_sides_marks(pair, marks, way):
    one, two = pair
    observe(one.main, "Alice", TYPO)
    sync(pair)
    if way == "a typo, by hand":
        (file := one.main.path / "person/Alice.md").write_text(file.read_text().replace(TYPO, MENDED))
    elif way == "a typo":
        update(one, TYPO, text=MENDED)
    else:
        update(one, TYPO, text="Ships weekly")
        update(one, "Ships weekly", text="Has a release day")
    update(two, TYPO, **marks)
    sync(pair)

    *_, fact = found = graph.get(one.main, "Alice").facts
    assert (len(found), fact.text != TYPO, fact._replace(**marks)) == (3, True, fact)
    assert len(decisions(one)) == ("when" not in marks)


@pytest.mark.parametrize(
    ("ours", "theirs", "said", "sides"),
    [
        ({"text": "Likes mate"}, None, "that stays", ["Likes mate"]),
        ({"tier": "working"}, None, "removed on one side and pinned on the other", ["Likes tea"]),
        ({"tier": "working"}, {"retracted": True}, "it stays retracted", ["Likes tea (pinned)"]),
        ({"text": "Likes mate"}, {"retracted": True}, "the correction is retracted too", ["Likes mate"]),
    ],
)
def test_opposite_changes_to_a_fact_are_reported_and_can_be_settled_for_keeping_it(pair, ours, theirs, said, sides):
    one, two = pair
    update(one, "Likes tea", **ours)
    if theirs:
        update(two, "Likes tea", **theirs)
    else:
        graph.delete_observations(two.main, OPTIONS, [("Alice", ["Likes tea"])])
    sync(pair)
    assert [said in decision for decision in decisions(two)] == [True]

    keep(two, *sides)
    sync(pair)
    assert (observations(one.main)["Alice"][0], decisions(one)) == (ours.get("text", "Likes tea"), [])


@pytest.fixture
def clashing(pair):
    """Alice has three unrelated conflicts."""
    set_note(pair[0].main, OPTIONS, "Alice", "Monday\n\nbetween\n\nred")
    sync(pair)
    change(pair[0], note="Friday\n\nbetween\n\ngreen", type="client")
    change(pair[1], note="Sunday\n\nbetween\n\nblue", type="friend")
    sync(pair)
    assert len(decisions(pair[0])) == 3
    return pair


def test_each_conflict_of_an_entity_is_settled_on_its_own(clashing):
    one, _ = clashing
    for left, line in enumerate(["Sunday", "type: friend", "green"], -2):
        keep(one, line)
        observe(one.main, "Alice", f"Is beside the point {left}")
        assert len(decisions(one)) == -left

    alice = graph.get(one.main, "Alice")
    assert (alice.type, alice.note) == ("friend", "Sunday\n\nbetween\n\ngreen")


@pytest.mark.parametrize("answer", ["the side that was picked", "both"])
def test_an_answer_that_changes_nothing_reaches_the_other_machine_and_can_be_undone(clashing, answer):
    one, two = clashing
    tree = one.tree()
    if answer == "both":
        one.run(
            "conflicts", "--id", next(c["id"] for c in one.json("conflicts") if "Friday" in c["decision"]), "--dismiss"
        )
    else:
        keep(one, "type: client")
    sync(clashing)
    assert (two.tree(), len(decisions(two))) == (tree, 2)

    one.run("undo")
    sync(clashing)
    assert len(decisions(two)) == 3


@pytest.mark.parametrize(("ours", "theirs"), [("Friday", "Sunday"), ("type: client", "type: friend")])
@pytest.mark.parametrize("last", [0, 1])
def test_opposite_answers_make_a_new_conflict(clashing, ours, theirs, last):
    one, two = clashing
    keep(one, ours)
    keep(two, theirs)
    sync(clashing)
    assert (graph.get(one.main, "Alice").note.startswith("Friday\nSunday"), len(decisions(two))) == (True, 3)

    keep(one, (ours, theirs)[last])
    sync(clashing)
    shown = two.run("show", "Alice").stdout
    assert ([line in shown for line in (ours, theirs)], len(decisions(two))) == ([last == 0, last == 1], 2)


def test_the_same_answer_twice_is_no_conflict(clashing):
    for machine in clashing:
        keep(machine, "Sunday")
    sync(clashing)

    assert len(decisions(clashing[0])) == 2


def test_opposite_answers_by_editing_the_note_remove_neither_version(clashing):
    for machine, unwanted in zip(clashing, ("Friday\n", "Sunday\n"), strict=True):
        (file := machine.main.path / "person/Alice.md").write_text(file.read_text().replace(unwanted, ""))
    sync(clashing)

    assert (graph.get(clashing[0].main, "Alice").note[:13], len(decisions(clashing[0]))) == ("Friday\nSunday", 3)


@pytest.mark.parametrize("entity", ["Gateway", None])
@pytest.mark.parametrize(
    "texts",
    [
        ("The timeout is 30 seconds", "The timeout is 60 seconds"),
        ("We deploy on Tuesdays", "We deploy often on Tuesdays"),
    ],
)
@pytest.mark.parametrize("answers", ["yo", "yb"])
def test_opposite_answers_about_two_facts_leave_both(pair, entity, texts, answers):
    one, two = pair
    for text in texts:
        facts.save(one.main, OPTIONS, text, "confirmed", entity=entity)
    sync(pair)
    for machine, key in zip(pair, answers, strict=True):
        (finding,) = tidy.findings(machine.main)
        tidy.apply(machine.main, OPTIONS, finding.fixes[key])
    sync(pair)

    live = {fact["fact"] for fact in one.json("list")["memories"]}
    assert (live >= set(texts), len(decisions(two))) == (True, 1)
    left = set()
    for side in (1, 2):
        two.run("conflicts", "--id", two.json("conflicts")[0]["id"], "--keep", side)
        assert decisions(two) == []
        left.add(frozenset(fact["fact"] for fact in two.json("list")["memories"]) & frozenset(texts))
        two.run("undo")
    assert sorted(map(len, left)) == ([1, 1] if answers == "yo" else [1, 2])


def test_two_replacements_of_one_fact_survive_opposite_answers(pair):
    ids = [
        facts.save(
            machine.main, OPTIONS, text, "confirmed", entity="Alice", replaces=fact_id("Alice", "Likes tea")
        ).value.id
        for machine, text in zip(pair, ("Has given up caffeine", "Drinks only espresso"), strict=True)
    ]
    sync(pair)
    for machine, unwanted in zip(pair, ids, strict=True):
        machine.run("retract", unwanted)
    sync(pair)

    assert len(observations(pair[0].main)["Alice"]) == 3
    assert any("one of two rivals" in decision for decision in decisions(pair[0]))


def test_two_unrelated_retractions_are_no_disagreement(pair):
    for machine, text in zip(pair, ("Likes tea", "Lives in Lisbon"), strict=True):
        update(machine, text, retracted=True)
    sync(pair)

    assert (observations(pair[0].main), decisions(pair[0])) == ({"Alice": []}, [])


@pytest.mark.parametrize("marks", MARKS, ids=str)
def test_a_squash_does_not_bring_back_a_mark_that_was_taken_off(pair, hub, marks):
    one, _ = pair
    create(one.main, "Bob")
    one.run("scope", "fork", "main", "try")
    facts.update(one.store.scope("try"), OPTIONS, fact_id("Alice", "Likes tea"), **marks)
    one.run("sync")
    squash = git(hub, "commit-tree", "-p", "gitmem/main", "-m", "Squash", "gitmem/try^{tree}").strip()
    git(hub, "update-ref", "refs/heads/gitmem/main", squash)
    plain = graph.get(one.main, "Alice").facts[0]
    one.run("sync")
    update(one, "Likes tea", **{field: getattr(plain, field) for field in marks})

    one.run("scope", "merge", "try", "--into", "main")

    assert (graph.get(one.main, "Alice").facts[0], "a mark of" in decisions(one)[0]) == (plain, True)


def test_a_relation_that_each_side_points_elsewhere_is_a_conflict(pair):
    one, two = pair
    for name in ("Acme", "Globex", "Initech"):
        create(one.main, name)
    relate(one.main, "Alice", "Acme", "works_at")
    sync(pair)
    for machine, employer in zip(pair, ("Globex", "Initech"), strict=True):
        graph.delete_relations(machine.main, WriteOptions(Actor(employer)), [Edge("Alice", "works_at", "Acme")])
        relate(machine.main, "Alice", employer, "works_at")
    sync(pair)

    keep(two, "works_at [[Globex]]")
    assert (relations(two.main), decisions(two)) == ([("Alice", "Globex")], [])


def test_a_neighbours_correction_is_not_taken_for_a_removed_facts_successor(pair):
    one, two = pair
    update(one, "Likes tea", text="Prefers coffee")
    update(two, "Lives in Lisbon", text="Has moved to Porto")
    graph.delete_observations(two.main, OPTIONS, [("Alice", ["Likes tea"])])
    sync(pair)

    assert decisions(one) == [
        '"Likes tea" was removed on one side, and changed to "Prefers coffee" on the other; that stays'
    ]


@pytest.mark.parametrize("kept", ["Likes coffee", "Likes mate"])
def test_either_of_two_corrections_can_be_kept(pair, kept):
    for machine, text in zip(pair, ("Likes coffee", "Likes mate"), strict=True):
        update(machine, "Likes tea", text=text)
    sync(pair)
    keep(pair[0], kept)

    assert (observations(pair[0].main)["Alice"], decisions(pair[0])) == ([kept, "Lives in Lisbon"], [])


@pytest.mark.parametrize("kept", ["Ali", "Alicia"])
def test_the_name_that_is_kept_is_the_files_too(pair, kept):
    for machine, name in zip(pair, ("Ali", "Alicia"), strict=True):
        machine.run("rename", "Alice", name)
    sync(pair)
    keep(pair[0], f"name: {kept}")

    assert graph.get(pair[0].main, kept).path == f"person/{kept}.md"
