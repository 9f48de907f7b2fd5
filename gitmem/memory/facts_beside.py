"""Facts by their id or by a hook's line, where recall reads other scopes beside the one that is named."""

from collections.abc import Sequence
from typing import Literal

from gitmem.cache.view import View
from gitmem.errors import BadInput
from gitmem.memory import facts
from gitmem.memory.recall.given_back import Given, given_as, gone_as, read_line
from gitmem.model import limits
from gitmem.model.entity import Fact
from gitmem.model.facts import TRUSTED, SearchEntry, looks_like_id
from gitmem.model.text import quote
from gitmem.model.tiers import Tier
from gitmem.store.scope import Scope, reads
from gitmem.store.write.options import Outcome, WriteOptions


def holder_of(scopes: Sequence[Scope], key: str) -> Scope:
    """Return the first of these scopes that has a fact with this id, if only a reverted one, or else the first."""
    key = key.strip().lower()

    def has_reverted(view: View) -> bool:
        return bool((gone := view.departures.latest(key)) and gone.is_reverted)

    if len(scopes) == 1 or not looks_like_id(key):
        return scopes[0]
    found = {scope: ids for scope in scopes if (ids := {one.id for one in _by_id(scope, key)})}
    if len(found) > 1 and len(set().union(*found.values())) > 1:
        places = ", ".join(f"{one} in {scope.name}" for scope, ids in found.items() for one in sorted(ids))
        raise BadInput(f"{quote(key)} could be any of: {places}", "Give more of the id.")
    return next(iter(found), None) or next((scope for scope in scopes if scope.read(has_reverted)), scopes[0])


def live_copies(scopes: Sequence[Scope], key: str) -> list[str]:
    """Say which of the scopes after the first still have a fact that was retracted in that."""
    others = (one for one in scopes[1:] if any(not found.retracted for found in _by_id(one, key)))
    return [f"The scope {quote(one.name)} has the same fact, and there it is not retracted." for one in others]


def save(scopes: Sequence[Scope], options: WriteOptions, stated: Fact, entity: str | None) -> Outcome[facts.Saved]:
    """Save a fact in the first scope, with `replaces`, `until` and `files` as its writer gave them.

    A line that a hook gave from any of the scopes is a duplicate. A fact of another scope that it replaces is
    retracted there, and nothing of that is copied.
    """
    scope = scopes[0]
    limits.check_fact(Fact(stated.text))
    line = _as_line(scopes, stated.text.strip())
    stated = stated._replace(text=line.text) if line.is_marked else stated
    if found := _given(scopes, line, stated, entity):
        holder, given = found
        if given.kind == "fact" and holder is scope:
            stated, entity = stated._replace(text=given.text), given.entity
        elif not (stated.replaces or (given.kind == "passage" and stated.tier == "working")):
            said = f"It is in the scope {quote(holder.name)}, where update_memory or `gitmem correct` can change it."
            return _not_saved(given.id, "retracted" if given.retracted else "duplicate", given.tier, said)
    elif not stated.replaces and (key := next(filter(None, (gone_as(one, line) for one in scopes)), "")):
        return _not_saved(key, "retracted", stated.tier, "That line has been corrected or removed since it was given.")
    read_everywhere = scope.store.settings.scopes("scope.also")
    if options.actor.is_agent and scope.name in read_everywhere and not stated.replaces:
        for project in (one for one in scopes if one.name not in read_everywhere):  # where it would be given again
            if gone := facts.taken_back(project, stated, entity):
                return _not_saved(gone, "retracted", stated.tier, f"It was taken back in {quote(project.name)}.")
    if (holder := holder_of(scopes, stated.replaces)) is scope:
        return _save(scope, options, stated, entity)
    old = facts.get(holder, stated.replaces)
    outcome = _save(scope, options, stated._replace(replaces=""), entity)
    if stated.tier == "tentative" or outcome.value.status == "retracted":
        outcome.remarks.append(f"{old.id} is in the scope {quote(holder.name)}, and stays until it is retracted there.")
    else:
        facts.update(holder, options, old.id, retracted=True)
        said = f"{old.id} is now retracted in the scope {quote(holder.name)}."
        outcome.remarks.append(f"{said} `gitmem confirm {old.id}` brings it back.")
    return outcome


@reads
def _by_id(view: View, key: str) -> list[SearchEntry]:
    return view.search.by_id(key)


def _as_line(scopes: Sequence[Scope], text: str) -> Given:
    """Read a text as a hook's line. Brackets with an id that no fact has had are the writer's own."""
    line = read_line(text)

    def knows(view: View) -> bool:
        return bool(view.search.by_id(line.id) or view.departures.latest(line.id))

    return line if not line.id or any(one.read(knows) for one in scopes) else Given(text, "", is_marked=False)


def _given(scopes: Sequence[Scope], line: Given, stated: Fact, entity: str | None) -> tuple[Scope, SearchEntry] | None:
    """Find what the line gives, and where. Without marks, that must be of the `entity`, and be trusted."""
    if not (line.is_marked or line.text != stated.text.strip() or ": " in line.text):
        return None
    for scope in scopes:
        found = given_as(scope, line, is_own_scope=scope is scopes[0])
        if found and (
            line.is_marked or (entity in (None, found.entity) and (scope is scopes[0] or found.standing in TRUSTED))
        ):
            return scope, found
    return None


def _save(scope: Scope, options: WriteOptions, fact: Fact, entity: str | None) -> Outcome[facts.Saved]:
    return facts.save(
        scope, options, fact.text, fact.tier, fact.source, entity, fact.replaces, fact.until, fact.files, fact.when
    )


def _not_saved(key: str, status: Literal["duplicate", "retracted"], tier: Tier, remark: str) -> Outcome[facts.Saved]:
    return Outcome(facts.Saved(key, status, tier, []), [], [], remarks=[remark])
