"""The default scope as resources: its whole graph and, with the notes toolset, each note."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote as encode
from urllib.parse import unquote

import mcp.types as types

from gitmem.errors import NotFound
from gitmem.memory import graph
from gitmem.memory.browse import names_changed_since
from gitmem.memory.notes.read import list_notes, read_note
from gitmem.model.escapes import escaped
from gitmem.model.text import quote
from gitmem.server.offer import GRAPH_RESOURCE, GRAPH_URI, Offer
from gitmem.server.tools.notes import page
from gitmem.server.tools.reads import Reads
from gitmem.server.tools.tool import json_text

_NOTES = "memory:///"
_PAGE = 100

_GRAPH = types.Resource.model_validate(GRAPH_RESOURCE)
NOTE_TEMPLATE = types.ResourceTemplate(
    uri_template=_NOTES + "{name}{#depth}",
    name="note",
    description="A note, with its linked notes expanded to the depth",
    mime_type="text/markdown",
)


class News(NamedTuple):
    uris: Sequence[str] = ()
    list_changed: bool = False
    tools_changed: bool = False


def note_uri(name: str) -> str:
    return _NOTES + encode(name, safe="")


def canonical(uri: str) -> str:
    """Return the one spelling of a resource's URI, whatever its depth and encoding."""
    return note_uri(_parse(uri)[0]) if uri.startswith(_NOTES) else uri


class Resources:
    def __init__(self, offer: Offer) -> None:
        self._scope = offer.connection.caller.open()
        self._has_notes = offer.has_notes
        self._announced = self._scope.tip

    def listing(self, cursor: str | None) -> types.ListResourcesResult:
        """List one page. Its cursor is the URI of the note that it starts at."""
        if cursor and not (self._has_notes and cursor.startswith(_NOTES) and cursor == canonical(cursor)):
            raise graph.bad_cursor(cursor)
        most = _PAGE + 1 if self._has_notes else 0
        names = [note.name for note in list_notes(self._scope, _parse(cursor or "")[0], most)]
        notes = [
            types.Resource(uri=note_uri(name), name=escaped(name), mime_type="text/markdown") for name in names[:_PAGE]
        ]
        result = types.ListResourcesResult(resources=notes if cursor else [_GRAPH, *notes])
        if len(names) > _PAGE:
            result.next_cursor = note_uri(names[-1])
        return result

    def read(self, uri: str, reads: Reads) -> types.ReadResourceResult:
        if uri == GRAPH_URI:
            text, kind = json_text(graph.read_graph(self._scope)), "application/json"
        elif self._has_notes and uri.startswith(_NOTES):
            document = read_note(self._scope, *_parse(uri))
            (text, end), kind = page(self._scope, document), "text/markdown"
            reads.record(self._scope.name, document, 0, end, as_resource=True)
        else:
            raise NotFound(f"There is no resource {quote(uri)}.", f"Try {GRAPH_URI}")
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=uri, mime_type=kind, text=escaped(text))]
        )

    def news(self) -> News:
        """Return what has changed since the last call, whoever changed it."""
        old, self._announced = self._announced, self._scope.tip
        if old == self._announced:
            return News()
        if not self._has_notes:
            return News([GRAPH_URI])
        before, after = names_changed_since(self._scope, old)
        return News([GRAPH_URI, *map(note_uri, sorted(before | after))], list_changed=before != after)


def _parse(uri: str) -> tuple[str, int]:
    name, mark, depth = uri.removeprefix(_NOTES).rpartition("#")
    if mark and depth.isdecimal() and len(depth) < 10:
        return unquote(name), int(depth)
    return unquote(name + mark + depth), 0
