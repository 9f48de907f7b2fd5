"""Erasing an entity or a text for good."""

import hashlib
from collections.abc import Iterator

from gitmem.errors import BadInput, Outdated
from gitmem.memory import browse
from gitmem.memory.purge import run as purging
from gitmem.memory.purge.run import Extent, PurgeRequest
from gitmem.memory.upkeep.purge_preview import Losses, losses_of, other_copies
from gitmem.model.history.changes import digest
from gitmem.model.text import Json, count, quote, quote_all, shorten
from gitmem.store.write.options import Outcome
from gitmem.web.request import PageRequest
from gitmem.web.wording import for_page

_OUT_OF_REACH = "Out of reach: backups, other people's copies, agents' transcripts and the browser's history."


def purge(request: PageRequest) -> Json:
    """Purge an entity, or a `text`: from this scope and its forks, or from `everywhere`."""
    store, text = request.caller.store, request.get("text")
    for name in store.scopes():
        request.caller.for_writing(name)  # commits hand edits, so that they are purged too
    if text:
        wanted = purging.request_for_text(store, text, None if request.get("everywhere") else request.scope)
        wanted = wanted._replace(fallback=request.scope.name)
    else:
        wanted = purging.request_for_entity(store, request.scope, request.life.label)
    found = purging.purge_extents(store, wanted)
    losses = {extent.scope: losses_of(store, wanted, extent.scope) for extent in found}
    lost = [(scope, digest(changes), files, past) for scope, (changes, files, past) in losses.items()]
    seen = hashlib.sha256(ascii(lost).encode()).hexdigest()
    if request.options.previewed not in (None, seen):
        raise Outdated("The memory has changed since the preview, so nothing was done.", "Look at it again.")
    if request.options.dry_run:
        parts = [(request.scope, Outcome(None, [], [], remarks=list(_remarks(request, wanted, found))))]
        parts += [(store.scope(scope), _as_outcome(scope, own)) for scope, own in losses.items()]
        erases = [f"{count(one.holding, 'commit')} of {one.scope}" for one in found]
        return request.answer_for_scopes(parts) | {"seen": seen, "erases": erases}
    if not request.options.previewed:
        raise BadInput("Nothing is erased without a preview.", "Reload the page.")
    request.tidier.wait()  # its thread has the cache's files open
    remaining = purging.purge_history(store, wanted)
    notes = [*(f"It is still in {path}" for path in remaining), *other_copies(store, found, bool(text))]
    return {"subject": "Erased for good", "undo": None, "notes": list(map(for_page, notes))}


def _as_outcome(scope: str, losses: Losses) -> Outcome[None]:
    past = [f'Also from the history of {quote(name)} in {scope}: "{shorten(text, 500)}"' for name, text in losses.past]
    return Outcome(None, losses.changes, [], remarks=past, other_files=dict.fromkeys(losses.files, True))


def _remarks(request: PageRequest, wanted: PurgeRequest, found: list[Extent]) -> Iterator[str]:
    """Say what the purge takes that its changes do not show, and what it leaves."""
    store, text = request.caller.store, request.get("text")
    if len(wanted.target.names) > 1:
        yield f"It has had the names {quote_all(sorted(wanted.target.names))}, which all go."
    yield from purging.describe_namesakes(wanted)
    if text and (key := request.get("id")):
        for wording in browse.earlier_wordings(request.scope, key):
            if text.strip().casefold() not in wording.casefold():
                yield f"History keeps its earlier wording {quote(wording)}, unless you give words that both have."
    yield from purging.describe_longer_words(store, wanted)
    if holding := purging.scopes_left(store, wanted):
        yield f'It stays in {quote_all(holding)}, unless you choose "In every scope".'
    if found:
        yield from other_copies(store, found, is_text=False)
        yield _OUT_OF_REACH + " If it was a secret, rotate it." * bool(text)
