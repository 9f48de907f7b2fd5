"""The command that goes through what waits for a person: others' changes, and then the agents' guesses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import click

from gitmem.cli.base import Shell, command, json_option
from gitmem.cli.commands.facts import report_updates
from gitmem.cli.output import local_time, print_changes, print_json, say, warn
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory import fact_lists, facts
from gitmem.memory import review as queue
from gitmem.memory.history.log import change_as_json
from gitmem.memory.upkeep import undoing
from gitmem.model.facts import SearchEntry
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import Json, count, one_line, quote
from gitmem.store.scope import Scope


@command()
@json_option
def review(shell: Shell, as_json: bool) -> None:
    """Go through what others have changed, and then through the tentative facts.

    Pins, retractions and deletions come first. Accept or revert each change; someone else's pin leads your briefing
    only once you accept it. Each answer takes effect at once, so you can stop at any point. Without --scope, it also
    covers the scopes of the setting scope.also.

    Examples:
      gitmem review
      gitmem review --json
    """
    scopes = shell.scopes_to_read
    if as_json:
        print_json([item for scope in scopes for item in _as_json(scope)])
        return
    had_any = any(queue.waiting(scope) or _guesses(scope) for scope in scopes)
    with suppress(click.Abort):
        for scope in scopes:
            _review_changes(shell, scope)
        _review_guesses(shell, scopes)
    changes = sum(len(queue.waiting(scope)) for scope in scopes)
    guesses = sum(len(_guesses(scope)) for scope in scopes)
    left = f"{count(changes, 'change')} and {count(guesses, 'fact')}" if changes else count(guesses, "fact")
    say(f"\n{left} left to review." if had_any else "Nothing to review.")


def take_as_reviewed(scope: Scope, asks: bool, accepts_unasked: bool = True) -> None:
    """Accept all that a scope has brought on joining or cloning it, and show the pins among that."""
    pins, waiting = queue.waiting_pins(scope), queue.waiting(scope)
    if pins.facts or pins.core_notes:
        say(f"This was pinned elsewhere in {scope.name}. Accepted, it leads every briefing of your agents:", "yellow")
        for entry, author in pins.facts:
            text = f"{entry.about}: {entry.text}" if entry.about else entry.text
            say(f"  {entry.id} {one_line(text)}  ({f'by {author}' if author else 'under your name'})")
        for name, text in pins.core_notes:
            say("\n    ".join([f"  the core note {quote(name)}:", *text.strip().splitlines()]))
        if not (click.confirm("Accept these pins?", default=accepts_unasked) if asks else accepts_unasked):
            waiting = [one for one in waiting if one.kind != "pin"]
            say("They are ordinary facts until you accept them with `gitmem review`.")
        else:
            say("You have accepted these pins.")
    queue.accept(scope, (one.commit for one in waiting))


def _guesses(scope: Scope) -> list[SearchEntry]:
    return fact_lists.list_facts(scope, "tentative").entries[::-1]


def _as_json(scope: Scope) -> Iterator[Json]:
    for commit, kind in queue.waiting(scope):
        entry, changes = queue.describe(scope, commit)
        shown = {"reason": entry.message.reason, "changes": list(map(change_as_json, changes))}
        yield {"kind": kind, "scope": scope.name} | entry.as_json() | shown
    yield from ({"kind": "guess", "scope": scope.name} | fact_lists.as_json(entry) for entry in _guesses(scope))


def _review_changes(shell: Shell, scope: Scope) -> None:
    waiting, accepted = queue.waiting(scope), set[str]()
    for number, (commit, kind) in enumerate(waiting):
        if commit in accepted:
            continue
        entry, changes = queue.describe(scope, commit)
        made = one_line(f"{kind} by {entry.who} in {scope.name}, {local_time(entry.time)}, commit {commit[:8]}")
        say(f"\n[{number + 1}/{len(waiting)}] {made}", "yellow")
        if entry.message.reason:
            say(one_line(f"reason: {entry.message.reason}"))
        print_changes(changes)
        answer = _ask("[a]ccept, [r]evert, [s]kip, [q]uit, or accept it and [all] but further pins", ["a", "r", "all"])
        if answer == "r":
            _revert(shell, scope, entry)
        elif answer != "s":
            if answer == "all":
                accepted = {one.commit for one in waiting[number:] if one.kind != "pin"}
            queue.accept(scope, [commit, *accepted])


def _revert(shell: Shell, scope: Scope, entry: LogEntry) -> None:
    try:
        parts = undoing.reject(shell.store, scope, shell.options(), entry)
    except (BadInput, NotFound, Refused) as error:
        warn(str(error))
        return
    for one, outcome in parts:
        shell.done(outcome, one)
        done = (
            f"Reverted in commit {outcome.commit[:8]}"
            if outcome.commit
            else "Later changes have left nothing to revert."
        )
        say(done if one is scope else f"{one.name}: {done}")
        for decision in outcome.decisions:
            warn(one_line(str(decision)))


def _review_guesses(shell: Shell, scopes: Sequence[Scope]) -> None:
    waiting = [(scope, entry) for scope in scopes for entry in _guesses(scope)]
    for number, (scope, entry) in enumerate(waiting, 1):
        about = f"{one_line(entry.entity)}: " if entry.name_terms else ""
        say(f"\n[{number}/{len(waiting)}] {about}{entry.text}", "yellow")
        where = f" in {scope.name}" if len(scopes) > 1 else ""
        source = entry.source and f" from {one_line(entry.source)}"
        say(f"  saved {local_time(entry.time)}{where}{source}")
        for old in fact_lists.predecessors(scope, entry):
            say(f"  confirming it retracts: {old.text}")
        try:
            _decide(shell, scope, entry)
        except (BadInput, NotFound, Refused) as error:
            warn(str(error))  # an agent may have changed it in the meantime


def _decide(shell: Shell, scope: Scope, entry: SearchEntry) -> None:
    """Ask what to do with a tentative fact, and do it. "w" pins it too, after the tier's value."""
    answer = _ask("[c]onfirm, [p]in, [e]dit, [r]etract, [s]kip or [q]uit", list("cpwer"))
    if answer == "s":
        return
    if answer == "r":
        outcome = facts.update(scope, shell.options(), entry.id, retracted=True)
    else:
        text = click.prompt("The correct fact") if answer == "e" else None
        outcome = facts.update(scope, shell.options(), entry.id, "working" if answer in "pw" else "confirmed", text)
    report_updates(shell, outcome, outcome.value)


def _ask(prompt: str, keys: list[str]) -> str:
    """Return one of the keys, or "s" to skip. Raise Abort if the user wants to stop."""
    choices = click.Choice([*keys, "s", "q"], case_sensitive=False)
    if (answer := str(click.prompt(prompt, "s", type=choices, show_choices=False))) == "q":
        raise click.Abort
    return answer
