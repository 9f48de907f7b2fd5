"""Reading what is to be imported. A source is only ever read."""

import re
from dataclasses import dataclass
from pathlib import Path

from gitmem.errors import BadInput, Refused
from gitmem.formats import known
from gitmem.formats.contents import Contents
from gitmem.formats.source import Input, read_bounded
from gitmem.git.bundle import is_bundle
from gitmem.model.text import mend_unicode
from gitmem.store.store import Store

# Where tools keep memory within a project.
MEMORY_PLACES = (
    ".claude/memory",
    ".claude/rules",
    ".clinerules",
    ".cursor/rules",
    ".cursorrules",
    ".serena/memories",
    ".windsurf/rules",
    "memory-bank",
)


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    contents: Contents
    is_folder: bool = False
    path: Path | None = None  # resolved; None for standard input

    @property
    def is_notes(self) -> bool:
        """Say whether it is Markdown, which is merged. Any other source is only added."""
        return any(part.files for part in self.contents.parts.values())


def read_path(store: Store, path: Path, encoding: str | None = None, as_lines: bool = False) -> Source:
    """Read a memory file, a note or a folder of notes."""
    try:
        place, root = path.resolve(), store.root
        if is_bundle(path):
            raise BadInput(f"{path} is a git bundle.", "`gitmem clone` brings back a backup.")
        if not path.is_dir():
            with open(path, "rb") as file:
                given = Input(path.name, read_bounded(file, path.name), encoding, place, as_lines=as_lines)
            return Source(mend_unicode(path.name), known.read(given), path=place)
        if as_lines:
            raise BadInput(f"{path} is a folder.", "--lines takes one text file.")
        if root.is_relative_to(place) and not any(part.startswith(".") for part in root.relative_to(place).parts):
            raise Refused(f"{place} holds the store itself.", "Import a folder outside it, or move the store.")
        return Source(_called(place), known.read(Input(place.name, b"", encoding, place, store.progress)), True, place)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", "Give a memory file or a folder of notes.") from error


def parse(data: bytes, name: str, encoding: str | None = None, as_lines: bool = False) -> Source:
    return Source(name, known.read(Input(name, data, encoding, as_lines=as_lines)))


def memory_places_in(folder: Path) -> list[Path]:
    """List the places in a project's folder where other tools keep memory."""
    return [folder / place for place in MEMORY_PLACES if (folder / place).exists()]


def label_of(source: Source) -> str:
    """Return a short name that tells a source of notes from others: its own, or that of its project."""
    folder = (source.path if source.is_folder else source.path.parent) if source.path else Path()
    if client := _client_of(folder):
        return client
    place = next((place for place in MEMORY_PLACES if folder.as_posix().endswith(f"/{place}")), "")
    return mend_unicode((folder.parents[place.count("/")] if place else folder).name)


def _called(folder: Path) -> str:
    """Return what commits call a folder. A client's own is named by the client, as its path holds the user's."""
    if client := _client_of(folder):
        return f"{client}'s memory"
    return mend_unicode(f"{folder.parent.name}/{folder.name}" if folder.parent.name.startswith(".") else folder.name)


def _client_of(folder: Path) -> str:
    if folder.match("projects/*-*/memory") and re.match("-|[A-Za-z]--", folder.parent.name):  # a path, with dashes
        return "Claude Code"
    return "Gemini CLI" if folder.match(".gemini/tmp/*/memory") else ""
