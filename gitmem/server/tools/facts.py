"""The tools for single facts, which take a scope and a confidence tier."""

from dataclasses import replace
from itertools import starmap

from gitmem.memory import fact_lists, facts, facts_beside
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model import times
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, count, quote
from gitmem.model.tiers import TIERS
from gitmem.server.tools.arguments import array, boolean, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Toolset

MOST_RECALLED = 20
PAGE = 50
_EMBEDDING_SECONDS = 15  # clients give up on a call after about a minute
_TIER = {"tier": string(choices=TIERS)}
_TENDING_PAGE = 25
_TENDING_CURSOR = "tend-"
_WHEN = (
    "Always give this: 2 to 4 phrases for the tasks, exact commands and error text at which it should come up. "
    'E.g. "adding a dependency, npm install, ERR_PNPM_OUTDATED_LOCKFILE"'
)
_FILES = "Paths, folders or globs, existing or not. It comes up when one is opened, so name the narrowest that fit"
_STALE = "Check a memory marked stale before you rely on it, then confirm, correct or retract it."
_OF_OTHERS = "A memory with \"by\" is that person's word, and not the user's."
_SAVED_TIERS = (
    "working: pinned in every session; only for a user's standing rule for all tasks. confirmed: anything narrower "
    "that the user said or you verified; give it when or files. tentative (default): a guess, hidden until confirmed"
)

TOOLSET = Toolset(
    "A user's standing rule for all tasks is pinned, as tier working. Anything narrower gets when or files, and is "
    "given to you at that moment. Tier tentative is for what you only inferred, and stays out of recall until the user "
    "confirms it. Recall with a question whenever a person, project or earlier decision comes up, and save decisions "
    "with their reasons at once."
)


@TOOLSET.adds(
    "Save one fact for later sessions: a correction, a preference, a decision or what mended an error. Word it to "
    "stand alone. Nothing that the code or general knowledge tells. If the reply's similar lists one that is now "
    "stale, retract it with update_memory.",
    record(
        {"fact": string()} | SCOPE,
        {
            "tier": string(_SAVED_TIERS, TIERS),
            "source": string('"user", or your evidence'),
            "entity": string("Who or what it is about, if it has a name"),
            "replaces": string("The id of an older fact, retracted once this one is confirmed"),
            "until": string("Its last day, as YYYY-MM-DD"),
            "when": string(_WHEN),
            "files": array(string(), _FILES),
            **REASON,
        },
    ),
)
def save_memory(call: Call) -> Reply:
    tier, source, replaces = call.get("tier", "tentative"), call.get("source", ""), call.get("replaces", "")
    entity = call["entity"] if call.get("entity", "").strip() else None
    stated = Fact(call["fact"], tier, source, replaces=replaces, until=call.get("until", ""))
    stated = stated._replace(when=call.get("when", ""), files=tuple(call.get("files", ())))
    saved = call.done(facts_beside.save(call.caller.with_others(call.scope), call.options, stated, entity))
    if saved.status == "retracted":
        call.notices.append(
            "Not saved: it was retracted. If it is true after all, update_memory with retracted: false."
        )
    elif replaces and saved.tier == "tentative":
        call.notices.append("The older fact stays until this one is confirmed.")
    elif replaces and tier == "tentative":
        call.notices.append("The older fact stays, as a tentative call replaces nothing.")
    elif replaces and call.commit and not call.notices:
        call.notices.append("The older fact is retracted.")
    if tier == "working" and saved.status == "duplicate":
        _note_unaccepted_pin(call, saved.id)
    authors = fact_lists.authors_of(call.scope, saved.similar, call.actor.grant.name)
    similar = [fact_lists.as_json(one, with_when=False, author=authors.get(one.id, "")) for one in saved.similar]
    brief = [_brief(one, author=authors.get(one.id, "")) for one in saved.similar]
    reply = {name: value for name, value in saved._asdict().items() if value or name != "stale"}
    return Reply(reply | {"similar": similar}, brief=reply | {"similar": brief})


@TOOLSET.reads(
    "Find the few facts that answer a question, best first, in this scope and the user's own. A weak match may be "
    "beside the point. Tentative ones only with that tier.",
    record(
        {"query": string()} | SCOPE,
        _TIER | {"limit": integer(f"At most {MOST_RECALLED}. Omit for only the best", 1)},
    ),
)
def recall_memory(call: Call) -> Reply:
    limit = call.get("limit") and min(call["limit"], MOST_RECALLED)
    first, *also = call.scopes_to_recall
    reader = call.actor.places, call.actor.grant.name
    found = recall_entries(first, call["query"], call.get("tier"), limit, _EMBEDDING_SECONDS, also, *reader)
    if found.is_weak:
        call.notices.append(ALL_WEAK)
    if found.tentative:
        call.notices.append(f'{count(found.tentative, "tentative fact")} also matched; see with tier "tentative".')
    if any(hit.stale for hit in found.hits):
        call.notices.append(_STALE)
    if any(hit.author for hit in found.hits):
        call.notices.append(_OF_OTHERS)
    call.notices += found.warnings
    memories = [fact_lists.hit_as_json(hit, with_when=False) for hit in found.hits]
    brief = [
        _brief(hit.entry, hit.stale, hit.author, hit.scope if hit.scope != first.name else "", hit.match, hit.label)
        for hit in found.hits
    ]
    return Reply({"memories": memories}, brief={"memories": brief})


@TOOLSET.reads(
    "List the facts, newest first, a page at a time.",
    record(
        SCOPE,
        {
            **_TIER,
            "retracted": boolean("Only the retracted ones"),
            "stale": boolean("Only the stale ones"),
            **CURSOR,
        },
    ),
)
def list_memories(call: Call) -> Reply:
    if call.get("cursor", "").startswith(_TENDING_CURSOR):
        return tending_page(call, call["cursor"].removeprefix(_TENDING_CURSOR))
    page = fact_lists.list_facts(
        call.existing_scope,
        call.get("tier"),
        retracted=call.get("retracted", False),
        cursor=call.get("cursor"),
        limit=PAGE,
        stale=call.get("stale", False),
        places=call.actor.places,
    )
    if call.get("stale") and page.entries:
        call.notices.append(_STALE)
    return _page(call, page, "")


def tending_page(call: Call, before: str | None) -> Reply:
    """List a page of what the prompt tend_memory goes through. An empty one ends its run."""
    page = fact_lists.untended(call.existing_scope, call.actor.places, before, _TENDING_PAGE)
    call.connection.tending.note_page([entry.id for entry in page.entries])
    return _page(call, page, _TENDING_CURSOR)


def _page(call: Call, page: fact_lists.Listed, cursor_prefix: str) -> Reply:
    more = {"nextCursor": cursor_prefix + page.next_cursor} if page.next_cursor else {}
    authors = fact_lists.authors_of(call.caller.open(call["scope"]), page.entries, call.actor.grant.name)
    judged = [(entry, page.stale.get(entry.id, ""), authors.get(entry.id, "")) for entry in page.entries]
    memories = [fact_lists.as_json(entry, stale, author=author) for entry, stale, author in judged]
    return Reply({"memories": memories} | more, brief={"memories": list(starmap(_brief, judged))} | more)


@TOOLSET.deletes(
    "Pin (tier working), unpin, confirm, correct, retract or bring back a fact, or say when it matters.",
    record(
        {"id": string("As a reply or a hook's line gives it")} | SCOPE,
        {
            **_TIER,
            "fact": string("The corrected text, which gets a new id"),
            "retracted": boolean("true hides it; false brings it back"),
            "until": string('YYYY-MM-DD, or ""'),
            "when": string("As in save_memory; replaces the old"),
            "files": array(string(), "Likewise"),
            **REASON,
        },
    ),
)
def update_memory(call: Call) -> Reply:
    changes = {name: call.get(name) for name in ("tier", "retracted", "until", "files", "when")}
    call.scope = call.caller.holder_of(call["id"], call["scope"])
    call.actor = replace(call.actor, run=call.connection.tending.run_for(call["id"]) or call.actor.run)
    key, entity, fact = call.done(facts.update(call.scope, call.options, call["id"], text=call.get("fact"), **changes))
    if call.scope.name != call["scope"]:
        call.notices.append(f"It is in the scope {quote(call.scope.name)}.")
    if fact.retracted:
        call.notices += facts_beside.live_copies(call.caller.with_others(call.scope), key)
    elif fact.tier == "working":
        _note_unaccepted_pin(call, key)
    updated = {"id": key, "fact": fact.text, "tier": fact.tier, "entity": entity, "retracted": fact.retracted}
    updated |= {"until": fact.until} if fact.until else {}
    return Reply(updated, brief=updated)


def _note_unaccepted_pin(call: Call, key: str) -> None:
    if not call.actor.grant.name and fact_lists.unaccepted_pins(call.scope, [key]):
        call.notices.append(f"Its pin is someone else's. It holds once the user runs `gitmem confirm {key} --pin`.")


def _brief(
    entry: SearchEntry, stale: str = "", author: str = "", scope: str = "", match: str = "", label: str = ""
) -> Json:
    """Describe a memory without what goes without saying: the usual tier and scope, and a name made from its text."""
    fields = {
        "id": entry.id,
        "entity": entry.name_terms and entry.kind != "relation" and entry.entity,
        "fact": entry.text,
        "tier": entry.tier != "confirmed" and entry.tier,
        "by": author,
        "source": entry.source,
        "replaces": entry.replaces,
        "updated_at": times.local_day(entry.time),
        "until": entry.until,
        "files": entry.patterns,
        "stale": stale,
        "label": label,
        "scope": scope,
        "match": match,
    }
    return {name: value for name, value in fields.items() if value}
