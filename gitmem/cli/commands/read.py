"""Commands that read the present."""

import click

from gitmem.cli.base import Shell, at_option, command, entity_argument
from gitmem.cli.output import print_json, say, warn
from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of, entity_as_of
from gitmem.model.markdown import entity_file
from gitmem.model.text import encoding_of


@command()
@at_option
def read(shell: Shell, at: str | None) -> None:
    """Print every entity and relation as JSON.

    Example:
      gitmem read | jq '.entities[].name'
    """
    print_json(graph.read_graph(as_of(shell.existing_scope, at)))


@command()
@click.argument("text")
@click.option(
    "--relations",
    type=click.Choice(["touching", "between"]),
    help="Relations with either end, or both, among the matches. Default: touching, or between with GRAPHMIND_FILE.",
)
@at_option
def search(shell: Shell, text: str, at: str | None, relations: graph.RelationRule | None) -> None:
    """Print the entities that mention TEXT as JSON.

    TEXT is looked for in names, types and observations, ignoring case.

    Example:
      gitmem search lisbon
    """
    print_json(graph.search_nodes(as_of(shell.existing_scope, at), text, relations or shell.relation_rule))


@command()
@entity_argument("name")
@at_option
def show(shell: Shell, name: str, at: str | None) -> None:
    """Print one entity as its Markdown file.

    Examples:
      gitmem show Alice
      gitmem show Alice --at "3 days ago"
    """
    entity = entity_as_of(shell.existing_scope, name, at)
    data = entity_file.render(entity)
    say(entity.name, "yellow")
    say(data.decode(encoding_of(data)).removesuffix("\n"))


@command()
def path(shell: Shell) -> None:
    """Print the scope's folder.

    Example:
      cd "$(gitmem path)"
    """
    scope = shell.existing_scope
    if scope.tip is None:
        warn("The first write will create this folder.")
    click.echo(scope.path)
