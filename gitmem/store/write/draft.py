"""A change in the making: entities laid over the tip, and the files that they come to."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.git.trees import Blob
from gitmem.model import guard, limits, manifest
from gitmem.model.doubt.citations import Citation
from gitmem.model.entity import DEFAULT_TYPE, Entities, Entity, Fact, Side, differing, real, same_file
from gitmem.model.history.changes import Change, compare
from gitmem.model.identity.pairing import successors
from gitmem.model.markdown import entity_file
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.merge.entities import REVERTING, Merged, merge
from gitmem.model.merge.redirection import Redirection
from gitmem.model.notes import is_core
from gitmem.model.paths import Placer, is_entity_path
from gitmem.model.text import quote, quote_all
from gitmem.progress import Progress
from gitmem.store.actor import Actor
from gitmem.store.write.ids import settle_ids

BESIDE_THE_ENTITIES = ", beside the entities: "


class Plan(NamedTuple):
    files: dict[str, bytes | None]  # None removes the file
    changes: list[Change]
    blobs: Mapping[str, Blob] = {}  # files that git has already
    merged: str | None = None  # the second parent
    forward: bool = False  # the branch only moves on to `merged`
    is_a_record: bool = False  # it is to be committed even if it changes no file

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.blobs or self.merged or self.is_a_record)

    @property
    def paths(self) -> set[str]:
        """Return the paths of the files that it changes, even if it only moves the branch forward."""
        if not self.forward:
            return set(self.files)
        return {entity.path for change in self.changes for entity in (change.before, change.after) if entity}

    @property
    def other_files(self) -> dict[str, bool]:
        """Map each changed file that is no entity, and so in no list of changes, to whether it is then there."""
        removed = (path for path, content in self.files.items() if content is None and not is_entity_path(path))
        return dict.fromkeys(sorted(self.blobs), True) | dict.fromkeys(sorted(removed), False)

    @property
    def remarks_on_other_files(self) -> list[str]:
        files, verbs = self.other_files, {True: "Written", False: "Removed"}
        kinds = ((verb, [path for path in files if files[path] == is_there]) for is_there, verb in verbs.items())
        return [f"{verb}{BESIDE_THE_ENTITIES}{quote_all(paths)}" for verb, paths in kinds if paths]


class Draft:
    def __init__(self, view: View, actor: Actor) -> None:
        self.actor = actor
        self._only_mended: set[str] = set()  # changed in nothing but their links, as a core note may be
        self.paths_freed: set[str] = set()  # files in the tree that are not entities, and are to go
        self.view = view  # the tip, without this draft's changes
        self.paths_saved: set[str] = set()  # by a person, who may have left out the id
        self.paths_read: set[str] = set()
        self.remarks: list[str] = []
        # For the commit message. Without a subject, one is made from the changes.
        self.subject: str | None = None
        self.reverts: list[str] = []
        self.decisions: list[MergeDecision] = []
        self.settles: list[MergeDecision] = []
        self.answer: str | None = None
        self.is_a_record = False
        self.other_files: dict[str, Blob | None] = {}  # which are no entities, and which git has already
        self.copied: str | None = None
        self.arrived: str | None = None
        self.citations: list[Citation] = []
        self.settled: Plan | None = None  # a merge of histories makes its own plan
        self.project_digests = set[str](), set[str]()  # for the manifest to gain and to lose, if anything is written
        self._entities: dict[str, Entity | None] = {}
        self._names: dict[str, set[str]] = {}  # that each id has been put under
        self._manifest: manifest.Manifest | None = None

    def get(self, name: str) -> Entity | None:
        return real(self.load(name))

    def load(self, name: str) -> Entity | None:
        """Return the entity as the draft has it. Unlike `get`, this finds a placeholder too."""
        if name in self._entities:
            return self._entities[name]
        if entity := self.view.present.get(name):
            self.paths_read.add(entity.path)
        return entity

    def new(self, name: str, kind: str = DEFAULT_TYPE) -> Entity:
        """Return a blank entity, with any relations that a placeholder has held for it."""
        held = self.load(name)
        return Entity(name, kind, relations=held.relations if held else ())

    def holder(self, entity: Entity) -> Entity | None:
        """Find what another version of an entity has become in the draft."""
        own = (name for one in entity.ids for name in self._names.get(one, ()))
        found = self._loaded({entity.name, *own, *self.view.identities.names_of(entity.ids)})
        return found.get(successors({entity.name: entity}, found).get(entity.name, ""))

    def put(self, entity: Entity) -> None:
        for one in entity.ids:
            self._names.setdefault(one, set()).add(entity.name)
        self._only_mended.discard(entity.name)
        self._entities[entity.name] = None if entity.placeholder and not entity.relations else entity

    def redirect(
        self, moves: Sequence[tuple[Entity, Entity]], wanted: Callable[[str], bool] = lambda name: True
    ) -> None:
        """Point every link and relation that led to an old entity at its new one, which must be in the draft already.

        Only the entities that are `wanted`, by their names in the draft, are changed.
        """
        redirection = Redirection(moves, self.view.notes.resolve)
        new_names = {old.name: new.name for old, new in moves}
        for name in sorted({new_names.get(source, source) for source in (*self._leading_to(new_names), *new_names)}):
            if wanted(name) and (source := self.load(name)):
                self._mend_links(redirection.entity(source))
        self.change_ids(redirection.fact_ids)

    def _leading_to(self, names: Collection[str]) -> set[str]:
        """Name the entities that have a link or a relation to one of these at the tip."""
        finders = self.view.notes.linking_to, self.view.notes.linking_in_untrusted_facts
        linking = {source for name in names for find in finders for source in find(name)}
        return linking | {edge.source for edge in self.view.graph.edges_to(names)}

    def _mend_links(self, entity: Entity) -> None:
        """Put an entity whose only change is that its links follow a rename. Even a core note may change that way."""
        was_only_mended = self._is_only_mended(entity.name)
        self.put(entity)
        if was_only_mended:
            self._only_mended.add(entity.name)

    def _is_only_mended(self, name: str) -> bool:
        return name in self._only_mended or same_file(self.load(name), self.view.present.get(name))

    def remove(self, name: str) -> None:
        self._only_mended.discard(name)
        self._entities[name] = None

    def may_change(self, name: str) -> bool:
        return not (self.actor.is_agent and is_core(self.view.present.get(name)))

    def check_may_change(self, name: str) -> None:
        if not self.may_change(name):
            raise Refused(
                f"{quote(name)} is a core note, which is read-only to agents.",
                "Only a person can change it, by hand or from the shell.",
            )

    def change_ids(self, new_ids: Mapping[str, str]) -> None:
        """Give facts new ids in the tentative facts that wait to replace them."""

        def follow(fact: Fact) -> Fact:
            return fact._replace(replaces=new_ids.get(fact.replaces, fact.replaces))

        for tentative in self.view.search.facts(["tentative"]):
            if tentative.replaces in new_ids:
                self.alter(tentative.entity, tentative.text, follow)

    def note_import(self, digest: str) -> None:
        present = self.view.present.manifest()
        self._manifest = replace(present, imported=present.imported | {digest})

    def set_format(self, number: int) -> None:
        self._manifest = replace(self.view.present.manifest(), format=number)

    def mark_deleted(self, deleted: bool) -> None:
        if deleted != self.view.is_deleted:
            self._manifest = replace(self.view.present.manifest(), deleted=self.view.scope if deleted else "")

    @property
    def is_changed(self) -> bool:
        return any(self.differences()) or self._manifest is not None or self.is_a_record or bool(self.other_files)

    def merge(self, base: Side, theirs: Side) -> None:
        """Bring in what `theirs` changed since `base`."""
        ours = self._meeting(base, theirs)
        self.apply(ours, merge(base, ours, theirs))

    def revert(self, after: Side, before: Side) -> None:
        """Take back a change, keeping all that was done since. Later links follow an entity back to its old name."""
        ours, now = self._meeting(after, before), successors(before, after)
        if renamed := [old for name, old in before.items() if now.get(name, name) != name]:
            at_tip = (self.view.identities.holder(self.view.present, old.identity) for old in renamed)
            sources = self._loaded(self._entities).values()
            linking = filter(None, map(self.view.present.get, self._leading_to([one.name for one in at_tip if one])))
            ours |= {one.name: one for one in (*sources, *filter(None, map(self.holder, linking)))}
        changed = (
            one
            for side, other in ((after, before), (before, after))
            for name, one in side.items()
            if other.get(name) is not one
        )
        reverted = {holder.name for one in changed if (holder := self.holder(one))}
        bystanders = {name for name in ours.keys() - reverted if self._is_only_mended(name)}
        merged = merge(after, ours, before, REVERTING._replace(earlier=self._earlier_texts))
        self.apply(ours, merged)
        self._only_mended |= bystanders
        heirs = (
            (ours[old], merged.entities[new]) for old, new in successors(ours, merged.entities).items() if old != new
        )
        self.change_ids(Redirection(heirs, lambda target: None).fact_ids)

    def _earlier_texts(self, entity: Entity, text: str) -> set[str]:
        return {old for _, old in self.view.provenance.replaced_by(entity.name, text)}

    def _meeting(self, *sides: Side) -> Entities:
        """Load what the entities of these sides have become, and any others that have their names."""
        entities = [entity for side in sides for entity in side.values()]
        holders = filter(None, map(self.holder, entities))
        return {one.name: one for one in holders} | self._loaded(entity.name for entity in entities)

    def _loaded(self, names: Iterable[str]) -> Entities:
        return {name: entity for name in names if (entity := self.load(name))}

    def apply(self, ours: Iterable[str], merged: Merged) -> None:
        """Replace these entities with the result of a merge."""
        for name in ours:
            self.remove(name)
        for entity in merged.entities.values():
            self.put(entity)
        self.decisions += merged.decisions

    def plan(self, progress: Progress, guarded: bool) -> Plan:
        """Check the limits, place new files and render what changed."""
        if self.settled:
            return self.settled
        self._retract_predecessors()
        before, after = self.differences()
        for name in before.keys() - self._only_mended:
            self.check_may_change(name)
        for name, entity in after.items():
            limits.check_entity(entity, before.get(name))
        if guarded:
            guard.check_entities(after.values(), before.values())
        self._keep_rivals_apart(before, after)
        settle_ids(self.view, before, after, self.paths_saved)
        self._place(before, after)
        stored = {entity.path: entity.stored for entity in before.values()}
        files: dict[str, bytes | None] = dict.fromkeys([*stored, *self.paths_freed])
        files |= {entity.path: entity_file.render(entity) for entity in progress(after.values(), "Preparing")}
        files = {path: content for path, content in files.items() if content != stored.get(path, b"")}
        for path, content in files.items():
            if content and len(content) > len(stored.get(path, b"")):  # an oversized one can still be trimmed
                limits.check_file_size(path, len(content))
        if files and self.view.is_deleted:  # a write brings the scope back
            self._manifest = replace(self._manifest or self.view.present.manifest(), deleted="")
        if (files or self._manifest) and any(self.project_digests):
            stated = self._manifest or self.view.present.manifest()
            if self.view.tip or self._manifest:  # else the scope's first commit has them
                self._manifest = stated.with_projects(self.view.scope, *self.project_digests)
        if self._manifest and self._manifest != self.view.present.manifest():
            files[manifest.PATH] = manifest.render(self._manifest)
        gone = {path: None for path, blob in self.other_files.items() if blob is None}
        blobs = {path: blob for path, blob in self.other_files.items() if blob}
        return Plan(files | gone, compare(before, after), blobs, is_a_record=self.is_a_record)

    def _retract_predecessors(self) -> None:
        """Retract each fact whose successor is confirmed in this draft, however that came about."""
        entities = filter(None, self._entities.values())
        due = [(entity.name, fact) for entity in entities for fact in entity.facts if fact.replaces and fact.trusted]
        for name, successor in due:
            self.alter(name, successor.text, lambda fact: fact._replace(replaces=""))
            for old in self.view.search.by_id(successor.replaces):
                if old.id == successor.replaces and (old.entity, old.text) != (name, successor.text):
                    self.alter(old.entity, old.text, lambda fact: fact._replace(retracted=True, time=""))

    def alter(self, name: str, text: str, change: Callable[[Fact], Fact]) -> None:
        """Change one fact, if the entity has it."""
        if entity := self.get(name):
            self.put(entity.with_facts(change(fact) for fact in entity.facts if fact.text == text))

    def differences(self) -> tuple[Entities, Entities]:
        """Return the entities that the draft changes, as they are at the tip and as they will be."""
        return differing((self.view.present.get(name), new) for name, new in self._entities.items())

    def _keep_rivals_apart(self, before: Entities, after: Entities) -> None:
        """Write down the name of a file that is named by its path, before it can inherit the name it claims."""
        for name in [name for name, old in before.items() if name not in after or after[name].path != old.path]:
            for claimant in self.view.present.claimants(name)[1:]:
                if (rival := self.view.present.at(claimant.path)) and rival.name not in before:
                    before[rival.name] = after[rival.name] = rival

    def _place(self, before: Entities, after: Entities) -> None:
        """Give each new or moved entity the path that it asks for, if that is free. Other files stay where they are."""
        placer = Placer(self.view.present.listing)
        staying = {name for name, old in before.items() if name in after and after[name].path == old.path}
        for path in self.paths_freed.union(before[name].path for name in before.keys() - staying):
            placer.release(path)
        moving = [after[name] for name in sorted(after.keys() - staying)]
        for entity in [entity for entity in moving if not (entity.path and placer.claim(entity.path))]:
            after[entity.name] = replace(entity, path=placer.place(entity))
