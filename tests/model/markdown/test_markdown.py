import difflib
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from strategies import any_entities, texts

from gitmem.errors import BadInput
from gitmem.model.entity import Entity, Fact, Relation, placeholder
from gitmem.model.markdown.entity_file import parse, render

PATH = "person/Alice.md"
ALICE = Entity(
    "Alice",
    "person",
    "Runs the [[Billing]] team.",
    (Fact("Lives in Lisbon"), Fact("Prefers tea", "tentative", "onboarding call")),
    (Relation("works_at", "Acme"),),
    path=PATH,
)
FILE = """\
---
type: person
---
Runs the [[Billing]] team.

## Observations
- Lives in Lisbon
- Prefers tea <!-- tier: tentative; source: onboarding call -->

## Relations
- works_at [[Acme]]
"""


def read(text, path=PATH):
    return parse(text.encode(), path)


def test_an_ordinary_entity_has_the_documented_look():
    assert render(ALICE).decode() == FILE


@given(any_entities)
def test_any_entity_survives_the_round_trip(entity):
    assert parse(render(entity), entity.path) == entity


@given(st.lists(texts, max_size=12).map("\n".join), st.sampled_from(["", "---\n", "---\ntype: t\n---\n"]))
def test_any_file_is_an_entity_that_keeps_its_bytes_and_survives_a_change(text, opening):
    data = (opening + text).encode()
    entity = parse(data, PATH)
    changed = entity.with_facts([Fact("one more")])

    assert render(entity) == data or not data
    assert parse(render(changed), PATH) == changed


@given(texts, texts)
def test_other_yaml_readers_see_the_same_name_and_type(name, kind):
    front = render(Entity(name, kind, path="elsewhere.md")).decode().split("\n")[1:-2]

    assert yaml.safe_load("\n".join(front)) == {"name": name, "type": kind}


@pytest.mark.parametrize(
    "text",
    ["Q&A at 5 > 3", r"C:\Users\me", "uses `x[0]` and *stars*", "記憶", "a <!-- b --> c", "[[Link]]; no"],
)
def test_ordinary_text_is_one_unescaped_line(text):
    after = render(ALICE.with_facts([Fact(text)])).decode()

    diff = difflib.ndiff(FILE.splitlines(), after.splitlines())
    assert [line for line in diff if line[0] in "+-"] == [f"+ - {text}"]


@pytest.mark.parametrize(
    "data",
    [
        FILE.replace("\n", "\r\n").encode(),
        FILE.replace("\n", "\r").encode(),
        FILE.encode("utf-8-sig"),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        FILE.rstrip().encode(),
        (FILE + "\n\n").encode(),
        FILE.replace("\n- ", "\n* ").encode(),
        FILE.replace("\n- ", "\n  - ").encode(),
        FILE.replace("\n- ", "\n\n1.  ").encode(),
        FILE.replace("Lisbon\n", "Lisbon  \n- \n").encode(),
        FILE.replace("## Observations", "## observations: ").encode(),
        FILE.replace("type: person", "type:person").encode(),
        FILE.replace("type: person", "type: 'person' # a human").encode(),
        FILE.replace("person\n---\n", "person\n").encode(),
        FILE.replace("[[Acme]]", "[[Acme|the firm]]").encode(),
        FILE.replace("tier: tentative; source: onboarding call", "Source: onboarding call;Tier: Tentative").encode(),
    ],
)
def test_a_file_saved_another_way_reads_like_the_clean_one(data):
    assert parse(data, PATH) == ALICE


@pytest.mark.parametrize(
    "text",
    [
        "# Title\n\nJust prose.",
        "## Observations\nWe saw little.\n- a bullet\n\n## Next\nMore.",
        "## Observations\n\n## Conclusion\nNone yet.",
        "## Relations\n- are difficult",
        "```\n## Observations\n- in code\n```",
        "---\nprose between rules\n---\nmore",
    ],
)
def test_prose_stays_in_the_note_and_is_not_rewritten(text):
    entity = read(text + "\n")

    assert (entity.type, entity.note, entity.facts, entity.relations) == ("note", text, (), ())
    assert render(entity.with_facts([Fact("new")])).decode() == f"{text}\n\n## Observations\n- new\n"


def test_text_typed_after_the_lists_joins_the_note():
    entity = read(FILE + "A stray line.\n\n## Later\nMore.\n")

    assert entity == replace(ALICE, note=f"{ALICE.note}\n\nA stray line.\n\n## Later\nMore.")


@pytest.mark.parametrize("value", ["no", "007", "1.10", "2026-01-01", "a: b", "[[Person]]", "@odd"])
def test_front_matter_values_are_text(value):
    assert read(f"---\ntype: {value}\n---\n").type == value


def test_unknown_keys_and_comments_survive_a_rewrite():
    others = "# mine\ntags:\n- a\n- b\ncreated: {{date}}\nbroken: [\n"
    entity = read(f"---\n{others}type: person\n---\n")

    assert render(replace(entity, type="robot")).decode() == f"---\ntype: robot\n{others}---\n"


def test_the_name_is_the_file_name_in_composed_form():
    assert read("", "any/where/Cafe\u0301.md").name == "Caf\u00e9"


def test_a_placeholder_that_a_person_fills_in_becomes_an_entity():
    held = replace(placeholder("Alice"), relations=ALICE.relations, path=PATH)

    assert parse(render(held), PATH) == held
    assert not parse(render(held) + b"\n## Observations\n- Exists\n", PATH).placeholder


def test_a_file_that_is_not_unicode_is_refused():
    with pytest.raises(BadInput, match="not UTF-8"):
        parse("café au lait".encode("latin-1"), PATH)


def test_a_rewrite_keeps_a_files_line_ends():
    entity = parse(FILE.replace("\n", "\r\n").encode(), PATH)

    assert render(replace(entity, type="robot")).decode() == FILE.replace("person", "robot").replace("\n", "\r\n")
