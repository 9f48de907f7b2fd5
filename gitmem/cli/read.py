"""Commands that read the present."""

import click

from gitmem.cli.base import Shell, command
from gitmem.cli.output import print_json, say, warn
from gitmem.memory import graph
from gitmem.model import markdown
from gitmem.model.text import encoding_of


@command()
def read(shell: Shell) -> None:
    """Print every entity and relation as JSON.

    Example:
      gitmem read | jq '.entities[].name'
    """
    print_json(graph.read_graph(shell.existing_scope))


@command()
@click.argument("text")
@click.option(
    "--relations",
    type=click.Choice(["touching", "between"]),
    help="Relations with either end, or both, among the matches. Default: touching, or between with GRAPHMIND_FILE.",
)
def search(shell: Shell, text: str, relations: graph.RelationRule | None) -> None:
    """Print the entities that mention TEXT as JSON.

    TEXT is looked for in names, types and observations, ignoring case.

    Example:
      gitmem search lisbon
    """
    print_json(graph.search_nodes(shell.existing_scope, text, relations or shell.relation_rule))


@command()
@click.argument("name")
def show(shell: Shell, name: str) -> None:
    """Print one entity as its Markdown file.

    Example:
      gitmem show Alice
    """
    entity = graph.get(shell.existing_scope, name)
    data = markdown.render(entity)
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
