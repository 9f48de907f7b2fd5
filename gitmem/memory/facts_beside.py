"""Facts by their id or by a hook's line, where recall reads other scopes beside the one that is named."""

from collections.abc import Sequence
from functools import partial

from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory import facts
from gitmem.memory.recall.given_back import given_as, read_line
from gitmem.model import limits
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry, looks_like_id
from gitmem.model.text import quote
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome, WriteOptions


def holder_of(scopes: Sequence[Scope], key: str) -> Scope:
    """Return the first of these scopes that has a fact with this id, if only a reverted one, or else the first."""
    key = key.strip().lower()

    def ids_in(view: View) -> set[str]:
        return {entry.id for entry in view.search.by_id(key)}

    def has_reverted(view: View) -> bool:
        return bool((gone := view.departures.latest(key)) and gone.is_reverted)

    if len(scopes) == 1 or not looks_like_id(key):
        return scopes[0]
    found = {scope: ids for scope in scopes if (ids := scope.read(ids_in))}
    if len(found) > 1 and len(set().union(*found.values())) > 1:
        places = ", ".join(f"{one} in {scope.name}" for scope, ids in found.items() for one in sorted(ids))
        raise BadInput(f"{quote(key)} could be any of: {places}", "Give more of the id.")
    return next(iter(found), None) or next((scope for scope in scopes if scope.read(has_reverted)), scopes[0])


def save(
    scopes: Sequence[Scope],
    options: WriteOptions,
    text: str,
    tier: Tier,
    source: str,
    entity: str | None,
    replaces: str,
    until: str,
    files: Sequence[str],
    when: str,
) -> Outcome[facts.Saved]:
    """Save a fact in the first scope. A line that a hook gave from any of them is a duplicate.

    If it replaces a fact of another scope, that one is retracted there, and nothing of it is copied.
    """
    scope = scopes[0]
    limits.check_fact(Fact(text))
    if (line := read_line(text.strip())).is_marked:
        text = line.text
    if line.is_marked or line.text != text.strip() or ": " in line.text:
        for one in scopes:
            given = one.read(partial(given_as, line=line, is_own_scope=one is scope))
            if given and (line.is_marked or entity in (None, given.entity)):
                if one is scope and given.kind == "fact":
                    text, entity = given.text, given.entity
                elif not replaces:
                    return _known(given, [] if one is scope else [f"It is in the scope {quote(one.name)}."])
                break
    holder = holder_of(scopes, replaces)
    if holder is scope:
        return facts.save(scope, options, text, tier, source, entity, replaces, until, files, when)
    old = facts.get(holder, replaces)
    outcome = facts.save(scope, options, text, tier, source, entity, "", until, files, when)
    if tier == "tentative" or outcome.value.status == "retracted":
        outcome.remarks.append(f"{old.id} is in the scope {quote(holder.name)}, and stays until it is retracted there.")
    else:
        facts.update(holder, options, old.id, retracted=True)
        outcome.remarks.append(f"{old.id} is now retracted in the scope {quote(holder.name)}.")
    return outcome


def _known(entry: SearchEntry, remarks: list[str]) -> Outcome[facts.Saved]:
    saved = facts.Saved(entry.id, "retracted" if entry.retracted else "duplicate", entry.tier, [])
    return Outcome(saved, [], [], remarks=remarks)
