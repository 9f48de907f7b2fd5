"""Saying when a passage of a note matters."""

from collections.abc import Sequence

from gitmem.cache.view import View
from gitmem.model import limits
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry, looks_like_id
from gitmem.model.markdown import passage_cues
from gitmem.model.search.entries import passages_of
from gitmem.model.text import shorten
from gitmem.store.write.draft import Draft


def find_passage(view: View, key: str) -> SearchEntry | None:
    found = view.search.by_id(key.strip().lower()) if looks_like_id(key) else []
    return found[0] if len(found) == 1 and found[0].kind == "passage" else None


def cue_passage(draft: Draft, entry: SearchEntry, when: str | None, files: Sequence[str] | None) -> Fact:
    """Replace a passage's `when`, its `files` or both. Return it as a fact with its cues."""
    entity = draft.get(entry.entity)
    assert entity, "the cache and the draft show the same commit"
    labels = passage_cues.labels(passages_of(entity))
    old_when, old_files = passage_cues.of(labels[entry.text], dict[str, str](entity.properties))
    cued = Fact(
        entry.text, when=old_when if when is None else when.strip(), files=old_files if files is None else tuple(files)
    )
    limits.check_fact(cued._replace(text=""))
    entity = passage_cues.only_for(entity, labels.values())
    draft.put(passage_cues.with_cues(entity, labels[entry.text], cued.when, cued.files))
    draft.subject = f"Say when it matters: {shorten(entry.text.splitlines()[-1])}"
    return cued
