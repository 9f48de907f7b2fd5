"""Which notes matter most, and which need attention."""

from collections.abc import Iterable
from typing import NamedTuple

from gitmem.cache.tables.notes import Note, WrittenLink
from gitmem.cache.view import View
from gitmem.model import notes
from gitmem.model.entity import DEFAULT_TYPE
from gitmem.model.markdown import links
from gitmem.store.scope import reads

HINTS = "hints"  # a note of this name is the agent's own index, and comes first


class Weighed(NamedTuple):
    note: Note
    weight: float
    cited: bool

    @property
    def divergence(self) -> float:
        """Return the note's weight per 100 characters."""
        return 100 * self.weight / self.note.length if self.note.length else float("inf")


class Survey(NamedTuple):
    by_weight: list[Weighed]
    links: int
    broken: list[tuple[str, str]]  # each link's source and target, outside core notes

    def hints(self, most: int) -> list[Weighed]:
        return sorted(self.by_weight, key=lambda one: one.note.name != HINTS)[:most]

    def thin(self, threshold: float) -> list[Weighed]:
        found = (one for one in self.by_weight if one.divergence < threshold and not one.note.core)
        return sorted(found, key=lambda one: one.divergence)

    def orphans(self) -> list[Weighed]:
        return [
            one
            for one in self.by_weight
            if not (one.cited or one.note.core or one.note.name == HINTS)
            and (one.note.length or one.note.type == DEFAULT_TYPE)
        ]


@reads
def survey_notes(view: View) -> Survey:
    """Weigh every note and find broken links. This reads every link and relation, as a weight depends on them all."""
    listed = {note.name: note for note in view.notes.listed()}
    cites: dict[str, set[str]] = {name: set() for name in listed}
    pairs = [(edge.source, edge.target) for edge in view.graph.edges_in_range("", None)]
    written = view.notes.all_links()
    pairs += [(link.source, link.leads_to) for link in written if link.leads_to]
    for source, target in pairs:
        if source != target and source in listed and target in listed:
            cites[source].add(target)
    weights, cited = notes.weights(cites), set().union(*cites.values())
    weighed = [Weighed(note, round(weights[name], 4), name in cited) for name, note in listed.items()]
    weighed.sort(key=lambda one: -one.weight)
    broken = [
        (source, links.shown(target))
        for source, target in broken_links(written)
        if source in listed and not listed[source].core
    ]
    return Survey(weighed, sum(map(len, cites.values())), broken)


def broken_links(written: Iterable[WrittenLink]) -> list[tuple[str, str]]:
    """List the source and the target, without any heading, of each link that leads nowhere."""
    found = (link for link in written if not link.leads_to and links.names_a_note(link.target))
    return list(dict.fromkeys((link.source, link.target.partition("#")[0].strip()) for link in found))
