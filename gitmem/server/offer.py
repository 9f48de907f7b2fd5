"""What a server offers a connection: its instructions, tools and prompts. None of this needs the SDK."""

import json

from gitmem.memory.recall.beside import roles_of
from gitmem.model.escapes import escaped
from gitmem.model.text import Json
from gitmem.server import prompts
from gitmem.server.tools import sync, toolsets
from gitmem.server.tools.tool import ClientConnection, Tool

SERVER_NAME = "gitmem"
GRAPH_URI = "memory://knowledge-graph"
GRAPH_RESOURCE = {
    "uri": GRAPH_URI,
    "name": "knowledge-graph",
    "title": "Knowledge Graph",
    "description": "Every entity and relation of the default scope",
    "mimeType": "application/json",
}

_SCOPE_ARGUMENT = {"name": "scope", "description": "By default, the project's", "required": False}


class Offer:
    def __init__(self, connection: ClientConnection, knows_scope: bool = True) -> None:
        """Unless it `knows_scope`, the client has yet to say which project it is in, so it is told no scope."""
        self.connection = connection
        self.knows_scope = knows_scope
        grant = connection.grant
        roles = roles_of(connection.caller.store, connection.caller.open(connection.own_scope), grant)
        default = connection.caller.default_scope() if knows_scope else None
        offered = [*toolsets.tools(connection.toolsets, roles, default), sync.TOOL]
        self.tools = {tool.name: tool for tool in offered if tool.effect == "reads" or not grant.read_only}
        self.withheld = {tool.name for tool in offered} - self.tools.keys()
        self.prompts = prompts.offered(connection)
        self.has_notes = "notes" in connection.toolsets
        told = toolsets.instructions(connection.toolsets, roles, grant.read_only, default)
        self.instructions = escaped(told)

    def instructions_for(self, client: object) -> str:
        """Return the instructions for a client that so describes itself.

        Codex gets only the opening sentences, since it repeats them in the description of every tool.
        """
        if not (isinstance(client, dict) and client.get("name") == "codex-mcp-client"):
            return self.instructions
        opening = f"{self.instructions} "[: toolsets.OPENING_CHARACTERS + 1]
        return opening[: opening.rindex(". ") + 1]

    def listed_tools(self) -> tuple[str, ...]:
        return tuple(name for name, tool in self.tools.items() if not tool.is_listed or tool.is_listed(self.connection))

    def describe_tools(self, names: tuple[str, ...]) -> list[Json]:
        return [self._describe(self.tools[name]) for name in names]

    def describe_prompts(self) -> list[Json]:
        return [
            {"name": name, "description": prompt.description}
            | ({"arguments": [_SCOPE_ARGUMENT]} if prompt.takes_scope else {})
            for name, prompt in self.prompts.items()
        ]

    def _describe(self, tool: Tool) -> Json:
        """Describe a tool. The scopes are only listed, since a call that names another gets a better refusal later."""
        schema, scopes = tool.schema, self.connection.grant.scopes
        if tool.requires_scope and scopes:
            scope = schema["properties"]["scope"] | {"enum": list(scopes)}
            if tool.effect != "adds":  # only there is it a choice that needs a description
                del scope["description"]
            schema = schema | {"properties": schema["properties"] | {"scope": scope}}
        return {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": json.loads(escaped(json.dumps(schema, ensure_ascii=False))),
            "annotations": {
                "readOnlyHint": tool.effect == "reads",
                "destructiveHint": tool.effect == "deletes",
                "idempotentHint": tool.effect != "adds",
                "openWorldHint": tool.effect == "syncs",
            },
        }
