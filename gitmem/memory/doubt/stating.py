"""What stating a fact does for later doubt: it cites the code, and a fact that is stated again becomes the newest."""

import time
from collections.abc import Collection, Sequence
from itertools import islice

from gitmem.errors import BadInput
from gitmem.memory.doubt.code import Code
from gitmem.memory.doubt.reasons import Doubts
from gitmem.model import times
from gitmem.model.cues import globs
from gitmem.model.doubt.citations import MOST_FILES, Citation, text_key
from gitmem.model.doubt.rivals import similar_observations
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import SearchEntry, fact_id
from gitmem.model.history.changes import compare
from gitmem.model.text import one_line, quote, quote_all
from gitmem.store.claims import plain_top
from gitmem.store.scope import Readable
from gitmem.store.write.draft import Draft

_MOST_COMPARED = 20  # of one call's observations
_MOST_REMARKS = 5


def checked_until(text: str) -> str:
    """Return an end as it is stored. Nothing stands for no end."""
    until = times.as_until(text, time.time()) if text.strip() else ""
    if until is None:
        raise BadInput(
            f"{quote(text)} is not a date.", 'Give the last day that it holds, as 2030-01-31, "Monday" or "3 days".'
        )
    return until


def redated(fact: Fact) -> Fact:
    """Return the fact with today's date. For that its line must change, so it gains a time or loses one."""
    return fact._replace(time="" if fact.time else times.iso(int(time.time())))


def checked_files(draft: Draft, code: Code, files: Sequence[str]) -> tuple[str, ...]:
    """Return `files` as they are stored, from the project's top. Remark on any that lies outside the project."""
    files = [pattern for file in files for pattern in globs.listed(file)]
    if len(files) > MOST_FILES:
        raise BadInput(f"A fact can have {MOST_FILES} files, not {len(files):,}.", "Give their folder, or a glob.")
    top = code.checkout.top if files and code.checkout else None
    if files and not top and draft.actor.places:
        top = plain_top(draft.view.repo, draft.view.scope, draft.actor.places[0])
    patterns = {file: code.pattern_for(file, top) for file in files}
    if outside := [file for file, pattern in patterns.items() if not pattern]:
        draft.remarks.append(f"Not tied to {quote_all(outside)}, as that is not within the project.")
    return tuple(dict.fromkeys(filter(None, patterns.values())))


def cite(draft: Draft, code: Code, entity: str, text: str, files: Sequence[str] = ()) -> None:
    """Have the commit record the code that a fact speaks of: what exists now of the paths in its text and `files`."""
    citation = code.cite(text, files)
    # One with no files ends what an earlier fact of the same text cited.
    if citation and (citation.files or draft.view.provenance.citation(entity, text)):
        draft.citations.append(citation)


def cite_again(draft: Draft, code: Code, entry: SearchEntry, text: str, files: Sequence[str] = ()) -> None:
    """Cite the code afresh for a fact that is confirmed, or corrected to `text`.

    A correction that names no other file goes on citing what it still names, even if that is gone or out of sight.
    """
    old = draft.view.provenance.citation(entry.entity, entry.text)
    if old is None:
        cite(draft, code, entry.entity, text, files)
        return
    kept = {path: uses for path, uses in old.files.items() if path in text or path not in entry.text}
    named = {path: {name: use for name, use in uses.items() if name in text} for path, uses in kept.items()}
    if code.is_cited_by(old):
        new = code.cite(text, [*kept, *files]) or code.citation(text, {})
        if text != entry.text and new.files.keys() <= named.keys():
            new = code.citation(text, {path: new.files.get(path, {}) | uses for path, uses in named.items()})
        draft.citations.append(new)
    elif text != entry.text:
        draft.citations.append(Citation(text_key(text), old.repository, old.commit, named))


def carry_citations(draft: Draft, source: Readable) -> None:
    """Have the facts that the draft takes from another scope cite what they cite there."""
    arriving = [(one.name, fact.text) for one in compare(*draft.differences()) for fact in one.facts_added]
    cited = source.read(lambda view: [view.provenance.citation(*fact) for fact in arriving])
    draft.citations += [citation for citation in cited if citation and citation.files]


def state_observations(draft: Draft, code: Code, entity: Entity, texts: Sequence[str]) -> Entity:
    """Cite the code for observations that are being added, and remark on those that they may replace.

    Return the entity with a new date for each that it has already and that a newer one rivals.
    """
    known, stated, now = set(entity.observations), set(texts), time.time()
    ended = (
        fact for fact in entity.facts if fact.until and fact.text in stated and (times.end_of(fact.until) or now) < now
    )
    for fact in islice(ended, _MOST_REMARKS):
        key = fact_id(entity.name, fact.text)
        draft.remarks.append(f"{quote(fact.text)} held until {one_line(fact.until)}. If it holds again, confirm {key}.")
    for number, text in enumerate(dict.fromkeys(texts)):
        similar = similar_observations(entity, text, stated) if number < _MOST_COMPARED else []
        if text not in known:
            cite(draft, code, entity.name, text)
        elif similar and _has_newer_rival(draft, entity.name, text, stated):
            entity = entity.with_facts(redated(fact) for fact in entity.facts if fact.text == text)
        else:
            continue
        if similar and len(draft.remarks) < _MOST_REMARKS:
            draft.remarks.append(f"{quote(text)} may replace {quote_all(similar)}; delete what no longer holds.")
    return entity


def _has_newer_rival(draft: Draft, entity: str, text: str, beside: Collection[str]) -> bool:
    doubts = (Doubts(draft.view).by_rival(entry) for entry in draft.view.search.by_id(fact_id(entity, text)))
    return any(doubt and doubt.rival and doubt.rival.text not in beside for doubt in doubts)
