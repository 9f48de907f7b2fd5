"""A person's document keeps its shape when one of its facts or relations changes."""

from dataclasses import replace

import pytest

from gitmem.model.entity import Fact, Relation
from gitmem.model.markdown import entity_file

DOCUMENT = """# Outage

## Observations
1. Run A failed
2. Retried
3. Run B failed
4. Retried

All of these were on staging.

## Conclusion
See step 4.
"""

CHANGES = {
    "adds": (lambda old: old.with_facts([Fact("Is fixed")]), "4. Retried\n", "4. Retried\n- Is fixed\n"),
    "removes": (lambda old: replace(old, facts=old.facts[1:]), "1. Run A failed\n", ""),
    "corrects": (lambda old: replace(old, facts=(*old.facts[:2], Fact("B hung"))), "3. Run B failed", "3. B hung"),
    "rewords": (lambda old: replace(old, note=old.note.replace("staging", "(purged)")), "staging", "(purged)"),
    "relates": (
        lambda old: old.with_relations([Relation("hit", "Billing")]),
        "step 4.\n",
        "step 4.\n\n## Relations\n- hit [[Billing]]\n",
    ),
    "appends": (lambda old: replace(old, note=f"{old.note}\n\nAsk Ines."), "step 4.\n", "step 4.\n\nAsk Ines.\n"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_lines_of_a_change_differ(change, ending):
    changed, old, new = CHANGES[change]
    entity = changed(entity_file.parse(DOCUMENT.replace("\n", ending).encode(), "Outage.md"))

    assert entity_file.render(entity).decode() == DOCUMENT.replace(old, new).replace("\n", ending)


def test_a_change_that_cannot_be_made_in_place_still_reads_rightly():
    old = entity_file.parse(DOCUMENT.encode(), "Outage.md")
    new = replace(old, note="Was a false alarm.", facts=old.facts[::-1])

    assert entity_file.parse(entity_file.render(new), "Outage.md") == new
