"""Knowing what was purged when it comes again, without keeping it.

This machine records salted hashes of each purged text and entity, with the scope that held it and that scope's sources.
A source that still has a text matches the hash, and so supplies the words to erase. An entity is only recognised.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from operator import xor
from pathlib import Path

from gitmem.cache.view import View
from gitmem.memory.purge.erase import WHITE_SPACE, Target
from gitmem.memory.purge.records import files_of, source_keys, sources_of
from gitmem.memory.purge.words import is_in
from gitmem.model.entity import Entity
from gitmem.model.text import Json, encoding_of, nfc
from gitmem.store.scope import Scope
from gitmem.store.state import PURGES, StateFile
from gitmem.store.store import Store

_END_WORDS = 4  # at most, in each end of a sentence
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_LINE_OF_ITS_OWN = re.compile(r"\n[ \t>]*(?:(?=\n)|(?:[-*+]|\d+[.)])\s|(?=\|))|^#+ .*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


class PurgedEntity:
    """Recognises one purged entity. `is_known` says that the candidate comes from a source that its scope had."""

    def __init__(self, salt: str, record: Json) -> None:
        self._salt = salt
        self.sources, self.files = set[str](record["sources"]), set[str](record["files"])
        self._names, self._sentences, self._ends = (set[str](record[kind]) for kind in ("names", "sentences", "ends"))

    def is_called(self, name: str) -> bool:
        return _hash(self._salt, _plain(name)) in self._names

    def is_namesake(self, said: set[str], is_known: bool) -> bool:
        """Say whether an entity of its name, with these sentences, is a wholly different one."""
        if not said or self._shared(said):
            return False
        if not is_known:
            return True
        # An edit leaves one end of a sentence as it was.
        runs = _hashes(self._salt, (run for sentence in said for run in _runs(sentence)))
        return 2 * len(self._ends.intersection(runs)) < min(len(self._ends), 2 * len(said))

    def is_most_of(self, said: set[str], is_known: bool) -> bool:
        """Say whether an entity of another name, with these sentences, is this one."""
        shared, own = self._shared(said), len(self._sentences)
        enough = min(2, own) if is_known else max(2, own // 2 + 1)
        return shared > 0 and shared >= enough and 2 * shared >= len(said)

    def has_said(self, said: set[str]) -> bool:
        return self._shared(said) > 0

    def _shared(self, said: set[str]) -> int:
        return len(self._sentences.intersection(_hashes(self._salt, said)))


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
        """Find the purged texts, in lower case. Only a stretch that has a text's length and checksum is hashed."""
        data = _plain(text) if self._texts else b""
        running, found = bytes(accumulate(data, xor, initial=0)), set()
        for entry in self._texts:
            length, checksum = map(int, entry.split()[:2])
            if length <= len(data):
                checksums = int.from_bytes(running[length:]) ^ int.from_bytes(running[:-length])
                for match in re.finditer(re.escape(bytes([checksum])), checksums.to_bytes(len(running) - length)):
                    if entry.endswith(_hash(self._salt, stretch := data[match.start() : match.start() + length])):
                        found.add(stretch.decode())
                        break
        return {one for one in found if is_in(one, data.decode())}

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


def sentences_of(entity: Entity) -> set[str]:
    return _sentences([entity.note, *(fact.text for fact in entity.facts)])


def writings(entity: Entity) -> Iterator[str]:
    yield from map(with_spaces, (entity.name, entity.path, *entity.formerly))
    yield from (entity.type, entity.note, entity.stored.decode(encoding_of(entity.stored), "replace"))
    yield from (text for fact in entity.facts for text in fact.writings)
    yield from (text for pair in (*entity.relations, *entity.properties) for text in pair)


def with_spaces(name: str) -> str:
    """Return a name both as it is and with a space for each dash, as a file's name may have those."""
    return f"{name}\0{name.replace('-', ' ')}"


def _is_tied(scope: Scope, sources: set[str], other: Scope, others_sources: Iterable[str]) -> bool:
    """Say whether two scopes are one, or share a source or their history."""
    return scope.name == other.name or not sources.isdisjoint(others_sources) or bool(scope.roots() & other.roots())


def _description(store: Store, salt: str, scope: Scope, target: Target) -> Json:
    texts, names = map(_plain, target.texts), target.unique_names
    lines = {line.strip() for text in target.held if "\n" in text for line in text.split("\n")}
    said = own = _sentences(target.held - lines)
    if said:  # what another entity says too is no sign of this one
        own = said - scope.read(lambda view: _said_by_others(view, names.union(target.absorbed)))
    return {
        "texts": [f"{len(text)} {[*accumulate(text, xor)][-1]} {_hash(salt, text)}" for text in texts],
        "names": _hashes(salt, names),
        "files": sorted(files_of(store, scope.name, target)),
        "sentences": _hashes(salt, own),
        "ends": _hashes(salt, (end for sentence in said for end in _ends(sentence))),
    }


def _said_by_others(view: View, names: set[str]) -> set[str]:
    others = (view.present.get(name) for name in view.history.all_names() if name not in names)
    return {sentence for entity in others if entity for sentence in sentences_of(entity)}


def _sentences(texts: Iterable[str]) -> set[str]:
    """Return the words of each sentence in these facts or notes, however it is wrapped. A heading is none."""
    blocks = (block for text in texts for block in _LINE_OF_ITS_OWN.split(f"\n{text}"))
    found = (one for block in blocks for one in _SENTENCE_END.split(re.sub(WHITE_SPACE, " ", block)))
    return {" ".join(_WORD.findall(nfc(sentence).lower())) for sentence in found} - {""}


def _ends(sentence: str) -> tuple[str, str]:
    words = sentence.split()
    length = min(_END_WORDS, max(1, len(words) // 2))
    return " ".join(words[:length]), " ".join(words[-length:])


def _runs(sentence: str) -> Iterator[str]:
    """Yield each run of words that could have been the end of a sentence."""
    words = sentence.split()
    return (" ".join(words[at : at + 1 + more]) for at in range(len(words)) for more in range(_END_WORDS))


def _hashes(salt: str, texts: Iterable[str]) -> list[str]:
    return sorted({_hash(salt, _plain(text)) for text in texts})


def _plain(text: str) -> bytes:
    """Return bytes that are equal for texts which a purge takes for the same."""
    lowered = nfc(text).replace("İ", "i").lower().replace("ς", "σ")
    return re.sub(WHITE_SPACE, " ", lowered).encode(errors="replace")


def _hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()[:16]
