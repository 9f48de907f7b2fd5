"""Links that a host's merge by lines, or a rename with stock git, may have left leading to the wrong entity.

gitmem's own merge would have made them follow. After stock git's, it can only say which they are.
"""

from collections.abc import Iterable, Iterator

from gitmem.cache.view import View
from gitmem.git.commits import Commit
from gitmem.model.entity import Entity
from gitmem.model.history import message
from gitmem.model.identity.pairing import pair
from gitmem.model.markdown import links
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.text import quote
from gitmem.store.scope import writes
from gitmem.store.write.draft import Draft


@writes("pull")
def report_stray_links(draft: Draft, arrived: Iterable[Commit]) -> None:
    """Record a decision for each such link that these commits have left, unless history has it already."""
    view = draft.view
    found = {one for commit in arrived for parent in commit.parents for one in _left_by(view, parent, commit.id)}
    if found and (found := found - {decision for _, decision in view.history.decisions()}):
        draft.decisions, draft.is_a_record = sorted(found), True
        draft.subject = "Report links that may have lost their entities"


def by_stock_git(commits: Iterable[Commit]) -> list[Commit]:
    return [commit for commit in commits if commit.parents and message.parse(commit.message).op is None]


def _left_by(view: View, parent: str, commit: str) -> Iterator[MergeDecision]:
    before, after = view.changes(parent, commit)
    pairs, earlier = pair(before, after), view.snapshot(parent)
    for old in (before[name] for name, new in pairs.items() if new != name):  # old links to what it has renamed
        sources = {*view.notes.writing_link(old.name), *(edge.source for edge in view.graph.edges_to([old.name]))}
        for source in filter(None, map(view.present.get, sources)):
            had = _leading(view.identities.holder(earlier, source.identity))
            yield from _decisions(view, source, {one for one in had if one[1] == old.name}, old.identity)
    earlier_names = {new: old for old, new in pairs.items()}
    lives = view.history.lives
    for name, entity in after.items():  # and new links by a name that another entity has given up
        for text, target in _leading(entity) - _leading(before.get(earlier_names.get(name, ""))):
            if lives.renamed_with(target) and (now := view.identities.holder(view.present, entity.identity)):
                yield from _decisions(view, now, {(text, target)}, lives.holders(target))


def _decisions(
    view: View, source: Entity, doubted: set[tuple[str, str]], ids: Iterable[str]
) -> Iterator[MergeDecision]:
    meant = {now.name for one in ids if (now := view.identities.holder(view.present, [one]))}
    for text, target in doubted & _leading(source):
        if others := sorted(meant - {target}):
            decision = f"stock git has left {quote(text)} as it was, but it may mean {quote(others[0])}"
            yield MergeDecision(source.name, decision)


def _leading(entity: Entity | None) -> set[tuple[str, str]]:
    """Return each fact, line and relation that leads to an entity, with the name that it uses."""
    if entity is None:
        return set()
    texts = (*(fact.text for fact in entity.facts), *entity.note.split("\n"))
    found = {(text, links.last_name(link.target).partition("#")[0]) for text in texts for link in links.find(text)}
    return found | {(f"{kind} [[{target}]]", target) for kind, target in entity.relations}
