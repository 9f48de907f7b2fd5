"""Filling a scope with facts, and asking it."""

import json
import re

from support import OPTIONS, run

from gitmem.memory import facts
from gitmem.memory.delivery.hooks import Hooks
from gitmem.memory.recall.search import recall_entries


def remember(scope, *texts, tier="confirmed", **options):
    return [facts.save(scope, OPTIONS, text, tier, **options).value.id for text in texts]


def import_facts(*records):
    """Import texts or records into the default scope, in one commit."""
    lines = (json.dumps({"fact": record} if isinstance(record, str) else record) for record in records)
    run("import", "-", input="\n".join(lines))


def found(scope, query, **options):
    return [memory.text for memory in recall_entries(scope, query, **options).entries]


def shown(scope, prompt):
    """The texts that the prompt hook gives, in order."""
    keys = re.findall(r" \[([0-9a-f]{8}), ", Hooks(scope.store, scope).for_prompt(prompt))
    return [entry.text for key in keys for entry in scope.read(lambda view, key=key: view.search.by_id(key))]
