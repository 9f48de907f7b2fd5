"""The tools for single facts, which take a scope and a confidence tier."""

from gitmem.memory import facts
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model import times
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, count
from gitmem.model.tiers import TIERS
from gitmem.server.tools.arguments import array, boolean, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Toolset

MOST_RECALLED = 20
PAGE = 50
_EMBEDDING_SECONDS = 15  # clients give up on a call after about a minute
_TIER = {"tier": string(choices=TIERS)}
_UNTIL = "The last day that it holds, as YYYY-MM-DD"
_WHEN = (
    "Always give this: 2 to 4 phrases for the tasks, exact commands and error text at which it should come up. "
    'E.g. "adding a dependency, npm install, ERR_PNPM_OUTDATED_LOCKFILE"'
)
_FILES = "Paths, folders or globs, existing or not. It comes up when one is opened, so name the narrowest that fit"
_IN_DOUBT = "Check a memory marked stale before you rely on it, then confirm, correct or retract it."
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
            "until": string(_UNTIL),
            "when": string(_WHEN),
            "files": array(string(), _FILES),
            **REASON,
        },
    ),
)
def save_memory(call: Call) -> Reply:
    tier, source, replaces = call.get("tier", "tentative"), call.get("source", ""), call.get("replaces", "")
    entity = call["entity"] if call.get("entity", "").strip() else None
    ties = replaces, call.get("until", ""), call.get("files", ()), call.get("when", "")
    saved = call.done(facts.save(call.scope, call.options, call["fact"], tier, source, entity, *ties))
    if saved.status == "retracted":
        call.notices.append("Not saved: it was retracted. If it is true after all, bring it back with update_memory.")
    elif replaces and saved.tier == "tentative":
        call.notices.append("The older fact stays until this one is confirmed.")
    elif replaces and tier == "tentative":
        call.notices.append("The older fact stays, as a tentative call replaces nothing.")
    similar, brief = [facts.as_json(one, with_cues=False) for one in saved.similar], list(map(_brief, saved.similar))
    reply = {name: value for name, value in saved._asdict().items() if value or name != "stale"}
    return Reply(reply | {"similar": similar}, brief=reply | {"similar": brief})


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
    found = recall_entries(first, call["query"], call.get("tier"), limit, _EMBEDDING_SECONDS, also, call.actor.places)
    if found.is_weak:
        call.notices.append(ALL_WEAK)
    if found.tentative:
        call.notices.append(f'{count(found.tentative, "tentative fact")} also matched; see with tier "tentative".')
    if any(hit.stale for hit in found.hits):
        call.notices.append(_IN_DOUBT)
    call.notices += found.warnings
    memories = [facts.hit_as_json(hit, with_cues=False) for hit in found.hits]
    brief = [
        _brief(hit.entry, hit.stale, hit.scope if hit.scope != first.name else "", hit.match, hit.label)
        for hit in found.hits
    ]
    return Reply({"memories": memories}, brief={"memories": brief})


@TOOLSET.reads(
    "List the facts of every tier, newest first, a page at a time.",
    record(
        SCOPE,
        {
            **_TIER,
            "retracted": boolean("List the retracted ones instead"),
            "stale": boolean("Only those in doubt"),
            **CURSOR,
        },
    ),
)
def list_memories(call: Call) -> Reply:
    which = call.get("tier"), call.get("retracted", False), call.get("cursor"), PAGE
    page = facts.list_facts(call.existing_scope, *which, stale=call.get("stale", False), places=call.actor.places)
    if call.get("stale") and page.entries:
        call.notices.append(_IN_DOUBT)
    more = {"nextCursor": page.next_cursor} if page.next_cursor else {}
    memories = [facts.as_json(entry, page.stale.get(entry.id, "")) for entry in page.entries]
    brief = [_brief(entry, page.stale.get(entry.id, "")) for entry in page.entries]
    return Reply({"memories": memories} | more, brief={"memories": brief} | more)


@TOOLSET.deletes(
    "Promote, demote, correct, retract or bring back a fact, or say when it matters. Give the scope that it is in.",
    record(
        {"id": string()} | SCOPE,
        {
            **_TIER,
            "fact": string("The corrected text, which gets a new id"),
            "retracted": boolean("true hides it; false brings it back"),
            "until": string(f'{_UNTIL}, or ""'),
            "when": string("As in save_memory; replaces the old"),
            "files": array(string(), "Likewise"),
            **REASON,
        },
    ),
)
def update_memory(call: Call) -> Reply:
    changes = call.get("tier"), call.get("fact"), call.get("retracted"), call.get("until")
    cues = call.get("files"), call.get("when")
    key, entity, fact = call.done(facts.update(call.scope, call.options, call["id"], *changes, *cues))
    updated = {"id": key, "fact": fact.text, "tier": fact.tier, "entity": entity, "retracted": fact.retracted}
    updated |= {"until": fact.until} if fact.until else {}
    return Reply(updated, brief=updated)


def _brief(entry: SearchEntry, stale: str = "", scope: str = "", match: str = "", label: str = "") -> Json:
    """Describe a memory without what goes without saying: the usual tier and scope, and a name made from its text."""
    fields = {
        "id": entry.id,
        "entity": entry.name_terms and entry.kind != "relation" and entry.entity,
        "fact": entry.text,
        "tier": entry.tier != "confirmed" and entry.tier,
        "source": entry.source,
        "replaces": entry.replaces,
        "updated_at": times.local_day(entry.time),
        "until": entry.until,
        "stale": stale,
        "label": label,
        "scope": scope,
        "match": match,
    }
    return {name: value for name, value in fields.items() if value}
