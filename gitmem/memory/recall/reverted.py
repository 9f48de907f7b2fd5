"""Facts that a person has reverted or corrected. Like retracted ones, they are not saved again."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.memory.recall.given_back import read_line
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry, fact_id, looks_like_id, name_for
from gitmem.model.text import one_line, quote, shorten
from gitmem.model.tiers import Tier
from gitmem.store.write.draft import Draft


def reverted_twin(view: View, text: str, entity: str | None, is_agent: bool) -> str | None:
    """Return the id of a reverted fact that this one repeats. An undo, which mends a slip, binds only agents."""
    for said, is_about in _readings(view, text, entity):
        for gone in view.departures.reverted_alike(said):
            if is_about(gone.entity, gone.text) and (is_agent or gone.op != "undo"):
                return gone.id
    return None


def refuse_old_wording(view: View, fact: Fact, entity: str | None) -> None:
    """Refuse what a fact said before a person corrected it, unless that is to replace what it says now."""
    for now in _corrections(view, fact.text, entity):
        if now.id != fact.replaces:
            raise Refused(
                f"Not saved: a person has corrected that. What holds now is {now.id}: {one_line(now.text)}",
                f'If it has since changed back, save it in "{view.scope}" with replaces: "{now.id}".',
            )


def without_old_wordings(draft: Draft, name: str, texts: Iterable[str]) -> list[str]:
    """Leave out of an agent's observations what a person has corrected, and remark on what holds now."""
    held = set(entity.observations if (entity := draft.get(name)) else ())
    kept = []
    for text in dict.fromkeys(texts):
        if draft.actor.is_agent and text not in held and (now := next(_corrections(draft.view, text, name), None)):
            draft.remarks.append(
                f"Not added: a person has corrected {quote(text)}. What holds now is {now.id}: {one_line(now.text)}"
            )
        else:
            kept.append(text)
    return kept


def _corrections(view: View, text: str, entity: str | None) -> Iterator[SearchEntry]:
    """Yield the facts that hold in place of this one, which a person has corrected."""
    for said, is_about in _readings(view, text, entity):
        for old in view.corrected_alike(said):
            if is_about(*old):
                for holder, new in sorted(view.provenance.successors(*old)):
                    names = view.provenance.names(holder)
                    yield from (now for now in view.search.alike(new) if now.entity in names and not now.retracted)


def _readings(view: View, text: str, entity: str | None) -> Iterator[tuple[str, Callable[[str, str], bool]]]:
    """Yield each fact that the text can be read as, with a test of whether an earlier one was about the same thing."""

    def is_about(name: str | None, said: str, old_entity: str, old_text: str) -> bool:
        if name is None or name in {*view.provenance.names(old_entity), *view.history.lives.renamed_with(old_entity)}:
            return True
        return said == text and old_entity.startswith(name_for(old_text, lambda _: False))  # it stood alone

    for name, said in ((entity, text), *read_line(text).readings()):
        yield said, partial(is_about, name, said)


def bring_back(draft: Draft, key: str, tier: Tier | None) -> tuple[str, str, Fact] | None:
    """If the id is a reverted fact's, put that back, with no pin. Return its id, its entity and the fact."""
    view, key = draft.view, key.strip().lower()
    gone = view.departures.latest(key) if looks_like_id(key) and not view.search.by_id(key) else None
    if not (gone and gone.is_reverted):
        return None
    former = view.snapshot(view.resolve(gone.commit).parent).get(gone.entity)
    assert former, "the revert took the fact from it"
    old = next(fact for fact in former.facts if fact.text == gone.text)
    fact = old._replace(tier=tier or "confirmed", retracted=False, replaces="", time="")
    holder = draft.holder(former) or draft.get(former.name) or draft.new(former.name, former.type)
    draft.put(holder.with_facts([fact]))
    draft.subject = f"Bring back: {shorten(fact.text)}"
    return fact_id(holder.name, fact.text), holder.name, fact
