"""Commands for single facts."""

import os
from pathlib import Path
from typing import Any

import click

from gitmem.cli.base import Shell, command, entity_option, json_option, reason_option
from gitmem.cli.output import local_time, print_json, print_table, say, warn
from gitmem.errors import Refused
from gitmem.memory import fact_lists, facts, facts_beside, graph
from gitmem.memory.projects.project import find_project
from gitmem.memory.recall.hits import Hit
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry
from gitmem.model.text import count, shorten
from gitmem.model.tiers import TIERS, Tier, spoken
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome

_HEADINGS = ["ID", "TIER", "UPDATED", "ENTITY", "FACT"]

_tier_option = click.option(
    "--tier",
    type=click.Choice([*TIERS, "pinned"]),
    callback=lambda _, __, tier: "working" if tier == "pinned" else tier,
    help="Only facts of this tier. pinned is the tier working.",
)
_until_option = click.option(
    "--until", metavar="WHEN", help='The last day that it holds: 2030-01-31, Monday, "3 days".'
)
_when_option = click.option(
    "--when", multiple=True, metavar="PHRASES", help="The tasks, commands and errors for which it should come up."
)
_files_option = click.option(
    "--file",
    "--files",
    "files",
    multiple=True,
    metavar="PATH",
    help="A path, folder or glob that brings it up; repeatable.",
)
_ids_argument = click.argument("key", metavar="ID...", nargs=-1, required=True)


@command()
@click.argument("text")
@entity_option(help="Who or what it is about; created if new.")
@click.option("--source", default="", metavar="TEXT", help="Where you learned it.")
@click.option("--replaces", default="", metavar="ID", help="An older fact to retract.")
@_until_option
@_when_option
@_files_option
@reason_option
def remember(
    shell: Shell,
    text: str,
    entity: str | None,
    source: str,
    replaces: str,
    until: str | None,
    when: tuple[str, ...],
    files: tuple[str, ...],
    reason: str,
) -> None:
    """Save one confirmed fact.

    The hooks give it to an agent at the moments that --when and --file name, or else at those that its text does.

    Examples:
      gitmem remember "We deploy on Tuesdays"
      gitmem remember "Never edit a merged migration" --file db/migrations/
      gitmem remember "Start the ledger first" --when "make test, connection refused"
      gitmem remember "On vacation" --entity Alice --until Monday
    """
    if (found := [Path(file) for file in files if os.path.exists(file)]) and shell.writes_to_main_by_default:
        _take_project_of(shell, found)
    stated = Fact(text, "confirmed", source, replaces=replaces, until=until or "", when=", ".join(when), files=files)
    outcome = facts_beside.save(shell.caller.with_others(shell.scope), shell.options(reason), stated, entity or None)
    saved = shell.done(outcome)
    if saved.status == "retracted":
        raise Refused(
            "That fact was retracted, so it is not saved again.", f"To bring it back: gitmem confirm {saved.id}"
        )
    say(f"{'Saved' if saved.status == 'saved' else 'Already known, and confirmed,'} as {saved.id}")
    if saved.stale:
        warn(f"It stays stale: {saved.stale}. If it still holds: gitmem confirm {saved.id}")
    if saved.similar:
        say("If one of these is now stale, `gitmem retract` it:")
        print_table(_HEADINGS, map(_row, saved.similar))


def _take_project_of(shell: Shell, files: list[Path]) -> None:
    """Keep a fact about files that are there out of main, which every project reads."""
    for file in files:
        if project := find_project(shell.store, file if file.is_dir() else file.parent, records=False):
            raise Refused(f"{file} is in the project {project.top}.", "Run the command there, or give --scope.")
    if any(file.resolve().is_relative_to(Path.cwd().resolve()) for file in files):
        shell.take_project_at(Path.cwd(), starts=True)


@command()
@click.argument("query", nargs=-1, required=True)
@_tier_option
@click.option("-n", "--limit", type=click.IntRange(1, 1000), metavar="N", help="Fill up to N, with weaker matches too.")
@json_option
def recall(shell: Shell, query: tuple[str, ...], tier: Tier | None, limit: int | None, as_json: bool) -> None:
    """Find the facts, relations and note passages that answer QUERY, best first.

    It stops where relevance falls off, and also reads the scopes of the setting scope.also.

    Example:
      gitmem recall "when do we deploy?"
    """
    first, *also = shell.caller.for_recall(shell.explicit_scope)
    found = recall_entries(first, " ".join(query), tier, limit, also=also, places=shell.places)
    if as_json:
        print_json({"memories": list(map(fact_lists.hit_as_json, found.hits))})
    else:
        _print_facts([(hit.scope, _hit_row(hit)) for hit in found.hits], bool(also), "Nothing relevant.")
    if found.is_weak:
        warn(ALL_WEAK)
    for warning in found.warnings:
        warn(warning)
    if found.tentative:
        warn(f"{count(found.tentative, 'tentative fact')} also matched; see with --tier tentative.")


@command("list")
@_tier_option
@click.option("--retracted", is_flag=True, help="List the retracted facts instead.")
@entity_option(help="Only this entity's facts.")
@click.option("--stale", is_flag=True, help="Only the stale facts.")
@json_option
def list_(shell: Shell, tier: Tier | None, retracted: bool, entity: str | None, stale: bool, as_json: bool) -> None:
    """List the facts of every tier, newest first.

    Without --scope, it lists all that an agent here reads: the project's scope, and those of the setting scope.also.

    Examples:
      gitmem list --entity Alice
      gitmem list --tier tentative
    """
    scopes = shell.scopes_to_read
    if entity is not None:  # if none has it, the first says so
        scopes = [scope for scope in scopes if graph.has(scope, entity)] or scopes[:1]
    found, unaccepted = [], set[str]()
    for scope in scopes:
        listed = fact_lists.list_facts(scope, tier, retracted, entity=entity, stale=stale, places=shell.places)
        authors = fact_lists.authors_of(scope, listed.entries)
        unaccepted |= fact_lists.unaccepted_pins(scope, [one.id for one in listed.entries if one.tier == "working"])
        found += [(scope.name, one, listed.stale.get(one.id, ""), authors.get(one.id, "")) for one in listed.entries]
    if as_json:
        shown = [
            fact_lists.as_json(entry, why, author=author) | ({"scope": name} if len(scopes) > 1 else {})
            for name, entry, why, author in found
        ]
        print_json({"memories": shown})
        return
    rows = [
        (name, _row(entry, why, author and f"by {author}", "pin not accepted" if entry.id in unaccepted else ""))
        for name, entry, why, author in found
    ]
    _print_facts(rows, len(scopes) > 1, "No fact is stale." if stale else "No facts.")
    if not (tier or retracted or entity or stale) and (notes := sum(map(fact_lists.count_notes, scopes))):
        warn(f"Agents also get passages of {count(notes, 'note')}. `gitmem export --format markdown` prints those.")


@command()
@_ids_argument
@click.option("--pin", "--working", "pin", is_flag=True, help="Pin it too, so that it leads every briefing.")
@_until_option
@reason_option
def confirm(shell: Shell, key: tuple[str, ...], pin: bool, until: str | None, reason: str) -> None:
    """Confirm facts, or bring back retracted ones.

    For a stale fact, this says that it still holds. An ID may be cut to its first four characters or more. With an
    empty --until, a fact no longer ends.

    Examples:
      gitmem confirm 3fa9c21e07b4 --pin
      gitmem confirm 3fa9 81c0 --until 2030-01-31
    """
    for scope, keys in _by_holder(shell, key).items():
        outcome = facts.update_all(scope, shell.options(reason), keys, "working" if pin else "confirmed", False, until)
        report_updates(shell, outcome, *outcome.value)


@command()
@_ids_argument
@reason_option
def retract(shell: Shell, key: tuple[str, ...], reason: str) -> None:
    """Hide facts, and keep agents from saving them again.

    Example:
      gitmem retract 3fa9c21e07b4 --reason "We moved to Thursdays"
    """
    for scope, keys in _by_holder(shell, key).items():
        outcome = facts.update_all(scope, shell.options(reason), keys, None, True)
        report_updates(shell, outcome, *outcome.value)
        for one in outcome.value:
            for remark in facts_beside.live_copies(shell.caller.with_others(scope), one.id):
                warn(remark)


@command()
@click.argument("key", metavar="ID")
@click.argument("text", required=False)
@_when_option
@_files_option
@reason_option
def correct(
    shell: Shell, key: str, text: str | None, when: tuple[str, ...], files: tuple[str, ...], reason: str
) -> None:
    """Give a fact a new text, or say when it matters.

    A new text gets a new id, and the old one stays in history. --when and --file replace the old values, and "" takes
    them away.

    Examples:
      gitmem correct 3fa9c21e07b4 "We deploy on Thursdays"
      gitmem correct 3fa9c21e07b4 --when "releasing, make deploy"
    """
    if text is None and not (when or files):
        raise click.UsageError("Give the new TEXT, --when or --file.")
    phrases = ", ".join(when) if when else None
    outcome = facts.update(
        shell.holder_of(key), shell.options(reason), key, text=text, files=files or None, when=phrases
    )
    report_updates(shell, outcome, outcome.value)


def _by_holder(shell: Shell, keys: tuple[str, ...]) -> dict[Scope, list[str]]:
    """Group ids by the scope that has each. Where they span scopes, a wrong one stops all before any is changed."""
    groups: dict[Scope, list[str]] = {}
    for key in keys:
        groups.setdefault(shell.holder_of(key), []).append(key)
    if len(groups) > 1:
        for scope, own in groups.items():
            facts.update_all(scope, shell.options(dry_run=True), own, None, False)
    return groups


def report_updates(shell: Shell, outcome: Outcome[Any], *updated: facts.Updated) -> None:
    shell.done(outcome)
    changed = [pair for change in outcome.changes for pair in change.facts_changed]
    written = {*(now for _, now in changed), *(fact for change in outcome.changes for fact in change.facts_added)}
    for key, _, fact in updated:
        state = "retracted" if fact.retracted else spoken(fact.tier) + (f" until {fact.until}" if fact.until else "")
        is_new = any(one.text == fact.text for one in written) or any(change.fields for change in outcome.changes)
        say(f"{key} {'is now' if is_new else 'was already'} {state}: {fact.text}")
    for was, now in changed:
        if now.retracted and not was.retracted and all(now != one.fact for one in updated):
            say(f"It replaces: {now.text}")


def _print_facts(rows: list[tuple[str, list[str]]], with_scopes: bool, nothing: str) -> None:
    """Print a table of facts. Each row comes with the name of its scope."""
    if with_scopes:
        print_table(["SCOPE", *_HEADINGS], ([scope, *row] for scope, row in rows), nothing)
    else:
        print_table(_HEADINGS, (row for _, row in rows), nothing)


def _hit_row(hit: Hit) -> list[str]:
    return _row(
        hit.entry, hit.stale, hit.author and f"by {hit.author}", hit.label, "" if hit.is_strong else "weak match"
    )


def _row(entry: SearchEntry, stale: str = "", *labels: str) -> list[str]:
    entity = shorten(entry.entity, 24) if entry.name_terms else "-"
    notes = [f"stale: {stale}" if stale else entry.until and f"until {entry.until}", *labels]
    text = " ".join(entry.text.split()) + "".join(f"  ({note})" for note in notes if note)
    return [entry.id, spoken(entry.standing), local_time(entry.time)[:10], entity, text]
