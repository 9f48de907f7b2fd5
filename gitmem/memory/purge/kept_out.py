"""Knowing what was purged when an import brings it again, without keeping it.

This machine records a salted hash of each purged text, and of each name and sentence of a purged entity. A source that
still has one matches the hash, and so supplies the words to erase.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from operator import xor

from gitmem.memory.purge.erase import WHITE_SPACE, Target
from gitmem.model.text import Json, fold, nfc
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_STATE = "purged"
_KINDS = ("texts", "names", "sentences", "telling")
# A shorter sentence, such as "Likes tea", may as well be said of something else.
_TELLING_WORDS = 4
_TELLING_BYTES = 20
_LINE_OF_ITS_OWN = re.compile(r"\n[ \t>]*(?:(?=\n)|(?:[-*+]|\d+[.)])\s|(?=\|))|^#+ .*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


class KeptOut:
    """Recognises what was purged from one scope."""

    def __init__(self, store: Store, scope: Scope) -> None:
        state = StateFile(store.repo, _STATE).read()
        own = _record_of(store, state, scope.name)
        self._salt = state.get("salt", "")
        self._texts = {*own["texts"], *state.get("everywhere", ())}
        self._names, self._sentences, self._telling = (set(own[kind]) for kind in _KINDS[1:])

    def __bool__(self) -> bool:
        return bool(self._texts or self._names or self._sentences)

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
        return found

    def is_name(self, name: str) -> bool:
        return bool(self._names) and _hash(self._salt, _plain(name)) in self._names

    def is_sentence(self, sentence: str) -> bool:
        return _hash(self._salt, _plain(sentence)) in self._sentences

    def is_telling(self, sentence: str) -> bool:
        """Say whether the sentence is a purged entity's, and unlikely to be said of anything else."""
        return _hash(self._salt, _plain(sentence)) in self._telling


def keep_out(store: Store, targets: Mapping[str, Target], is_everywhere: bool) -> None:
    """Record what is purged from each scope. A text that goes from everywhere stays out of later scopes too."""
    with store.edit_state(_STATE) as state:
        salt = state.setdefault("salt", os.urandom(16).hex())
        records = {scope: _record_of(store, state, scope) for scope in targets}
        for scope, target in targets.items():
            new = _hashes(salt, target)
            if is_everywhere:
                state["everywhere"] = sorted({*state.get("everywhere", ()), *new["texts"]})
            else:
                state.setdefault("scopes", {})[scope] = {
                    kind: sorted({*records[scope][kind], *new[kind]}) for kind in _KINDS
                }


def sentences(text: str) -> Iterator[str]:
    """Yield the sentences of a fact or a note, however it is wrapped, without their full stops. A heading is none."""
    for block in _LINE_OF_ITS_OWN.split(f"\n{text}"):
        for sentence in _SENTENCE_END.split(re.sub(WHITE_SPACE, " ", block)):
            if any(map(str.isalnum, sentence)):
                yield sentence.strip().rstrip(".")


def _hashes(salt: str, target: Target) -> dict[str, list[str]]:
    said = {sentence for text in target.held.union(*target.absorbed.values()) for sentence in sentences(text)}
    texts = [_plain(text) for text in target.texts]
    return {
        "texts": [f"{len(text)} {[*accumulate(text, xor)][-1]} {_hash(salt, text)}" for text in texts],
        "names": [_hash(salt, _plain(name)) for name in target.names - target.reused],
        "sentences": [_hash(salt, _plain(sentence)) for sentence in said],
        "telling": [_hash(salt, _plain(sentence)) for sentence in said if _is_telling(sentence, target.names)],
    }


def _is_telling(sentence: str, names: set[str]) -> bool:
    is_long = len(sentence.split()) >= _TELLING_WORDS or len(_plain(sentence)) >= _TELLING_BYTES
    return is_long or any(f" {fold(name)} " in f" {fold(sentence)} " and name != sentence for name in names)


def _record_of(store: Store, state: Json, scope: str) -> Json:
    """Return the scope's record. A fork that has none starts with that of a scope whose history it shares."""
    records = state.get("scopes", {})
    if records and scope not in records:
        roots = store.scope(scope).roots()
        scope = next((name for name in records if roots & store.scope(name).roots()), scope)
    return dict(records.get(scope) or dict.fromkeys(_KINDS, ()))


def _plain(text: str) -> bytes:
    """Return bytes that are equal for texts which a purge takes for the same."""
    lowered = nfc(text).replace("İ", "i").lower().replace("ς", "σ")
    return re.sub(WHITE_SPACE, " ", lowered).encode(errors="replace")


def _hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()[:16]
