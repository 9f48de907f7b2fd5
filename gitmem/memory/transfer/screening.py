"""Leaving out of an import what must not come in, and saying where it was."""

from dataclasses import replace

from gitmem.formats.contents import Contents, Part, Problem
from gitmem.memory.export.page import PAGE_END, without_pages
from gitmem.model import credentials, guard
from gitmem.model.entity import Entity
from gitmem.model.facts import FACT_TYPE
from gitmem.model.text import encoding_of, one_line, quote

_ENDLESS_PAGE = (
    "It has a page from `gitmem export` with no end mark, so it was not read, and nothing was removed. "
    f"Take the page out, or put the line {PAGE_END} where it ends."
)


def leave_out_unwanted(contents: Contents, is_guarded: bool) -> None:
    if is_guarded:
        _leave_out_credentials(contents)
    _leave_out_exported_pages(contents)


def _leave_out_credentials(contents: Contents) -> None:
    for part in contents.parts.values():
        part.digest()  # fix it now, so that it stands for the whole file
        for name, entity in list(part.entities.items()):
            rest, kinds = guard.without_credentials(entity)
            if kinds:
                contents.problems.append(_problem(part, entity, kinds, rest is None))
            if rest is None:
                del part.entities[name]
                if name in part.files:
                    part.unread.add(part.files[name])
            else:
                part.entities[name] = rest
        loose, part.loose = part.loose, []
        for fact in loose:
            if kinds := [credential.kind for credential in credentials.find(f"{fact.text}\0{fact.source}")]:
                contents.problems.append(Problem("of a fact", _left_out(kinds, "the item that held it"), "entity"))
            else:
                part.loose.append(fact)


def _leave_out_exported_pages(contents: Contents) -> None:
    """Leave out the pages that gitmem has written. As notes, they would still tell of a fact once it is retracted."""
    for part in contents.parts.values():
        for name, file in part.files.items():
            entity = part.entities.get(name)
            if entity is None or (rest := without_pages(entity.note)) == entity.note:
                continue
            is_kept = rest is not None and bool(rest.strip() or entity.facts or entity.relations)
            if is_kept:
                part.entities[name] = replace(entity, note=rest.rstrip() + "\n" if rest and rest.strip() else "")
            else:
                del part.entities[name]
                part.unread.add(file)
            if rest is None:
                contents.problems.append(Problem(one_line(credentials.masked(file)), _ENDLESS_PAGE, "file"))
                continue
            what = f"part of {quote(file)}" if is_kept else quote(file)
            contents.remarks.append(
                f"Left out, as `gitmem export` wrote it: {what}. To copy memory, export with --full."
            )


def _problem(part: Part, entity: Entity, kinds: list[str], is_whole: bool) -> Problem:
    if entity.name not in part.files:
        what = "of a fact" if entity.type == FACT_TYPE else quote(entity.name)
        return Problem(what, _left_out(kinds, "the item that held it"), "entity")
    text = entity.stored.decode(encoding_of(entity.stored), "replace").replace("\r\n", "\n").replace("\r", "\n")
    lines = [str(index + 1) for index in credentials.lines_with(text)]
    where = f"line{'s' * (len(lines) > 1)} {', '.join(lines[:10])}{' and more' * (len(lines) > 10)}"
    file = one_line(credentials.masked(part.files[entity.name]))
    whole = f"the whole file{f' ({where})' if lines else ''}"
    return Problem(file, _left_out(kinds, whole if is_whole else f"{where}; the rest is kept"), "file")


def _left_out(kinds: list[str], along: str) -> str:
    return f"left out {' and '.join(kinds)}, with {along}"
