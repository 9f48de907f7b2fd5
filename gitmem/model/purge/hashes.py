"""Recognising a purged text or entity by the salted hashes that its purge has recorded."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from operator import xor

from gitmem.model.entity import Entity
from gitmem.model.purge.words import WHITE_SPACE, is_in
from gitmem.model.text import Json, encoding_of, nfc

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
        runs = hashes_of(self._salt, (run for sentence in said for run in _runs(sentence)))
        return 2 * len(self._ends.intersection(runs)) < min(len(self._ends), 2 * len(said))

    def is_most_of(self, said: set[str], is_known: bool) -> bool:
        """Say whether an entity of another name, with these sentences, is this one."""
        shared, own = self._shared(said), len(self._sentences)
        enough = min(2, own) if is_known else max(2, own // 2 + 1)
        return shared > 0 and shared >= enough and 2 * shared >= len(said)

    def has_said(self, said: set[str]) -> bool:
        return self._shared(said) > 0

    def _shared(self, said: set[str]) -> int:
        return len(self._sentences.intersection(hashes_of(self._salt, said)))


def text_record(salt: str, text: str) -> str:
    data = _plain(text)
    return f"{len(data)} {[*accumulate(data, xor)][-1]} {_hash(salt, data)}"


def texts_in(salt: str, records: Collection[str], text: str) -> set[str]:
    """Find the purged texts, in lower case. Only a stretch that has a text's length and checksum is hashed."""
    data = _plain(text) if records else b""
    running, found = bytes(accumulate(data, xor, initial=0)), set()
    for entry in records:
        length, checksum = map(int, entry.split()[:2])
        if length <= len(data):
            checksums = int.from_bytes(running[length:]) ^ int.from_bytes(running[:-length])
            for match in re.finditer(re.escape(bytes([checksum])), checksums.to_bytes(len(running) - length)):
                if entry.endswith(_hash(salt, stretch := data[match.start() : match.start() + length])):
                    found.add(stretch.decode())
                    break
    return {one for one in found if is_in(one, data.decode())}


def sentences_of(entity: Entity) -> set[str]:
    return sentences_in([entity.note, *(fact.text for fact in entity.facts)])


def writings(entity: Entity) -> Iterator[str]:
    yield from map(with_spaces, (entity.name, entity.path, *entity.formerly))
    yield from (entity.type, entity.note, entity.stored.decode(encoding_of(entity.stored), "replace"))
    yield from (text for fact in entity.facts for text in fact.writings)
    yield from (text for pair in (*entity.relations, *entity.properties) for text in pair)


def with_spaces(name: str) -> str:
    """Return a name both as it is and with a space for each dash, as a file's name may have those."""
    return f"{name}\0{name.replace('-', ' ')}"


def sentences_in(texts: Iterable[str]) -> set[str]:
    """Return the words of each sentence in these facts or notes, however it is wrapped. A heading is none."""
    blocks = (block for text in texts for block in _LINE_OF_ITS_OWN.split(f"\n{text}"))
    found = (one for block in blocks for one in _SENTENCE_END.split(re.sub(WHITE_SPACE, " ", block)))
    return {" ".join(_WORD.findall(nfc(sentence).lower())) for sentence in found} - {""}


def ends_of(sentence: str) -> tuple[str, str]:
    words = sentence.split()
    length = min(_END_WORDS, max(1, len(words) // 2))
    return " ".join(words[:length]), " ".join(words[-length:])


def _runs(sentence: str) -> Iterator[str]:
    """Yield each run of words that could have been the end of a sentence."""
    words = sentence.split()
    return (" ".join(words[at : at + 1 + more]) for at in range(len(words)) for more in range(_END_WORDS))


def hashes_of(salt: str, texts: Iterable[str]) -> list[str]:
    return sorted({_hash(salt, _plain(text)) for text in texts})


def _plain(text: str) -> bytes:
    """Return bytes that are equal for texts which a purge takes for the same."""
    lowered = nfc(text).replace("İ", "i").lower().replace("ς", "σ")
    return re.sub(WHITE_SPACE, " ", lowered).encode(errors="replace")


def _hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()[:16]


def text_of_file(path: str, data: bytes) -> str:
    """Return a file's path and content as one text, in which to look for what was purged."""
    return f"{with_spaces(path)}\0{data.decode(encoding_of(data), 'replace')}"
