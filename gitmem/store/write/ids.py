"""Which ids the files of a change are written with."""

import os
from collections.abc import Collection
from dataclasses import replace

from gitmem.cache.view import View
from gitmem.model.entity import Entities, real
from gitmem.model.identity.ids import as_id
from gitmem.model.identity.pairing import successors
from gitmem.model.markdown import entity_file


def new_id() -> str:
    return as_id(os.urandom(8))


def settle_ids(view: View, before: Entities, after: Entities, saved_by_hand: Collection[str]) -> None:
    """Give each entity of `after` an id that no other has.

    A file that need not be rewritten gets none, if it has had none or a person has just saved it without.
    """
    living, taken = successors(before, after), set[str]()
    heirs = {before[old].ids[0]: new for old, new in living.items() if before[old].ids}
    known = {one for old in before.values() for one in old.ids}

    def is_anothers(own: str, name: str) -> bool:
        if own in taken or heirs.get(own, name) != name:
            return True
        holder = view.identities.holder(view.present, [own]) if view.tip and own not in known else None
        return bool(holder and holder.ids[0] == own)

    for name, entity in after.items():
        old = real(before.get(name)) if living.get(name) == name else None
        ids = () if entity.placeholder else entity.ids or (old.ids if old else ())
        if is_anothers(ids[0], name) if ids else not (entity.placeholder or entity_file.is_stored(entity)):
            ids = (new_id(),)
        taken.update(ids[:1])
        after[name] = entity = entity if ids == entity.ids else replace(entity, ids=ids)
        if old and old.ids == ids and (entity.path in saved_by_hand or not old.written_ids):
            after[name] = entity_file.as_stored(replace(entity, written_ids=()))
