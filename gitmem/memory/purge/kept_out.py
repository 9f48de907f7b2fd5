"""Knowing what was purged when it comes again, without keeping it.

This machine records salted hashes of each purged text and entity, with the scope that held it and that scope's sources.
A source that still has a text matches the hash, and so supplies the words to erase. An entity is only recognised.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from gitmem.cache.view import View
from gitmem.memory.purge.erase import Target
from gitmem.memory.purge.records import files_of, source_keys, sources_of
from gitmem.model.purge.hashes import (
    PurgedEntity,
    ends_of,
    hashes_of,
    sentences_in,
    sentences_of,
    text_record,
    texts_in,
)
from gitmem.model.text import Json
from gitmem.store.scope import Scope
from gitmem.store.state import PURGES, StateFile
from gitmem.store.store import Store


class KeptOut:
    """Recognises what stays out of one scope, when an import brings it the files at these paths."""

    def __init__(self, store: Store, scope: Scope, paths: Iterable[Path] = ()) -> None:
        state = StateFile(store.repo, PURGES).read()
        records = state.get("purges", [])
        if records:
            arriving, own = source_keys(paths), sources_of(store, scope.name)
            records = [
                one
                for one in records
                if not arriving.isdisjoint(one["sources"])
                or (scope.name not in one["spared"] and _is_tied(scope, own, store.scope(one["scope"]), one["sources"]))
            ]
        self._salt = state.get("salt", "")
        self._texts = {text for one in records for text in one["texts"]}
        self.entities = [PurgedEntity(self._salt, one) for one in records if one["names"] or one["sentences"]]

    def __bool__(self) -> bool:
        return bool(self._texts or self.entities)

    def texts_in(self, text: str) -> set[str]:
        return texts_in(self._salt, self._texts, text)

    def is_name(self, name: str) -> bool:
        return any(one.is_called(name) for one in self.entities)


def last_purge(store: Store) -> str:
    """Return what differs once a purge has begun to take effect, and again once it is finished."""
    path = StateFile(store.repo, PURGES).path
    return f"{path.stat().st_mtime_ns} {store.purge_journal.is_unfinished}" if path.exists() else ""


def keep_out(store: Store, targets: Mapping[str, Target]) -> None:
    """Record what is about to be purged from each of the scopes that hold it."""
    sources = {name: sources_of(store, name) for name in {*store.scopes(), *targets}}
    with store.edit_state(PURGES) as state:
        salt, records = state.setdefault("salt", os.urandom(16).hex()), state.setdefault("purges", [])
        for name, target in targets.items():
            scope, others = store.scope(name), sorted(sources.keys() - targets.keys())
            spared = [one for one in others if _is_tied(store.scope(one), sources[one], scope, sources[name])]
            record = {"scope": name, "sources": sorted(sources[name]), "spared": spared}
            if (record := record | _description(store, salt, scope, target)) not in records:
                records.append(record)


def _is_tied(scope: Scope, sources: set[str], other: Scope, others_sources: Iterable[str]) -> bool:
    """Say whether two scopes are one, or share a source or their history."""
    return scope.name == other.name or not sources.isdisjoint(others_sources) or bool(scope.roots() & other.roots())


def _description(store: Store, salt: str, scope: Scope, target: Target) -> Json:
    names = target.unique_names
    lines = {line.strip() for text in target.held if "\n" in text for line in text.split("\n")}
    said = own = sentences_in(target.held - lines)
    if said:  # what another entity says too is no sign of this one
        own = said - scope.read(lambda view: _said_by_others(view, names.union(target.absorbed)))
    return {
        "texts": [text_record(salt, text) for text in target.texts],
        "names": hashes_of(salt, names),
        "files": sorted(files_of(store, scope.name, target)),
        "sentences": hashes_of(salt, own),
        "ends": hashes_of(salt, (end for sentence in said for end in ends_of(sentence))),
    }


def _said_by_others(view: View, names: set[str]) -> set[str]:
    others = (view.present.get(name) for name in view.history.all_names() if name not in names)
    return {sentence for entity in others if entity for sentence in sentences_of(entity)}
