"""What an agent can mend: facts that are stale, and facts and passages that do not say when they matter."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gitmem.cache.view import View
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.fact_lists import Listed
from gitmem.model.cutting.blocks import is_fragment
from gitmem.model.facts import SearchEntry
from gitmem.store.scope import reads

_READ_AT_ONCE = 100


@reads
def untended(view: View, places: Sequence[str], before: str | None, limit: int) -> Listed:
    """List one page, newest first. Mending an entry does not move it, so no page repeats or skips any."""
    found = list(islice(_untended(view, places, before), limit))
    stale = {entry.id: reason for entry, reason in found if reason}
    return Listed([entry for entry, _ in found], found[-1][0].order if found else None, stale)


def _untended(view: View, places: Sequence[str], before: str | None) -> Iterator[tuple[SearchEntry, str]]:
    """Yield each entry, with the reason if it is stale. What is in every briefing needs no cues."""
    doubts, core = Doubts(view, places), set(view.notes.core())
    while entries := view.search.trusted_texts(before, _READ_AT_ONCE):
        for entry in (one for one in entries if one.entity not in core):
            doubt = doubts.of(entry)
            is_whole = entry.kind == "fact" or not is_fragment(entry.text)
            if doubt and doubt.is_stale:
                yield entry, doubt.reason
            elif is_whole and not (entry.when or entry.files or entry.tier == "working"):
                yield entry, ""
        before = entries[-1].order
