"""Choosing the facts for a moment. Each kind of moment finds its own, and `to_give` bounds and labels them all."""

import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitmem.cache.view import View
from gitmem.memory.delivery.hand_edits import HandEdits
from gitmem.memory.delivery.lines import Line, fact_line, size
from gitmem.memory.delivery.moment import Moment
from gitmem.memory.delivery.watch import Watch
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.team.trust import Trust
from gitmem.model.cues.priority import firmness
from gitmem.model.facts import TRUSTED, FactState, SearchEntry
from gitmem.model.search.ranking import Match, recency

if TYPE_CHECKING:
    from gitmem.memory.recall.candidates import Pool

THIS_FILE, THIS_COMMAND = "this file", "this command"

_MOST_FOR_ERROR = 3
_MOST_FOR_COMMAND = 3
_MOST_FOR_FILE = 6  # with its read, and as many again with its edit
_MOST_RANKED = 300
_NEAR_THE_PROMPT = 0.5  # beside 1 for naming the very file or command
_FIRM = 0.15  # for each step of `firmness`
_FOLLOWING_SECONDS = 0.3

Found = tuple[View, SearchEntry]


class Occasion(NamedTuple):
    kind: str  # as the session's record has it
    about: str  # as the agent is told
    found: list[Found]  # best first
    most: int


def occasions(views: Sequence[View], moment: Moment, watch: Watch, near: Mapping[str, float]) -> Iterator[Occasion]:
    """Yield what a tool call brings up."""
    if moment.error:
        yield Occasion("error", "this error", _about_error(views, moment), _MOST_FOR_ERROR)
    found = _triggered(views, [], moment.commands, near, bool(moment.error))
    yield Occasion("command", THIS_COMMAND, found, _MOST_FOR_COMMAND)
    found = _triggered(views, moment.paths_within(watch.tops, watch.moves), [], near)
    yield Occasion("file", THIS_FILE if len(moment.paths) == 1 else "these files", found, _MOST_FOR_FILE)
    for name in moment.coming:
        yield Occasion("command", f"a later {name}", _triggered(views, [], [name], near), _MOST_FOR_COMMAND)


def _triggered(
    views: Sequence[View], paths: list[str], commands: list[str], near: Mapping[str, float], has_failed: bool = False
) -> list[Found]:
    """List what these files or commands bring up: first what names them most exactly, bears on the task and is firm."""
    scored = []
    for view in views:
        exactness = view.triggers.for_any(paths, commands, has_failed)
        for key in sorted(exactness, key=lambda key: exactness[key] + near.get(key, 0), reverse=True)[:_MOST_RANKED]:
            for entry in view.search.by_id(key):
                score = exactness[key] + _NEAR_THE_PROMPT * near.get(key, 0) + _FIRM * firmness(entry.text)
                scored.append(((round(score, 6), recency(entry)), view, entry))
    return [(view, entry) for _, view, entry in sorted(scored, key=lambda one: one[0], reverse=True)]


def bearing_on(pool: "Pool", readings: Sequence[str], states: Sequence[FactState]) -> list[Match]:
    """Score what shares words with any of these texts, best first. From a score of 1, it is worth showing."""
    from gitmem.model.search import prompts
    from gitmem.model.search.query import read_query

    queries = [read_query(text, pool, None, mends_typos=False) for text in readings]
    found = ((query, pool.matches(query, states, ("fact", "passage"))) for query in queries)
    return prompts.ordered(match for query, matches in found for match in prompts.scored(query, matches))


def _about_error(views: Sequence[View], moment: Moment) -> list[Found]:
    """List the facts that quote the error, and then those that share rare words with one of its lines."""
    from gitmem.memory.recall.candidates import Pool
    from gitmem.model.search import prompts

    pool, lines = Pool(views), moment.error_lines()
    matches = bearing_on(pool, list(dict.fromkeys(["\n".join(lines), *lines])), TRUSTED)
    quoting = [match for match in matches if moment.is_quoted_in(match.entry.text, match.entry.when)]
    best = dict.fromkeys(match.entry for match in (*quoting, *prompts.worth_showing(matches)))
    # Only the best are offered, or the same error again would bring ever weaker ones.
    return [(pool.view_of(entry), entry) for entry in list(best)[:_MOST_FOR_ERROR]]


class Chooser:
    """Turns what was found into lines. `places` are where the code may be, and `is_known` what the reader has."""

    def __init__(
        self,
        places: Sequence[str],
        is_known: Callable[[SearchEntry], bool],
        trust: Callable[[View], Trust],
        edits: HandEdits,
        names_scopes: bool,
    ) -> None:
        self._edits = edits
        self._trust = trust
        self._places = places
        self._is_known = is_known
        self._names_scopes = names_scopes
        self._doubts: dict[View, Doubts] = {}
        self.untrue: set[str] = set()  # the ids of what was left out for certainly no longer holding
        self.known: set[str] = set()  # and of what the reader has, or could make nothing of

    def to_give(
        self, found: Iterable[Found], given: Container[str], most: int, room: int, names_files: bool = True
    ) -> list[Line]:
        """Return the lines for up to `most` that are new, within `room` bytes. A fact comes after its newer rivals."""
        lines: dict[str, Line] = {}
        taken = misfits = 0
        for view, entry in found:
            if taken >= most or misfits >= most or size(lines.values()) >= room:
                break
            if entry.id in given or entry.id in lines:
                continue
            group = self._with_rivals(view, entry, names_files)
            longer = lines | {line.id: line for line in group if line.id not in given}  # a rival gains its label
            if size(longer.values()) <= room:
                lines, taken = longer, taken + (len(longer) > len(lines))
            else:
                misfits += 1
        return list(lines.values())

    def _with_rivals(self, view: View, entry: SearchEntry, names_files: bool) -> list[Line]:
        if self._is_known(entry) or is_fragment(entry):
            self.known.add(entry.id)
            return []
        if self._edits.hides(view, entry):
            return []
        chain = self._doubts.setdefault(view, Doubts(view, self._places, is_hurried=True)).with_rivals(entry, TRUSTED)
        lines = []
        for one, doubt in chain:
            if doubt and doubt.is_certain:
                self.untrue.add(one.id)
            elif not self._edits.hides(view, one):
                label = doubt.label if doubt else "newer" if len(chain) > 1 else ""
                scope, author = view.scope if self._names_scopes else "", self._trust(view).author_of(one)
                lines.append(fact_line(one, scope, label, names_files or one != entry, author=author))
        return lines


def is_fragment(entry: SearchEntry) -> bool:
    """Say whether this is a passage that says nothing without the rest of its note."""
    if entry.kind != "passage":
        return False
    from gitmem.model.cutting import blocks

    return blocks.is_fragment(entry.text)


def followed_moves(views: Sequence[View], places: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
    """Map each cited path that the checkout lacks to where git has moved it. A move that is `known` is kept."""
    cited = {path: one for view in views for one in view.provenance.latest_citations() for path in one.files}
    if not cited:
        return {}
    from gitmem.memory.doubt.code import Code

    code, moves, give_up = Code(places), dict[str, str](), time.monotonic() + _FOLLOWING_SECONDS
    for path in sorted(filter(code.is_gone, cited), key=lambda path: path in known):
        if known.get(path) and not code.is_gone(known[path]):
            moves[path] = known[path]
        elif time.monotonic() < give_up and code.is_cited_by(cited[path]):
            moves[path] = code.moved_to(path, cited[path].commit)
        elif path in known:
            moves[path] = ""
    return moves
