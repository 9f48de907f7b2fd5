"""The tools for single facts, which take a scope and a confidence tier."""

from gitmem.memory import facts
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model import times
from gitmem.model.entity import TIERS
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, count
from gitmem.server.tools.arguments import boolean, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Toolset

MOST_RECALLED = 20
PAGE = 50
_EMBEDDING_SECONDS = 15  # clients give up on a call after about a minute
_TIER = {"tier": string(choices=TIERS)}
_SAVED_TIERS = (
    "confirmed: the user stated it, or you verified it. working: confirmed, and to be in every briefing. "
    "tentative (default): inferred; recall leaves it out"
)

TOOLSET = Toolset(
    "Give the evidence for what you verified in source. Tier tentative is for what you only inferred, and stays out of "
    "recall until the user confirms it. Tier working is a confirmed fact that every session should start with. "
    "Recall with a question whenever a person, project or earlier decision comes up, and save decisions with their "
    "reasons at once."
)


@TOOLSET.adds(
    "Save one fact that you will need again: a premise, a decision or a preference. No general knowledge, "
    "and one fact a call, worded to stand alone. A duplicate or a retracted fact is not saved again. If the "
    "reply's similar lists one that is now stale, retract it with update_memory.",
    record(
        {"fact": string()} | SCOPE,
        {
            "tier": string(_SAVED_TIERS, TIERS),
            "source": string("Where you learned it, or your evidence"),
            "entity": string("Who or what it is about; created if new"),
            "replaces": string("The id of an older fact, retracted once this one is confirmed"),
            **REASON,
        },
    ),
)
def save_memory(call: Call) -> Reply:
    tier, source, replaces = call.get("tier", "tentative"), call.get("source", ""), call.get("replaces", "")
    entity = call["entity"] if call.get("entity", "").strip() else None
    saved = call.done(facts.save(call.scope, call.options, call["fact"], tier, source, entity, replaces))
    if saved.status == "retracted":
        call.notices.append("Not saved: it was retracted. If it is true after all, bring it back with update_memory.")
    elif replaces and saved.tier == "tentative":
        call.notices.append("The older fact stays until this one is confirmed.")
    elif replaces and tier == "tentative":
        call.notices.append("The older fact stays, as a tentative call replaces nothing.")
    similar, brief = list(map(facts.as_json, saved.similar)), list(map(_brief, saved.similar))
    return Reply(saved._asdict() | {"similar": similar}, brief=saved._asdict() | {"similar": brief})


@TOOLSET.reads(
    "Find the few facts, relations and note passages that answer a question, best first. A weak match may be beside "
    "the point. Only confirmed and working ones, unless tier names another.",
    record(
        {"query": string()} | SCOPE,
        _TIER | {"limit": integer(f"Fill up to this many, at most {MOST_RECALLED}. Omit for only the best", 1)},
    ),
)
def recall_memory(call: Call) -> Reply:
    limit = call.get("limit") and min(call["limit"], MOST_RECALLED)
    first, *also = call.scopes_to_recall
    found = recall_entries(first, call["query"], call.get("tier"), limit, _EMBEDDING_SECONDS, also)
    if found.is_weak:
        call.notices.append(ALL_WEAK)
    if found.tentative:
        call.notices.append(f'{count(found.tentative, "tentative fact")} also matched; see with tier "tentative".')
    call.notices += found.warnings
    memories = list(map(facts.hit_as_json, found.hits))
    brief = [_brief(hit.entry, hit.scope if hit.scope != first.name else "", hit.match) for hit in found.hits]
    return Reply({"memories": memories}, brief={"memories": brief})


@TOOLSET.reads(
    "List the facts of every tier, newest first, a page at a time.",
    record(SCOPE, _TIER | {"retracted": boolean("List the retracted ones instead")} | CURSOR),
)
def list_memories(call: Call) -> Reply:
    retracted = call.get("retracted", False)
    page = facts.list_facts(call.existing_scope, call.get("tier"), retracted, call.get("cursor"), PAGE)
    more = {"nextCursor": page.next_cursor} if page.next_cursor else {}
    memories, brief = list(map(facts.as_json, page.entries)), list(map(_brief, page.entries))
    return Reply({"memories": memories} | more, brief={"memories": brief} | more)


@TOOLSET.deletes(
    "Promote, demote, correct, retract or bring back a fact. Give the scope that it is in.",
    record(
        {"id": string()} | SCOPE,
        {
            **_TIER,
            "fact": string("The corrected text, which gets a new id"),
            "retracted": boolean("true hides it; false brings it back"),
            **REASON,
        },
    ),
)
def update_memory(call: Call) -> Reply:
    key, entity, fact = call.done(
        facts.update(call.scope, call.options, call["id"], call.get("tier"), call.get("fact"), call.get("retracted"))
    )
    updated = {"id": key, "fact": fact.text, "tier": fact.tier, "entity": entity, "retracted": fact.retracted}
    return Reply(updated, brief=updated)


def _brief(entry: SearchEntry, scope: str = "", match: str = "") -> Json:
    """Describe a memory without what goes without saying: the usual tier and scope, and a name made from its text."""
    fields = {
        "id": entry.id,
        "entity": entry.name_terms and entry.kind != "relation" and entry.entity,
        "fact": entry.text,
        "tier": entry.tier != "confirmed" and entry.tier,
        "source": entry.source,
        "replaces": entry.replaces,
        "updated_at": times.local_day(entry.time),
        "scope": scope,
        "match": match,
    }
    return {name: value for name, value in fields.items() if value}
