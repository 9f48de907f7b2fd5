"""Who wrote and who pinned what, as the tables of history tell it."""

import json
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from gitmem.cache.tables.lives import AMONG, Lives
from gitmem.git.commits import Identity
from gitmem.model.history import effects

_NEWEST_FIRST = "ORDER BY depth DESC, time DESC, id DESC"


class ItemChange(NamedTuple):
    """Says what one commit did to an item."""

    commit: str
    item: int
    author: Identity
    effect: int
    depth: int
    is_only_passed_on: bool  # by a merge or an undo
    former: int | None  # the fact that this one was, before a correction or a rename
    reverts: list[str]  # the commits that this one has taken back


class Authorship:
    def __init__(self, db: sqlite3.Connection, lives: Lives) -> None:
        self._db = db
        self._lives = lives

    def authors(self) -> list[Identity]:
        return list(map(Identity._make, self._db.execute("SELECT name, email FROM authors")))

    def authors_of(self, commits: Collection[str]) -> set[Identity]:
        query = "SELECT DISTINCT author, email FROM commits WHERE id IN (SELECT value FROM json_each(?))"
        return set(map(Identity._make, self._db.execute(query, [json.dumps(list(commits))])))

    def has_any(self, starts: Collection[str]) -> bool:
        """Say whether any commit's id starts with one of these."""
        query = "SELECT 1 FROM json_each(?) AS one CROSS JOIN commits ON commits.id BETWEEN value AND value || 'g'"
        return bool(starts and self._db.execute(f"{query} LIMIT 1", [json.dumps(list(starts))]).fetchone())

    def commits_by(self, author: Identity) -> list[tuple[int, str, int]]:
        """List the depth, id and effect of each commit that is more than a guess, or than a merge of two marks."""
        telling = f"effect & ~{effects.GUESSED} AND NOT (instr(parents, ' ') AND effect = {effects.CHANGED})"
        query = f"SELECT depth, id, effect FROM commits WHERE author = ? AND email = ? AND {telling}"
        return self._db.execute(query, author).fetchall()

    def whole_reverts(self) -> list[tuple[str, str, Identity]]:
        """List each commit that was reverted in all its entities, with its revert and who made that."""
        size = "(SELECT count(*) FROM touches WHERE number = {}.number)"
        source = "reverts JOIN commits AS new USING (id) JOIN commits AS old ON old.id = reverted"
        is_whole = f"{size.format('new')} >= {size.format('old')}"
        rows = self._db.execute(f"SELECT reverted, new.id, new.author, new.email FROM {source} WHERE {is_whole}")
        return [(reverted, commit, Identity(name, email)) for reverted, commit, name, email in rows]

    def items_changed_by(self, commits: Collection[str]) -> list[tuple[str, str, int]]:
        """List each of these commits with each entity's id and item that it changed, oldest first."""
        source = "events CROSS JOIN commits USING (number) WHERE id IN (SELECT value FROM json_each(?))"
        query = f"SELECT id, entity, item FROM {source} ORDER BY depth, id"
        return self._db.execute(query, [json.dumps(list(commits))]).fetchall()

    def former_ids(self) -> list[tuple[str, str]]:
        """Pair each commit that a purge has replaced with what it has made of it."""
        return self._db.execute("SELECT old, new FROM replaced").fetchall()

    def of_item(self, name: str, item: int) -> list[ItemChange]:
        """List what was done to an item of the entity that has this name, newest first."""
        return self._changes(name, "item = :value", item)

    def of_text(self, name: str, text: str) -> list[ItemChange]:
        """List the additions of each item of the entity that is part of this text, newest first."""
        wanted = f"events.effect & {effects.ADDED} AND item AND folded != '' AND instr(:value, folded)"
        return self._changes(name, wanted, text.casefold())

    def of_relations_to(self, name: str, target: str) -> list[ItemChange]:
        ends = "substr(folded, -length(:value)) = :value"
        return self._changes(name, f"events.effect & {effects.ADDED} AND {ends}", f" {target.casefold()}")

    def _changes(self, name: str, condition: str, value: object) -> list[ItemChange]:
        passed_on = "instr(parents, ' ') OR coalesce(op, '') IN ('revert', 'undo', 'restore')"
        reverts = "(SELECT coalesce(group_concat(reverted, ' '), '') FROM reverts WHERE reverts.id = commits.id)"
        columns = f"id, item, author, email, events.effect, depth, {passed_on}, former, {reverts}"
        source = f"events JOIN commits USING (number) WHERE {AMONG} AND {condition} {_NEWEST_FIRST}"
        values = self._lives.among(self._lives.ids_of(name)) | {"value": value}
        return [
            ItemChange(commit, item, Identity(who, email), effect, depth, is_passed_on, former, reverted.split())
            for commit, item, who, email, effect, depth, is_passed_on, former, reverted in self._db.execute(
                f"SELECT {columns} FROM {source}", values
            )
        ]
