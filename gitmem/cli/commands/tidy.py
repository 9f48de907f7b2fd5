"""The command that finds what needs a person, and walks them through it."""

import shlex
import sys

import click

from gitmem.cli.base import Shell, command, json_option
from gitmem.cli.output import local_time, print_json, say, warn
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory.upkeep.tidy import Finding, apply, findings, still_stands
from gitmem.model.text import count, one_line

_SKIP, _QUIT = ("s", "n"), ("q", "")


@command()
@json_option
def tidy(shell: Shell, as_json: bool) -> None:
    """Find what needs a person, and offer a fix for each.

    That is stale facts, near duplicates, entities with two names, old or repeated guesses, and broken links. On a
    terminal, one key makes or skips each fix, and `gitmem revert --run` takes them all back. Without a terminal, or
    with --json, it only lists. Run it in your project's folder, so that facts are checked against the code.

    Examples:
      gitmem tidy
      gitmem tidy --json
    """
    found = findings(shell.existing_scope, shell.places)
    if as_json:
        print_json({"findings": [finding.as_json() for finding in found]})
    elif not found:
        say("Nothing needs tidying.")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _walk_through(shell, found)
    else:
        for finding in found:
            _show(finding)
            say(f"  Proposed: {finding.proposal}\n" if finding.proposal else "")
        say(f"{count(len(found), 'thing')} to look at. Run `gitmem tidy` in a terminal to go through them.")


def _walk_through(shell: Shell, found: list[Finding]) -> None:
    options, made = shell.options(), 0
    for number, finding in enumerate(found, 1):
        if not still_stands(shell.scope, finding):
            continue
        _show(finding, f"\n[{number}/{len(found)}] ")
        if (key := _ask(finding)) in _QUIT:
            break
        if fix := finding.fixes.get(key):
            try:
                outcome = apply(shell.scope, options, fix)
            except (BadInput, NotFound, Refused) as error:
                warn(str(error))  # an agent may have changed it in the meantime
                continue
            shell.done(outcome)
            made += bool(outcome.commit)
    undo = shlex.join(["gitmem", "revert", "--run", options.actor.run, "--scope", shell.scope.name])
    say(f"\nMade {count(made, 'change')}. To take that back: {undo}" if made else "\nNothing was changed.")


def _show(finding: Finding, lead: str = "") -> None:
    say(f"{lead}{finding.title}: {finding.reason}", "yellow")
    for fact in finding.facts:
        about = f"{fact.about}: " if fact.about else ""
        say(one_line(f"  {fact.id}  {local_time(fact.time)[:10]}  {fact.tier:9}  {about}{fact.text}"))


def _ask(finding: Finding) -> str:
    """Wait for a key that means something here. Ctrl-C and Ctrl-D quit."""
    say("  " + "  ".join([*(f"[{key}] {fix.says}" for key, fix in finding.fixes.items()), "[s] skip", "[q] quit"]))
    while True:
        try:
            key = click.getchar()[:1].lower()
        except (KeyboardInterrupt, EOFError):
            return "q"
        if key in (*finding.fixes, *_SKIP, *_QUIT):
            say(f"  > {finding.fixes[key].says if key in finding.fixes else 'quit' if key in _QUIT else 'skip'}")
            return key
