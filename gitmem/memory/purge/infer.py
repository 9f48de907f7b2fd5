"""Working out what a purge on another machine removed, from how each new commit differs from the one it replaces."""

from collections.abc import Iterable
from dataclasses import replace

from gitmem.git import commits
from gitmem.git.repository import Repository
from gitmem.git.trees import Difference
from gitmem.memory.purge.erase import SHORTEST_TEXT, Eraser, Target, quotable_texts, removed_from
from gitmem.memory.purge.rewrite import entity_in, written_by
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import FACT_TYPE
from gitmem.model.text import PURGED_MARK


class InferredPurge:
    def __init__(self, repo: Repository, pairs: Iterable[tuple[str, str]]) -> None:
        self.target = Target()
        self.paths: dict[str, str] = {}  # those that the purge changed
        self.renamed: dict[str, str] = {}
        self._repo = repo
        self._texts: set[str] = set()
        self._gone: dict[str, set[str]] = {}  # each entity that went, with its blobs
        self._lost: dict[str, set[str]] = {}  # the facts and lines that went whole from each entity that stayed
        seen: set[Difference] = set()
        said: set[str] = set()
        both = [(repo.commit(old), repo.commit(new)) for old, new in pairs]
        for old, new in both:
            said.update(removed_from(old.message, new.message) or ())
            fresh = [one for one in repo.trees.diff(old.tree, new.tree) if one not in seen]
            seen.update(fresh)
            self._compare(fresh)
        kinds = {kind for old, new in both for commit, kind in new.replaces.items() if commit not in old.replaces}
        if commits.TEXT in kinds:
            self.target.texts = [text for text in self._texts or said if len(text) >= SHORTEST_TEXT]
        if commits.ENTITY in kinds:
            self.target.names = set(self._gone)
            self.target.doomed = {blob for blobs in self._gone.values() for blob in blobs}
            self.target.absorbed = {name: texts for name, texts in self._lost.items() if texts}
            self._find_namesakes([new for _, new in both])

    def _compare(self, differences: list[Difference]) -> None:
        read = self._repo.objects.read
        came = [entity for path, was, now in differences if not was and (entity := entity_in(read, path, now))]
        for path, was, now in differences:
            before, after = (entity_in(read, path, blob) for blob in (was, now))
            if before and not now and (after := _erased_form(before, came)):
                came.remove(after)
                self.paths[path] = after.path
                if before.name != after.name:
                    self.renamed[before.name] = after.name
            if before and after:
                self._learn_texts(_without_marks_of_lost_facts(before, after), after)
                self._lost.setdefault(before.name, set()).update(_lost_whole(before, after))
            elif before and was and path not in self.paths and not before.placeholder:
                self._gone.setdefault(before.name, set()).add(was.id)
                if before.type == FACT_TYPE and len(before.facts) == 1:
                    self._texts.add(before.facts[0].text)
            elif was and now and was.is_file and now.is_file:
                old, new = (read(blob.id).decode(errors="surrogateescape") for blob in (was, now))
                self._texts.update(removed_from(old, new) or ())

    def _learn_texts(self, old: Entity, new: Entity) -> None:
        """Learn which texts went from an entity. Where that cannot be told for a part, all of the part counts."""
        for side, whole in ((_erasable_texts, True), (_names, False)):
            came = {text for text in side(new) - side(old) if PURGED_MARK in text}
            eraser = Eraser(Target(list(self._texts)))
            for text in sorted(side(old) - side(new)):
                if eraser.text(text) in came:
                    continue
                found = next(filter(None, (removed_from(text, one) for one in sorted(came))), None)
                if found and min(map(len, found)) >= SHORTEST_TEXT:
                    self._texts.update(found)
                    eraser = Eraser(Target(list(self._texts))) if len(self._texts) < 100 else eraser
                elif whole and all(text != relation.type for relation in old.relations):
                    self._texts.add(text)

    def _find_namesakes(self, kept: list[commits.Commit]) -> None:
        for commit in kept:
            for path, blob in written_by(self._repo, commit):
                entity = entity_in(self._repo.objects.read, path, blob)
                if entity and entity.name in self._gone and not entity.placeholder:
                    self.target.reused.add(entity.name)
                    self.target.spared.add(blob.id)


def _lost_whole(old: Entity, new: Entity) -> set[str]:
    was, now = (set(quotable_texts(one)) for one in (old, new))
    return {text for text in was - now if not any(removed_from(text, came) for came in now - was)}


def _without_marks_of_lost_facts(old: Entity, new: Entity) -> Entity:
    """Leave only the text of each fact that went whole. Its source, end and cues went with it, and were not purged."""
    kept = {fact.text for fact in new.facts}
    erased = [text for text in kept if PURGED_MARK in text]

    def stayed(text: str) -> bool:
        return text in kept or any(removed_from(text, one) for one in erased)

    return replace(old, facts=tuple(fact if stayed(fact.text) else Fact(fact.text) for fact in old.facts))


def _erasable_texts(entity: Entity) -> set[str]:
    texts = {entity.type, entity.note, *(lines for _, lines in entity.properties), *(r.type for r in entity.relations)}
    return texts | {text for fact in entity.facts for text in fact.writings}


def _names(entity: Entity) -> set[str]:
    own = [entity.name] if entity.type != FACT_TYPE else []
    return {*own, *entity.formerly, *(relation.target for relation in entity.relations)}


def _erased_form(old: Entity, came: list[Entity]) -> Entity | None:
    """Find the new entity that is the old one with a text erased from its name or its first fact."""

    def fits(one: str, other: str) -> bool:
        return one == other or removed_from(one, other) is not None

    if old.type == FACT_TYPE and old.facts:
        return next((new for new in came if new.facts and fits(old.facts[0].text, new.facts[0].text)), None)
    return next((new for new in came if fits(old.name, new.name)), None)
