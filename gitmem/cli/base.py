"""What every command shares: the common options, choosing the store and the scope, and reporting failures."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from gitmem.caching import cached_property
from gitmem.caller.caller import Caller
from gitmem.cli import locate
from gitmem.cli.output import warn
from gitmem.errors import GitmemError, explained, is_closed_pipe
from gitmem.memory.graph import RelationRule
from gitmem.model.text import count, one_line, printable, quote
from gitmem.store.actor import Actor
from gitmem.store.hand_edits.reconcile import Adopted
from gitmem.store.location import store_folder
from gitmem.store.scope import Scope
from gitmem.store.store import Store
from gitmem.store.write.options import Outcome, WriteOptions

T = TypeVar("T")

_LONG_WORK = 1000  # items
_MOST_COMPLETIONS = 200


def _complete_scopes(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _complete(context, typed, lambda store, _: store.scopes())


def _complete_entities(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from gitmem.memory.browse import names_from

    with_deleted = context.command.name in ("restore", "log")
    return _complete(
        context, typed, lambda store, scope: names_from(store.scope(scope), typed, _MOST_COMPLETIONS, with_deleted)
    )


def _complete(context: click.Context, typed: str, find: Callable[[Store, str], list[str]]) -> list[str]:
    """Complete a word in the user's shell. This only reads, and stays silent on any failure."""
    folder, scope = _dir_and_scope(context)
    try:
        with Store(store_folder(folder)) as store:
            found = find(store, (locate.named_scope(scope) or locate.project_scope(store, records=False)).scope)
    except (GitmemError, OSError):
        return []
    return sorted(name for name in found if name.startswith(typed) and name == one_line(name))[:_MOST_COMPLETIONS]


# These are click.argument and click.option, with shell completion filled in.
entity_argument = partial(click.argument, shell_complete=_complete_entities)
entity_option = partial(click.option, "--entity", metavar="NAME", shell_complete=_complete_entities)
scope_argument = partial(click.argument, shell_complete=_complete_scopes)
scope_name_option = partial(click.option, metavar="SCOPE", shell_complete=_complete_scopes)
scopes_option = partial(scope_name_option, "--scope", "scopes", multiple=True)

dir_option = click.option(
    "--dir", "folder", metavar="DIR", help="The store's folder. Default: GITMEM_DIR, else your data folder."
)
scope_option = scope_name_option("--scope", help="The scope. Default: GITMEM_SCOPE, else the project's, else main.")
at_option = click.option("--at", metavar="REV", help="As it was at this commit, checkpoint or time.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
reason_option = click.option("--reason", default="", metavar="TEXT", help="Why, for the commit message.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


@dataclass
class Shell:
    """A Shell holds what one run of a command needs. Every scope but `scope_as_it_is` has its hand edits committed."""

    folder: str | None
    explicit_scope: str | None
    _will_write: bool = False

    @cached_property
    def store(self) -> Store:
        return click.get_current_context().with_resource(Store(store_folder(self.folder), _progress))

    @cached_property
    def caller(self) -> Caller:
        actor = Actor("cli", places=locate.project_places())
        return Caller(self.store, "shell", actor, lambda: self.choice.scope, self.tokens, None, _tell_of_edits)

    @cached_property
    def choice(self) -> locate.Choice:
        """Return the scope that applies in this folder where no --scope is given. A read creates no store."""
        records = self._will_write or self.store.repo.is_store()
        return locate.named_scope(None) or locate.project_scope(self.store, records=records)

    @property
    def writes_to_main_by_default(self) -> bool:
        """Say whether a write would go to main only because this folder is in no project."""
        self._will_write = True
        is_unnamed = self.explicit_scope is None and self.choice.by == "default"
        return is_unnamed and self.store.settings.is_on("scope.per_project")

    def take_project_at(self, folder: Path, starts: bool, records: bool = True) -> None:
        """Use the scope of this folder's project. With `starts`, a folder with no git becomes one."""
        self.choice = locate.project_scope(self.store, [str(folder)], str(folder) if starts else None, records)

    @property
    def scope_as_it_is(self) -> Scope:
        return self.caller.open(self.explicit_scope)

    @cached_property
    def scope(self) -> Scope:
        """Return the scope to write to, which need not exist."""
        self._will_write = True
        return self.caller.for_writing(self.explicit_scope)

    @property
    def existing_scope(self) -> Scope:
        """Return the scope to read, which must exist."""
        return self.caller.for_reading(self.explicit_scope)

    @property
    def scopes_to_read(self) -> list[Scope]:
        """Return the scope of --scope, or else all that an agent here reads."""
        return [self.existing_scope] if self.explicit_scope else self.caller.for_recall()

    def holder_of(self, key: str) -> Scope:
        """Return the scope that has the fact with this id, among those that recall reads."""
        self.caller.require(self.explicit_scope)
        return self.caller.holder_of(key, self.explicit_scope)

    def scope_to_change(self, even_deleted: bool = False) -> Scope:
        """Return the scope for a write that needs it to exist."""
        self.caller.require(self.explicit_scope, even_deleted)
        return self.scope

    @property
    def no_scopes_message(self) -> str:
        if self.store.scopes():
            return "Every scope is deleted. `gitmem scope list --deleted` shows them."
        return "There are no scopes yet; a write creates one."

    def chosen_scopes(self, scopes: Collection[str], everything: bool) -> list[str]:
        """Return the scopes of a repeated --scope, which may also come before the command's name."""
        given = list(scopes or filter(None, [self.explicit_scope]))
        if everything and given:
            raise click.UsageError("Give either --scope or --all.")
        return given

    @property
    def tokens(self) -> dict[str, str]:
        """Return the remotes' passwords: GITMEM_TOKEN is for one host, and GITMEM_TOKEN_TEAM for "team"."""
        names = (name for name in os.environ if f"{name}_".startswith("GITMEM_TOKEN_"))
        return {name.removeprefix("GITMEM_TOKEN").removeprefix("_"): os.environ[name].strip() for name in names}

    @property
    def places(self) -> tuple[str, ...]:
        """Return the folders that may be in the code which facts speak of."""
        return self.caller.actor.places

    @property
    def relation_rule(self) -> RelationRule:
        return "between" if os.environ.get("GRAPHMIND_FILE") else "touching"

    def warn_of_missing(self, scopes: Collection[str]) -> None:
        for name in sorted(set(scopes) - set(self.store.scopes())):
            warn(f"There is no scope {name} yet.")

    def options(self, reason: str = "", dry_run: bool = False) -> WriteOptions:
        return self.caller.options(reason, dry_run)

    def done(self, outcome: Outcome[T], scope: Scope | None = None) -> T:
        """Print what the user should know about a write, and return its value."""
        if outcome.created_scope:
            scope = scope or self.scope
            warn(f"Created the scope {quote(scope.name)} in {scope.store.root}")
        for warning in (*outcome.warnings, *outcome.remarks):
            warn(warning)
        return outcome.value


def command(
    name: str | None = None, scope: Callable[[click.Command], click.Command] = scope_option
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command with --dir and --scope from a function whose first parameter is the Shell."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(folder: str | None, scope: str | None = None, **arguments: Any) -> None:
            try:
                function(Shell(*_dir_and_scope(click.get_current_context())), **arguments)
            except (GitmemError, OSError) as error:
                if not (is_closed_pipe(error) and _has_no_reader()):
                    raise click.ClickException(printable(str(explained(error)))) from error
                # The reader has seen enough, as with `| head`. Python must not flush into the pipe at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

        return dir_option(scope(click.command(name, help=with_examples(function.__doc__))(run)))

    return decorate


def group(name: str, commands: list[click.Command], help: str) -> click.Group:
    return click.Group(name, commands, help=with_examples(help))


def with_examples(text: str | None) -> str:
    """Keep click from rewrapping the examples that end a help text."""
    return inspect.cleandoc(text or "").replace("\n\nExample", "\n\n\b\nExample")


def _dir_and_scope(context: click.Context) -> tuple[str | None, str | None]:
    """Return --dir and --scope, each as given after the command's name, or else before it."""
    given = context.find_root().params | {key: value for key, value in context.params.items() if value is not None}
    return given.get("folder"), given.get("scope")


def _has_no_reader() -> bool:
    """Say whether it is standard output that is closed, since another pipe or file can fail with the same error."""
    try:
        os.write(sys.stdout.fileno(), b"\n")
    except OSError as error:
        return is_closed_pipe(error)
    return False


def _tell_of_edits(scope: Scope, adopted: Adopted) -> None:
    files = count(len(adopted.findings.edits), "file")
    warn(f"Committed hand edits to {files} of {scope.name} as {(adopted.commit or '')[:8]}")


def _progress(items: Collection[T], label: str) -> Iterator[T]:
    if len(items) < _LONG_WORK or not sys.stderr.isatty():
        yield from items
        return
    with click.progressbar(items, label=f"{label:16}", file=sys.stderr, update_min_steps=len(items) // 200) as bar:
        yield from bar
