"""Commands for single facts."""

import click

from gitmem.cli.base import Shell, command, entity_option, json_option, reason_option
from gitmem.cli.output import local_time, print_json, print_table, say, warn
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory import facts
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model.entity import TIERS, Tier
from gitmem.model.facts import SearchEntry
from gitmem.model.text import count, one_line, shorten
from gitmem.store.write.options import Outcome, WriteOptions

_HEADINGS = ["ID", "TIER", "UPDATED", "ENTITY", "FACT"]

_tier_option = click.option("--tier", type=click.Choice(TIERS), help="Only facts of this tier.")


@command()
@click.argument("text")
@entity_option(help="Who or what it is about; created if new.")
@click.option("--source", default="", metavar="TEXT", help="Where you learned it.")
@click.option("--replaces", default="", metavar="ID", help="An older fact to retract.")
@reason_option
def remember(shell: Shell, text: str, entity: str | None, source: str, replaces: str, reason: str) -> None:
    """Save one confirmed fact.

    Examples:
      gitmem remember "We deploy on Tuesdays"
      gitmem remember "Prefers tea" --entity Alice
    """
    outcome = facts.save(shell.scope, shell.options(reason), text, "confirmed", source, entity or None, replaces)
    saved = shell.done(outcome)
    if saved.status == "retracted":
        raise Refused(
            "That fact was retracted, so it is not saved again.", f"To bring it back: gitmem confirm {saved.id}"
        )
    say(f"{'Saved' if saved.status == 'saved' else 'Already known, and confirmed,'} as {saved.id}")
    if saved.similar:
        say("If one of these is now stale, `gitmem retract` it:")
        print_table(_HEADINGS, map(_row, saved.similar))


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
    found = recall_entries(first, " ".join(query), tier, limit, also=also)
    if as_json:
        print_json({"memories": list(map(facts.hit_as_json, found.hits))})
    elif also:
        rows = ([hit.scope, *_row(hit.entry, not hit.is_strong)] for hit in found.hits)
        print_table(["SCOPE", *_HEADINGS], rows, "Nothing relevant.")
    else:
        print_table(_HEADINGS, (_row(hit.entry, not hit.is_strong) for hit in found.hits), "Nothing relevant.")
    if found.is_weak:
        warn(ALL_WEAK)
    for warning in found.warnings:
        warn(warning)
    if found.tentative:
        warn(f"{count(found.tentative, 'tentative fact')} also matched; see with --tier tentative.")


@command("list")
@_tier_option
@click.option("--retracted", is_flag=True, help="List the retracted facts instead.")
@json_option
def list_(shell: Shell, tier: Tier | None, retracted: bool, as_json: bool) -> None:
    """List the facts of every tier, newest first.

    Example:
      gitmem list --tier tentative
    """
    entries = facts.list_facts(shell.existing_scope, tier, retracted).entries
    if as_json:
        print_json({"memories": list(map(facts.as_json, entries))})
    else:
        print_table(_HEADINGS, map(_row, entries), "No facts.")


@command()
@click.argument("key", metavar="ID")
@click.option("--working", is_flag=True, help="Mark it as in active use too.")
@reason_option
def confirm(shell: Shell, key: str, working: bool, reason: str) -> None:
    """Confirm a fact, or bring back a retracted one.

    ID may be cut to its first four characters or more.

    Example:
      gitmem confirm 3fa9c21e07b4 --working
    """
    tier: Tier = "working" if working else "confirmed"
    _report(shell, facts.update(shell.scope_to_change(), shell.options(reason), key, tier, retracted=False))


@command()
@click.argument("key", metavar="ID")
@reason_option
def retract(shell: Shell, key: str, reason: str) -> None:
    """Hide a fact, and keep agents from saving it again.

    Example:
      gitmem retract 3fa9c21e07b4 --reason "We moved to Thursdays"
    """
    _report(shell, facts.update(shell.scope_to_change(), shell.options(reason), key, retracted=True))


@command()
def review(shell: Shell) -> None:
    """Go through the tentative facts, oldest first, and confirm, correct or retract each.

    Each answer is committed at once, so you can stop at any point.

    Example:
      gitmem review
    """
    waiting = facts.list_facts(shell.existing_scope, "tentative").entries[::-1]
    options = shell.options()
    for number, entry in enumerate(waiting, 1):
        about = f"{one_line(entry.entity)}: " if entry.name_terms else ""
        say(f"\n[{number}/{len(waiting)}] {about}{entry.text}", "yellow")
        say(f"  saved {local_time(entry.time)}" + (f" from {one_line(entry.source)}" if entry.source else ""))
        for old in facts.predecessors(shell.scope, entry):
            say(f"  confirming it retracts: {old.text}")
        try:
            if not _decide(shell, options, entry):
                break
        except (BadInput, NotFound, Refused) as error:
            warn(str(error))  # an agent may have changed it in the meantime
    left = len(facts.list_facts(shell.scope, "tentative").entries)
    say(f"\n{count(left, 'fact')} left to review." if waiting else "Nothing to review.")


def _decide(shell: Shell, options: WriteOptions, entry: SearchEntry) -> bool:
    """Ask what to do with a tentative fact, and do it. Return False if the user wants to stop."""
    prompt = "[c]onfirm, [w]orking, [e]dit, [r]etract, [s]kip or [q]uit"
    try:
        answer = click.prompt(prompt, "s", type=click.Choice("cwersq", case_sensitive=False), show_choices=False)
        text = click.prompt("The correct fact") if answer == "e" else None
    except click.Abort:
        return False
    if answer == "r":
        _report(shell, facts.update(shell.scope, options, entry.id, retracted=True))
    elif answer in "cwe":
        _report(shell, facts.update(shell.scope, options, entry.id, "working" if answer == "w" else "confirmed", text))
    return answer != "q"


def _report(shell: Shell, outcome: Outcome[facts.Updated]) -> None:
    key, _, fact = shell.done(outcome)
    state = "retracted" if fact.retracted else fact.tier
    say(f"{key} {'is now' if outcome.commit else 'was already'} {state}: {fact.text}")
    for change in outcome.changes:
        for was, now in change.facts_changed:
            if now.retracted and not was.retracted and now != fact:
                say(f"It replaces: {now.text}")


def _row(entry: SearchEntry, is_weak: bool = False) -> list[str]:
    entity = shorten(entry.entity, 24) if entry.name_terms else "-"
    text = " ".join(entry.text.split()) + ("  (weak match)" if is_weak else "")
    return [entry.id, entry.standing, local_time(entry.time)[:10], entity, text]
