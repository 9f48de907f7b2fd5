"""Facts that a person has reverted. Like retracted ones, they are not saved again, and can be brought back."""

from gitmem.memory.recall.given_back import read_line
from gitmem.model.entity import Fact
from gitmem.model.facts import fact_id, looks_like_id, name_for
from gitmem.model.text import shorten
from gitmem.model.tiers import Tier
from gitmem.store.write.draft import Draft


def reverted_twin(draft: Draft, text: str, entity: str | None) -> str | None:
    """Return the id of a reverted fact that this one repeats. An undo, which mends a slip, binds only agents."""
    view = draft.view
    for name, said in ((entity, text), *read_line(text).readings()):
        for gone in view.departures.reverted_alike(said):
            stood_alone = gone.entity.startswith(name_for(gone.text, lambda _: False))
            is_here = name in (None, gone.entity, *view.history.lives.renamed_with(gone.entity))
            if (is_here or (stood_alone and said == text)) and (draft.actor.is_agent or gone.op != "undo"):
                return gone.id
    return None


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
