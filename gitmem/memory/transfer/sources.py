"""Reading what is to be imported. A source is only ever read."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from gitmem.errors import BadInput, GitmemError, Refused
from gitmem.formats import known
from gitmem.formats.contents import Contents
from gitmem.formats.source import Input, read_bounded
from gitmem.git.bundle import is_bundle
from gitmem.memory.projects import client_folders
from gitmem.memory.projects.client_folders import MEMORY_PLACES
from gitmem.memory.projects.project import find_project
from gitmem.model.cues import globs
from gitmem.model.entity import Property
from gitmem.model.markdown import entity_file
from gitmem.model.search.entries import reach_of
from gitmem.model.text import mend_unicode, to_json
from gitmem.store.store import Store

_FOLDER_RULES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    contents: Contents
    is_folder: bool = False
    path: Path | None = None  # resolved; None for standard input
    in_project: tuple[Path, ...] = ()  # the same under its project's id, and in the project's main checkout
    label: str = ""  # takes the place of what `label_of` would make of its path

    @property
    def is_notes(self) -> bool:
        """Say whether it is Markdown, which is merged. Any other source is only added."""
        return any(part.files for part in self.contents.parts.values())


def read_path(
    store: Store, path: Path, encoding: str | None = None, as_lines: bool = False, project: Path | None = None
) -> Source:
    """Read a memory file, a note or a folder of notes. The settings of `project` tell if that is a client's own."""
    try:
        place, root = path.resolve(), store.root
        if is_bundle(path):
            raise BadInput(f"{path} is a git bundle.", "`gitmem clone` brings back a backup.")
        if not path.is_dir():
            with open(path, "rb") as file:
                given = Input(path.name, read_bounded(file, path.name), encoding, place, as_lines=as_lines)
            name, contents = mend_unicode(path.name), known.read(given)
            return _with_reach(Source(name, contents, False, place, _in_project(store, place)))
        if as_lines:
            raise BadInput(f"{path} is a folder.", "--lines takes one text file.")
        if root.is_relative_to(place) and not any(part.startswith(".") for part in root.relative_to(place).parts):
            raise Refused(f"{place} holds the store itself.", "Import a folder outside it, or move the store.")
        contents = known.read(Input(place.name, b"", encoding, place, store.progress))
        return _with_reach(Source(called(place, project), contents, True, place, _in_project(store, place)))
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
    if label := source.label or _client_of(folder):
        return label
    place = next((place for place in MEMORY_PLACES if folder.as_posix().endswith(f"/{place}")), "")
    return mend_unicode((folder.parents[place.count("/")] if place else folder).name)


def _with_reach(source: Source) -> Source:
    """Write its folder into each nested CLAUDE.md or rule, as `paths`, since it holds for that folder alone."""
    if not (source.path and source.is_notes):
        return source
    part = source.contents.parts[None]
    # Outside a project, an imported folder is taken for the top.
    above = source.in_project[0].parts[1 : None if source.is_folder else -1] if source.in_project else ()
    for name, file in part.files.items():
        *folders, last = *above, *file.split("/")
        folder = mend_unicode("/".join(takewhile(lambda folder: not folder.startswith("."), folders)))
        entity = part.entities[name]
        reach = reach_of(entity)
        is_rule = "rules" in folders and (".claude" in folders or ".cursor" in folders)
        if folder and (is_rule or (last in _FOLDER_RULES and not reach)):
            paths = Property("paths", f"paths: {to_json([_below(folder, one) for one in reach or ['**']])}")
            others = (one for one in entity.properties if one.key != paths.key)
            stored = entity_file.render(replace(entity, properties=(*others, paths)))
            part.entities[name] = replace(entity_file.parse(stored, entity.path), name=name)
    return source


def _below(folder: str, pattern: str) -> str:
    if pattern.startswith(globs.EXCEPT):
        return globs.EXCEPT + _below(folder, pattern[1:])
    between = "" if "/" in pattern.rstrip("/") or pattern == "**" else "**/"
    return f"{folder}/{between}{pattern.removeprefix('./').lstrip('/')}"


def called(folder: Path, project: Path | None = None) -> str:
    """Return what commits call a folder. A client's own is named by the client, as its path holds the user's."""
    is_moved = client_folders.is_moved_memory(folder, project)
    if client := client_folders.CLIENTS["claude-code"] if is_moved else _client_of(folder):
        return f"{client}'s memory"
    return mend_unicode(f"{folder.parent.name}/{folder.name}" if folder.parent.name.startswith(".") else folder.name)


def _client_of(folder: Path) -> str:
    return client_folders.CLIENTS.get(client_folders.client_of(folder) or "", "")


def _in_project(store: Store, path: Path) -> tuple[Path, ...]:
    """Return the paths for it that are the same in each checkout of its project."""
    with suppress(GitmemError):  # a project that cannot be told must not stop an import
        project = find_project(store, path if path.is_dir() else path.parent, records=False)
        if project and path.is_relative_to(project.top):
            return tuple(top / path.relative_to(project.top) for top in (Path(project.id), project.claimant.top))
    return ()
