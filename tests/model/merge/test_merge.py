from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import tiers, unique

from gitmem.model.entity import Entity, Fact, Property, Relation, placeholder
from gitmem.model.merge.entities import PLAIN, REVERTING, merge

NAMES = ["A", "B", "C"]
words = st.sampled_from("pqrst")
cues = {"when": st.sampled_from(["", "a", "a, b"]), "files": st.sampled_from([(), ("a",), ("b", "a")])}
cues["unknown_marks"] = st.sampled_from([(), ("x",)])
facts = unique(
    st.builds(Fact, words, tiers, st.sampled_from(["", "x", "y"]), st.booleans(), **cues), unique_by=lambda f: f.text
)
fields = {
    "type": words,
    "note": st.lists(words, max_size=5).map("\n".join),
    "facts": facts,
    "relations": unique(st.builds(Relation, st.sampled_from("rs"), st.sampled_from(NAMES)), unique=True),
    "properties": st.dictionaries(words, words, max_size=2).map(
        lambda entries: tuple(Property(key, f"{key}: {value}") for key, value in entries.items())
    ),
    "path": words,
    "stored": st.sampled_from([b"1", b"2"]),
}


@st.composite
def edited(draw, base, renames=True, new=""):
    side = {}
    for name in NAMES:
        action = draw(st.sampled_from(["keep", "edit", "edit", "delete", "hold", "rename"]))
        entity = base.get(name)
        if action == "delete" or (action == "keep" and not entity):
            continue
        if action == "hold":
            entity = replace(placeholder(name), relations=draw(fields["relations"].filter(bool)))
        elif action != "keep":
            keys = draw(st.lists(st.sampled_from(sorted(fields)), max_size=4))
            start = entity if entity and not entity.placeholder else Entity(name, path="new", ids=(name + new,))
            entity = replace(start, **{key: draw(fields[key]) for key in keys})
        if action == "rename" and renames and name in base and not base[name].placeholder:
            to = draw(st.sampled_from([name + "1", name + "2", "Z"]))
            entity = entity if to in side else replace(entity, name=to, formerly=(name,))
        side[entity.name] = entity
    return side


@st.composite
def histories(draw, renames=True):
    base = draw(edited({}))
    return base, draw(edited(base, renames, "ours")), draw(edited(base, renames, "theirs"))


def items(side):
    return {(e.name, item) for e in side.values() for item in (*(f.text for f in e.facts), *e.relations)}


def lines(side):
    return {(e.name, line) for e in side.values() for line in e.note.split("\n") if line}


def with_bytes(side):
    return {name: (entity, entity.stored) for name, entity in side.items()}


@given(histories())
def test_swapping_the_sides_changes_nothing(history):
    base, ours, theirs = history
    one, other = merge(base, ours, theirs), merge(base, theirs, ours)

    assert with_bytes(one.entities) == with_bytes(other.entities)
    assert one.decisions == other.decisions


@given(histories(), st.sampled_from([PLAIN, REVERTING]))
def test_a_change_on_one_side_or_the_same_on_both_is_taken_exactly(history, rules):
    base, changed, _ = history

    for ours, theirs in [(base, changed), (changed, base), (changed, changed)]:
        merged = merge(base, ours, theirs, rules)
        assert (with_bytes(merged.entities), merged.decisions) == (with_bytes(changed), [])


@given(histories(renames=False))
def test_additions_stay_and_removals_stay_removed(history):
    base, ours, theirs = map(items, history)

    assert items(merge(*history).entities) == (ours & theirs) | ((ours | theirs) - base)


@given(histories(renames=False))
def test_no_new_line_of_a_note_is_lost_and_none_is_invented(history):
    base, ours, theirs = map(lines, history)

    assert (ours | theirs) - base <= lines(merge(*history).entities) <= base | ours | theirs


@given(histories(renames=False))
def test_a_revert_keeps_what_was_done_since(history):
    commit, present, parent = history
    result = merge(commit, present, parent, REVERTING).entities

    assert items(present) - items(commit) <= items(result)
    assert not (items(commit) - items(present)) & items(result)
    assert lines(present) - lines(commit) <= lines(result)
    assert not (commit.keys() - present.keys()) & result.keys()


def alice(*texts, **rest):
    found = tuple(Fact(text) if isinstance(text, str) else text for text in texts)
    entity = Entity(**{"name": "Alice", "type": "person", "facts": found, "ids": ("alice",)} | rest)
    return {entity.name: entity}


def test_base_order_is_kept_and_rival_additions_are_ordered_by_text():
    merged = merge(alice("z", "y"), alice("z", "y", "c"), alice("z", "y", "b"))

    assert merged == (alice("z", "y", "b", "c"), [])


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected", "decisions"),
    [
        ("a\nb\nc", "A\nb\nc", "a\nb\nC", "A\nb\nC", 0),
        ("a\nb", "A\nb", "a\nB", "A\nB", 0),
        ("a\nb\nc", "a\nY\nc", "a\nX\nc", "a\nX\nY\nc", 1),
        ("a", "a\nY", "a\nX", "a\nX\nY", 1),
        ("a", "X\na", "X", "X", 0),
        ("a", "a\nX", "X", "X", 0),
        ("a\nb\nc", "a\nc", "a\nB\nc", "a\nB\nc", 1),
    ],
)
def test_notes_merge_by_line(base, ours, theirs, expected, decisions):
    merged = merge(alice(note=base), alice(note=ours), alice(note=theirs))

    assert (merged.entities, len(merged.decisions)) == (alice(note=expected), decisions)


def test_the_more_cautious_version_of_a_fact_wins():
    merged = merge({}, alice(Fact("x", "working", retracted=True)), alice(Fact("x", "tentative")))

    assert merged.entities == alice(Fact("x", "tentative", retracted=True))
    assert len(merged.decisions) == 2


def test_a_fact_that_both_sides_have_added_does_not_hide_a_correction_of_a_removed_one():
    merged = merge(alice("Likes green tae"), alice("Is new"), alice("Likes green tea", "Is new"))

    assert ["was removed on one side" in one.decision for one in merged.decisions] == [True]


def test_deletion_wins_over_anything_but_an_addition():
    base = alice("old", "older", note="one\ntwo")

    assert merge(base, {}, alice("old", note="one", type="robot")) == ({}, [])
    survivor = merge(base, {}, alice("old", "new", note="one\ntwo"))
    assert survivor.entities == alice("new")
    assert "stays" in survivor.decisions[0].decision
    assert merge(base, {}, alice("old", note="one\ntwo\nthree")).entities == alice(note="one\ntwo\nthree")


def test_an_edit_and_a_new_relation_follow_a_rename():
    renamed = alice("a", "b", name="Alicia", formerly=("Alice",))
    theirs = alice("a", "c") | alice(name="Bob", ids=("bob",), relations=(Relation("knows", "Alice"),))

    assert merge(alice("a", "b"), renamed, theirs).entities == (
        alice("a", "c", name="Alicia", formerly=("Alice",))
        | alice(name="Bob", relations=(Relation("knows", "Alicia"),))
    )


def test_a_rename_onto_a_name_that_the_other_side_took_keeps_the_two_apart():
    merged = merge(
        alice("a"), alice("a", name="Bob", formerly=("Alice",)), alice("a") | alice("b", name="Bob", ids=("bob",))
    )

    assert merged.entities == alice("a", name="Bob (alice)", formerly=("Alice",)) | alice("b", name="Bob")
    assert "kept apart" in merged.decisions[0].decision


def test_a_revert_puts_an_observation_back_in_its_place():
    merged = merge(alice("a", "c"), alice("a", "c", "d"), alice("a", "b", "c"), REVERTING)

    assert merged == (alice("a", "b", "c", "d"), [])


def test_a_revert_skips_and_reports_what_changed_since():
    present = alice(Fact("x", "working"), note="third", type="c")
    merged = merge(alice("x", note="second", type="b"), present, alice(note="first", type="a"), REVERTING)

    assert merged.entities == present
    assert len(merged.decisions) == 3
