"""An old version of an entity in today's names, so that what it says can be found in the present."""

from dataclasses import replace

from gitmem.cache.tables.history import Rename
from gitmem.model.entity import Entity, Relation
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.markdown import links
from gitmem.store.write.draft import Draft


class Lineage:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.undone: set[Rename] = set()  # renames that the draft has taken back

    def since(self, name: str, entry: LogEntry) -> list[Rename]:
        """Return the renames that an entity has been through after this commit, oldest first."""
        trail = self._draft.view.renames_since(name, entry)
        return trail[: next((n for n, rename in enumerate(trail) if rename in self.undone), len(trail))]

    def name(self, name: str, entry: LogEntry) -> str:
        return next((rename.new for rename in reversed(self.since(name, entry))), name)

    def updated(self, entity: Entity, entry: LogEntry, present: Entity | None) -> Entity:
        """Point the entity's links and relations at today's names, except where `present` still has the old form."""
        present = present or Entity("")
        as_they_were = {*present.note.split("\n"), *(fact.text for fact in present.facts), *present.relations}

        def target(written: str) -> str | None:
            name, mark, heading = written.partition("#")
            return now + mark + heading if (now := self.name(name, entry)) != name else None

        def text(old: str) -> str:
            return old if old in as_they_were else links.rewrite(old, target)

        lines = zip(entity.note.split("\n"), links.rewrite(entity.note, target).split("\n"), strict=False)
        relations = (r if r in as_they_were else Relation(r.type, self.name(r.target, entry)) for r in entity.relations)
        note = "\n".join(old if old in as_they_were else new for old, new in lines)
        blank = replace(entity, note=note, facts=(), relations=())
        return blank.with_facts(fact._replace(text=text(fact.text)) for fact in entity.facts).with_relations(relations)
