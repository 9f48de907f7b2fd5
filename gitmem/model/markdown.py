"""An entity as a file. For any Unicode text in any field, `parse(render(e), e.path) == e`."""

from gitmem.errors import BadInput
from gitmem.model import body, frontmatter
from gitmem.model.entity import Entity
from gitmem.model.paths import name_from_path
from gitmem.model.text import encoding_of, quote


def parse(data: bytes, path: str) -> Entity:
    """Read any Markdown file. Only one that is not Unicode text is refused."""
    front, rest = frontmatter.split(_decode(data, path))
    note, facts, relations = body.parse(rest)
    return Entity(
        name=name_from_path(path) if front.name is None else front.name,
        type=front.type,
        note=note,
        facts=facts,
        relations=relations,
        formerly=front.formerly,
        properties=front.properties,
        placeholder=front.placeholder and not note and not facts,
        path=path,
        stored=data,
    )


def render(entity: Entity) -> bytes:
    """Keeps the stored bytes if they still say the same; else, where it can, their front matter and line ends."""
    if entity.stored and parse(entity.stored, entity.path) == entity:
        return entity.stored
    rest = body.render(body.Body(entity.note, entity.facts, entity.relations))
    named = entity.name != name_from_path(entity.path)
    fresh = frontmatter.render(entity, named, with_type=not entity.placeholder) + rest
    if entity.stored:
        text = _decode(entity.stored, entity.path)
        front = text[: len(text) - len(frontmatter.split(text)[1])]
        ending = "\r\n" if entity.stored.partition(b"\n")[0].endswith(b"\r") else "\n"
        for opening in (front, frontmatter.render(entity, named, with_type="\ntype:" in front)):
            styled = (opening + rest).replace("\n", ending)
            if styled == fresh or (styled.strip() and parse(styled.encode(), entity.path) == entity):
                return styled.encode()
    return fresh.encode()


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
