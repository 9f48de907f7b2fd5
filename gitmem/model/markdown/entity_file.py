"""An entity as a file. For any Unicode text in any field, `parse(render(e), e.path) == e`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from gitmem.errors import BadInput
from gitmem.model.entity import Entity, Fact, Property, Relation
from gitmem.model.markdown import body, conflict_markers, frontmatter, in_place, long_lists
from gitmem.model.markdown.bullets import parse_fact, parse_relation
from gitmem.model.paths import name_by_path, name_from_path
from gitmem.model.text import encoding_of, quote, to_json


def parse(data: bytes, path: str) -> Entity:
    """Read any Markdown file. Only one that is not Unicode text is refused."""
    front, (note, facts, relations) = _read(_decode(data, path), path)
    is_placeholder = front.placeholder and not note and not facts
    ids = () if is_placeholder else front.ids
    return Entity(
        name=name_from_path(path) if front.name is None else front.name,
        type=front.type,
        note=note,
        facts=facts,
        relations=relations,
        formerly=front.formerly,
        properties=front.properties,
        placeholder=is_placeholder,
        path=path,
        stored=data,
        ids=ids,
        written_ids=ids,
    )


def conflict_line(entity: Entity) -> int | None:
    """Return the line at which stock git's conflict markers start in the entity's file, if it has any."""
    sides = conflict_markers.split(_decode(entity.stored, entity.path))
    return sides.first_line if sides else None


def _read(text: str, path: str) -> tuple[frontmatter.FrontMatter, body.Body]:
    """Parse a file's text. Conflict markers around facts or relations are dropped; those within the note stay."""
    front, rest = frontmatter.split(text)
    plain = long_lists.parse(rest, path)
    sides = conflict_markers.split(text)
    if sides is None or body.END_OF_NOTE in text.split("\n")[sides.last_line :]:
        return front, plain
    our_front, our_rest = frontmatter.split(sides.ours)
    ours, theirs = body.parse(our_rest), body.parse(frontmatter.split(sides.theirs)[1])
    has_same_lists = all((side.facts, side.relations) == (plain.facts, plain.relations) for side in (ours, theirs))
    return (front, plain) if has_same_lists else (our_front, body.both(ours, theirs))


@lru_cache(80)  # a write reads its file several times, and the cache reads both versions of 32 writes again
def parse_if_text(data: bytes, path: str) -> Entity | None:
    """Parse a file, or return None if it is not text. Such a file is no entity, and is left alone."""
    try:
        return parse(data, path)
    except BadInput:
        return None


def render(entity: Entity) -> bytes:
    """Return the entity's file, keeping what still fits: all its stored bytes, or their front matter and line ends.

    With no ids, it is written as earlier formats have it.
    """
    stored = parse_if_text(entity.stored, entity.path) if entity.stored else None
    if stored == entity and stored.ids == entity.ids:
        return entity.stored
    new = body.Body(entity.note, entity.facts, entity.relations)
    rest = body.render(new, _as_written(entity), bool(entity.ids))
    named = entity.name != name_from_path(entity.path)
    fresh = frontmatter.render(entity, named, with_type=not entity.placeholder) + rest
    if entity.stored:
        text = _decode(entity.stored, entity.path)
        front = text[: len(text) - len(frontmatter.split(text)[1])]
        if stored == entity and all(fact.trusted for fact in entity.facts):  # only its ids have changed
            rest = text[len(front) :]
        elif (kept := in_place.edited(text[len(front) :], new, bool(entity.ids))) and body.parse(kept) == new:
            rest = kept
        ending = "\r\n" if entity.stored.partition(b"\n")[0].endswith(b"\r") else "\n"
        openings = frontmatter.with_ids(front, entity.ids), frontmatter.render(entity, named, "\ntype:" in front)
        for opening in openings:
            styled = (opening + rest).replace("\n", ending)
            if styled == fresh or (styled.strip() and _reads_as(styled.encode(), entity)):
                return styled.encode()
    return fresh.encode()


def as_stored(entity: Entity) -> Entity:
    """Leave out the ids of an entity whose file has never had any and need not change, so that it keeps its bytes."""
    if entity.ids and not entity.written_ids and is_stored(bare := replace(entity, ids=())):
        return bare
    return entity


def is_stored(entity: Entity) -> bool:
    """Say whether the entity is just what the file that it was read from says."""
    return bool(entity.stored and entity.path) and _reads_as(entity.stored, entity)


def is_as_gitmem_writes(entity: Entity) -> bool:
    """Say whether the body of an entity's file has no formatting of a person's."""
    plain = body.render(body.Body(entity.note, entity.facts, entity.relations))
    return frontmatter.split(_decode(entity.stored, entity.path))[1] == plain


def _reads_as(data: bytes, entity: Entity) -> bool:
    parsed = parse_if_text(data, entity.path)
    return parsed == entity and parsed.ids == entity.ids


def _as_written(entity: Entity) -> dict[Fact | Relation, str]:
    """Return the bullets that rendering would alter: a link with a label, and a fact that ends in a plain comment."""
    if b"|" not in entity.stored and not (entity.stored and any(fact.text.endswith("-->") for fact in entity.facts)):
        return {}
    lines = map(str.strip, _decode(entity.stored, entity.path).split("\n"))
    bullets = [line[2:].strip() for line in lines if line[:2] in ("- ", "* ", "+ ")]
    facts = {fact: one for one in bullets if one.endswith("-->") and (fact := parse_fact(one)) == Fact(one)}
    return facts | {relation: one for one in bullets if "|" in one and (relation := parse_relation(one))}


def _decode(data: bytes, path: str) -> str:
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        raise BadInput(
            f"The file {quote(path)} is not UTF-8 text (at byte {error.start:,}).", "Save it as UTF-8."
        ) from None
    # The first line tells the file's line ends. Ours is always LF, so a CR in a note stays a CR.
    first_end = text.find("\n")
    if first_end < 0:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n") if text[first_end - 1 : first_end] == "\r" else text


def with_free_name(entity: Entity, taken: Callable[[str], bool]) -> Entity:
    """Rename an entity whose name is taken. A name that a person wrote in its file is kept as a property."""
    own = name_from_path(entity.path)
    if entity.name == own:
        return replace(entity, name=name_by_path(entity.path, taken))
    written = Property("written name", f"written name: {to_json(entity.name)}")
    properties = (*(entry for entry in entity.properties if entry.key != written.key), written)
    return replace(entity, name=name_by_path(entity.path, taken) if taken(own) else own, properties=properties)


def patched(entity: Entity, edit: Callable[[str], str]) -> Entity:
    """Apply an edit to the stored text too, so that nothing else is rewritten if the result parses as this entity."""
    with suppress(UnicodeError):  # a file that is not UTF-8 is rendered afresh instead
        return replace(entity, stored=edit(entity.stored.decode()).encode())
    return entity
