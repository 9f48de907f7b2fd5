"""Filling a scope with facts, and asking it."""

import json

from support import OPTIONS, run

from gitmem.memory import facts
from gitmem.memory.recall.search import recall_entries
from gitmem.memory.recall.unasked import bearing_on


def remember(scope, *texts, tier="confirmed", **options):
    return [facts.save(scope, OPTIONS, text, tier, **options).value.id for text in texts]


def import_facts(*records):
    """Import texts or records into the default scope, in one commit."""
    lines = (json.dumps({"fact": record} if isinstance(record, str) else record) for record in records)
    run("import", "-", input="\n".join(lines))


def found(scope, query, **options):
    return [memory.text for memory in recall_entries(scope, query, **options).entries]


def shown(scope, prompt):
    return [memory.text for memory in bearing_on([scope], prompt).entries]
