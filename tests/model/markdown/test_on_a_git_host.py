"""A scope's files say nothing untrue where they are shown as rendered Markdown."""

import re

import pytest
from markdown_it import MarkdownIt
from support import OPTIONS

from gitmem.memory import facts
from gitmem.model.markdown import entity_file


def test_a_retracted_or_tentative_fact_looks_so_and_an_entity_with_no_type_is_not_filed_as_unknown(scope):
    facts.save(scope, OPTIONS, "Likes tea", "confirmed", entity="Alice")
    facts.save(scope, OPTIONS, "May like chess", "tentative", entity="Alice")
    wrong = facts.save(scope, OPTIONS, "Lives in ~Rome~.", "confirmed", entity="Alice").value.id
    facts.update(scope, OPTIONS, wrong, retracted=True)

    shown = re.sub("<!--.*?-->", "", MarkdownIt().render((scope.path / "entities/Alice.md").read_text()))
    assert re.findall("<li>(.*)</li>", shown) == [
        "Likes tea",
        "May like chess <em>(tentative)</em>",
        "<del>Lives in ~Rome~.</del>",
    ]


@pytest.mark.parametrize(("text", "mark"), [("<del>x</del>", "retracted"), ("x *(tentative)*", "tier: tentative")])
def test_a_text_of_an_earlier_format_that_only_looks_marked_reads_whole(text, mark):
    (fact,) = entity_file.parse(f"## Observations\n- {text} <!-- {mark} -->\n".encode(), "A.md").facts

    assert fact.text == text
