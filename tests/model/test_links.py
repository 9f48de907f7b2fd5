from dataclasses import replace

import pytest
from hypothesis import given
from strategies import any_entities

from gitmem.model import notes
from gitmem.model.entity import Entity, Property
from gitmem.model.markdown import links, resolving


def targets(text):
    return [link.target for link in links.find(text)]


def test_every_form_of_link_is_found():
    text = "[[A]] [[B|label]] [[C#heading]] [[folder/D]] ![[E]] | [[F\\|in a table]] | [[ G ]] [[]] [[no\nway]]"

    assert targets(text) == ["A", "B", "C#heading", "folder/D", "E", "F", "G"]


@pytest.mark.parametrize(
    "text",
    [
        "`[[no]]` [[yes]]",
        "``a ` [[no]]`` [[yes]]",
        "a stray ` then\n\n[[yes]] and `[[no]]`",
        "`one\n[[no]]` [[yes]]",
        "```\n[[no]]\n```\n[[yes]]",
        "````md\n```\n[[no]]\n```\n````\n[[yes]]",
        "[[yes]]\n~~~\n[[no]]",
        "- item\n  ```\n  [[no]]\n  ```\n\n    [[yes]]",
        "> ```\n> [[no]]\n> ```\n[[yes]]",
        "Text:\n\n    [[no]]\n\n\t[[no]]\n\n[[yes]]",
        "- a `\n    - [[yes]] `",
    ],
)
def test_links_in_code_are_not_links(text):
    assert targets(text) == ["yes"]


ENTITIES = [
    Entity("Plan", path="work/Plan.md", properties=(Property("aliases", "aliases: [Roadmap, Note]"),)),
    Entity("home/Plan", path="home/Plan.md"),
    Entity("plan", path="x/plan~1.md"),
    Entity("Note", path="Note.md"),
    Entity("C#", path="lang/C#.md"),
    Entity("a/b", path="thing/a-b.md"),
    Entity("ガイド", path="カ\u3099イト\u3099.md"),
]


@pytest.mark.parametrize(
    ("target", "name"),
    [
        *(("Plan", "Plan"), ("plan", "plan"), ("Plan#Goals", "Plan"), ("Plan.md", "Plan"), ("work/Plan", "Plan")),
        *(("home/Plan", "home/Plan"), ("../home/Plan#^id", "home/Plan"), ("moved/Note", "Note"), ("NOTE", "Note")),
        *(("Roadmap", "Plan"), ("roadmap", "Plan"), ("Note", "Note"), ("C#", "C#"), ("C##Syntax", "C#")),
        *(("a/b", "a/b"), ("a-b", "a/b"), ("カ\u3099イト\u3099", "ガイド"), ("b", None), ("#Goals", None)),
    ],
)
def test_links_resolve_by_name_then_file_then_alias_then_case(target, name):
    handles = [handle for entity in ENTITIES for handle in resolving.handles(entity)]
    resolved = resolving.resolve(
        target, lambda key: [handle for handle in handles if resolving.key(handle.text) == key]
    )

    assert (resolved and resolved.handle.name) == name


@given(any_entities)
def test_an_echoed_reply_gives_back_exactly_the_note(entity):
    entity = replace(entity, note=f"{entity.note} [[A]]")
    expanded = entity.note + "\n" + notes.expansion("A", "[[B]]\n" + notes.expansion("B", "text"))
    reply = expanded + notes.details(entity) + notes.remark(notes.version(entity))

    assert notes.without_echo(reply) == notes.without_echo(entity.note) == entity.note
    assert notes.without_echo(f"{reply}\nAdded below") == f"{entity.note}\nAdded below"


def test_weight_flows_along_links():
    weights = notes.weights({"a": {"hub", "b"}, "b": {"hub"}, "hub": set(), "x": {"y"}, "y": {"x"}})

    assert weights == pytest.approx(
        {"a": 1, "b": 1.425, "hub": 1.425 + 0.85 * 1.425, "x": 1 / 0.15, "y": 1 / 0.15}, abs=1e-3
    )
