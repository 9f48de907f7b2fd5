"""Importing each followed source again whenever it has changed."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitmem.errors import GitmemError, Refused, explained
from gitmem.formats.folders import files_in
from gitmem.memory.follow.followed import Followed, as_it_is_now, is_clients_own, list_followed, short_hash
from gitmem.memory.projects.project import find_project, project_digest
from gitmem.memory.transfer.audience import is_shared, team_has
from gitmem.model import times
from gitmem.model.credentials import masked
from gitmem.model.text import Json, quote
from gitmem.store.actor import Actor
from gitmem.store.core import StoreCore
from gitmem.store.grant import FULL_GRANT, Grant
from gitmem.store.state import StateFile
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

if TYPE_CHECKING:  # most often nothing has changed, and a hook need not load the importers
    from gitmem.memory.transfer.imports import Imported
    from gitmem.memory.transfer.sources import Source

_SETTLED_SECONDS = 2  # a file this new may change again without its time showing it
_FEW_FILES = 50
_FEW_BYTES = 100_000
_MOST_NOTICES = 10


class Reading(NamedTuple):
    """Says what came of the latest look at a source. It may quote the source, so a purge drops it."""

    stamp: str = ""  # of its files' sizes and times, if they have been taken in
    time: float | None = None
    notices: tuple[str, ...] = ()


class BroughtIn(NamedTuple):
    followed: Followed
    source: "Source | None"  # None if it could not be read
    imported: "Imported"
    error: GitmemError | None = None


def statuses(store: StoreCore, scope: str) -> list[Json]:
    found = []
    for one in list_followed(store):
        if one.scope == scope:
            reading = _last_reading(store, one)
            last = reading.time and times.iso(reading.time)
            found.append({"path": one.path, "last_read": last, "notices": list(reading.notices)})
    return found


def changed(store: Store, grant: Grant = FULL_GRANT, scope: str | None = None) -> list[Followed]:
    """List the sources that may have changed since they were last read."""
    wanted = (one for one in list_followed(store) if grant.allows(one.scope) and scope in (None, one.scope))
    looks = ((one, _stamp(Path(one.path))) for one in wanted if not grant.read_only)
    return [one for one, stamp in looks if not stamp or stamp != _last_reading(store, one).stamp or one.project is None]


def are_small(store: Store) -> bool:
    """Say whether all the sources together could be read within half a second. That takes no longer for large ones."""
    files = (file for one in list_followed(store) for file in _files_of(Path(one.path)))
    try:
        sizes = [os.lstat(file).st_size for file in islice(files, _FEW_FILES + 1)]
    except OSError:
        return False
    return len(sizes) <= _FEW_FILES and sum(sizes) <= _FEW_BYTES


def bring_in(store: Store, grant: Grant = FULL_GRANT, scope: str | None = None) -> list[BroughtIn]:
    """Import each source that has changed. One that fails changes nothing, and stops no other."""
    return [_take_in(store, one) for one in changed(store, grant, scope)]


def screen_first_reading(store: Store, followed: Followed, source: "Source") -> list[str]:
    """Keep what is unpublished out of a shared scope, as later readings will. Return any notice of that."""
    from gitmem.memory.follow.unpublished import keep_to_published

    path = Path(followed.path)
    project = find_project(store, path if source.is_folder else path.parent, records=False)
    top = project.top if project and project.checkout else None
    return keep_to_published(top, source) if is_shared(store, followed.scope, top or "") else []


def note_reading(
    store: Store,
    followed: Followed,
    source: "Source",
    imported: "Imported",
    stamp: str = "",
    notices: Sequence[str] = (),
) -> None:
    """Record that a source has just been imported, and what was said of it."""
    said = [*notices, *map(str, source.contents.problems)]
    said += [str(remark) for _, outcome in imported for remark in (*outcome.value, *outcome.decisions)]
    _save_reading(store, followed, Reading(stamp, time.time(), tuple(said[:_MOST_NOTICES])))
    if not source.is_notes:
        with store.edit_state("followed") as state:
            if followed.key in state:
                state[followed.key]["items"] = " ".join(sorted(_items(source)))


def _take_in(store: Store, followed: Followed) -> BroughtIn:
    from gitmem.memory.follow.unpublished import keep_to_published
    from gitmem.memory.transfer.imports import import_source, withdraw_notes
    from gitmem.memory.transfer.routing import Routing
    from gitmem.memory.transfer.sources import read_path

    try:
        former, followed = followed.scope, as_it_is_now(store, followed)
        stamp = _stamp(path := Path(followed.path))
        if (scope := store.scope(followed.scope)).tip and scope.is_deleted:
            raise Refused("Its scope is deleted.", "Restore that, or stop with `gitmem import PATH --unfollow`.")
        _refuse_older_copy(followed)
        if is_clients_own(followed) and not followed.is_for_team and team_has(store, followed.scope, followed.place):
            hint = "To share them, follow it again with `gitmem import PATH --follow`. --unfollow forgets it."
            raise Refused("Its scope is shared with a team, and these notes may be about you.", hint)
        top = Path(followed.place) if followed.place else None
        source = read_path(store, path, followed.encoding, followed.as_lines, top)
        notices = keep_to_published(top, source) if is_shared(store, followed.scope, followed.place) else []
        seen = StateFile(store.repo, "followed").read().get(followed.key, {}).get("items", "").split()
        new = source if source.is_notes else _without(source, set(seen))
        # It is a run of its own, so that undoing an agent's leaves it alone.
        places = (followed.place,) if followed.place else ()
        options = WriteOptions(Actor("follow", places=places, project=project_digest(store, places)))
        routing = Routing(followed.into_one_scope, followed.agreed, followed.may_write_synced)
        imported = import_source(
            store, scope, options, new, is_followed=True, redoes=False, whole=source, routing=routing
        )
        if former != followed.scope and former in store.settings.read_everywhere():  # or every project keeps old copies
            reason = "Its project's own scope has these notes now."
            withdraw_notes(store, store.scope(former), replace(options, reason=reason), source)
        note_reading(store, followed, source, imported, stamp, notices)
        return BroughtIn(followed, source, imported)
    except (GitmemError, OSError) as failure:
        error = explained(failure)
        notice = f"It was not read, and nothing was removed. {error.cause}"
        notice += f" {error.hint}" if isinstance(error, Refused) else ""
        if (last := _last_reading(store, followed)).notices != (masked(notice),):
            _save_reading(store, followed, Reading("", last.time, (notice,)))
        return BroughtIn(followed, None, [], error)


def _refuse_older_copy(followed: Followed) -> None:
    """Refuse what an old commit or branch has checked out, which would take back the source's later changes."""
    from gitmem.git.checkouts.checkout import line_ahead_in

    top, path = Path(followed.place), Path(followed.path)
    if followed.place and top in path.parents and (line := line_ahead_in(top, path.relative_to(top).as_posix())):
        cause = f"The branch {quote(line)} has a change to it that this checkout lacks."
        raise Refused(cause, "It is read again once you switch to that branch, or merge it.")


def _items(source: "Source") -> Iterator[str]:
    """Yield a hash of each entity, fact and relation in a memory file."""
    for scope, part in source.contents.parts.items():
        yield from (short_hash(scope, None, fact.text) for fact in part.loose)
        for name, entity in part.entities.items():
            items = (None, *entity.relations, *(fact.text for fact in entity.facts))  # None is the entity itself
            yield from (short_hash(scope, name, item) for item in items)


def _without(source: "Source", seen: set[str]) -> "Source":
    """Leave out what a memory file had last time, so that what was deleted here does not come back unasked."""
    parts = {}
    for scope, part in source.contents.parts.items():
        entities = {}
        for name, entity in part.entities.items():
            facts = tuple(fact for fact in entity.facts if short_hash(scope, name, fact.text) not in seen)
            relations = tuple(one for one in entity.relations if short_hash(scope, name, one) not in seen)
            if facts or relations or short_hash(scope, name, None) not in seen:
                entities[name] = replace(entity, facts=facts, relations=relations)
        loose = [fact for fact in part.loose if short_hash(scope, None, fact.text) not in seen]
        parts[scope] = replace(part, entities=entities, loose=loose)
    return replace(source, contents=replace(source.contents, parts=parts))


def _files_of(path: Path) -> Iterator[Path]:
    yield from (path / one for one in files_in(path, [])) if path.is_dir() else filter(Path.exists, [path])
    yield from filter(Path.exists, [Path(f"{path}-wal")])  # SQLite keeps its latest rows there


def _stamp(path: Path) -> str:
    """Return a hash of the files' sizes and times, or nothing if it cannot be relied on."""
    try:
        files = sorted(_files_of(path))
        marks = [(file, (status := os.lstat(file)).st_size, status.st_mtime_ns, status.st_ctime_ns) for file in files]
    except OSError:
        return ""
    is_settled = all(abs(time.time() - mark[-1] / 1e9) > _SETTLED_SECONDS for mark in marks)
    return short_hash(*marks) if is_settled and marks else ""


def _last_reading(store: StoreCore, followed: Followed) -> Reading:
    stamp, seconds, notices = StateFile(store.repo, "readings").read().get(followed.key, Reading())
    return Reading(stamp, seconds, tuple(notices))


def _save_reading(store: Store, followed: Followed, reading: Reading) -> None:
    from gitmem.memory.transfer.purged import fit_to_keep

    with suppress(GitmemError, OSError), store.edit_state("readings") as state:  # the source is then read again
        notices = fit_to_keep(store, store.scope(followed.scope), Path(followed.path), map(masked, reading.notices))
        state[followed.key] = reading._replace(notices=tuple(notices))
