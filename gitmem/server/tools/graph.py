"""The nine tools of the official MCP memory server."""

from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of
from gitmem.model.graph import Edge, Node
from gitmem.model.text import Json
from gitmem.server.tools.arguments import Schema, array, boolean, choice, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Tool, json_text
from gitmem.store.write.options import Outcome

INSTRUCTIONS = (
    "Use search_nodes or open_nodes to see an entity with its relations. Keep to one fact per observation, add to "
    "an existing entity rather than make a twin, and delete what turns out wrong."
)

_MOST_NOT_FOUND = 20

_WRITE = SCOPE | REASON
_PAGE = {
    "limit": integer("Entities per page", minimum=1),
    **CURSOR,
    "namesOnly": boolean("Leave out observations and relations"),
}
_RULE = {"relations": choice("touching", "between", description="Relations with either end, or both, in the result")}
_RELATIONS = {"relations": array(record({"from": string(), "to": string(), "relationType": string()}))}


def _texts(description: str = "") -> Schema:
    return array(string(), description)


def _edges(call: Call) -> list[Edge]:
    return [Edge(item["from"], item["relationType"], item["to"]) for item in call["relations"]]


def _page(call: Call) -> graph.Paging:
    return graph.Paging(call.get("limit"), call.get("cursor"), call.get("namesOnly", False))


def _listed(call: Call, key: str, outcome: Outcome[list[Json]]) -> Reply:
    items = call.done(outcome)
    return Reply({key: items}, json_text(items))


def _deleted(call: Call, what: str, outcome: Outcome[list[str]]) -> Reply:
    message = f"{what} deleted successfully"
    if not_found := call.done(outcome):
        more = f" and {len(not_found) - _MOST_NOT_FOUND:,} more" if len(not_found) > _MOST_NOT_FOUND else ""
        message += f". Not found: {', '.join(not_found[:_MOST_NOT_FOUND])}{more}"
    return Reply({"success": True, "message": message}, message)


def create_entities(call: Call) -> Reply:
    nodes = [Node(item["name"], item["entityType"], item["observations"]) for item in call["entities"]]
    return _listed(call, "entities", graph.create_entities(call.scope, call.options, nodes))


def create_relations(call: Call) -> Reply:
    return _listed(call, "relations", graph.create_relations(call.scope, call.options, _edges(call)))


def add_observations(call: Call) -> Reply:
    additions = [(item["entityName"], item["contents"]) for item in call["observations"]]
    return _listed(call, "results", graph.add_observations(call.scope, call.options, additions))


def delete_entities(call: Call) -> Reply:
    return _deleted(call, "Entities", graph.delete_entities(call.scope, call.options, call["entityNames"]))


def delete_observations(call: Call) -> Reply:
    deletions = [(item["entityName"], item["observations"]) for item in call["deletions"]]
    return _deleted(call, "Observations", graph.delete_observations(call.scope, call.options, deletions))


def delete_relations(call: Call) -> Reply:
    return _deleted(call, "Relations", graph.delete_relations(call.scope, call.options, _edges(call)))


def read_graph(call: Call) -> Reply:
    return Reply(graph.read_graph(call.existing_scope, _page(call)))


def search_nodes(call: Call) -> Reply:
    rule = call.get("relations", call.connection.relations)
    return Reply(graph.search_nodes(call.existing_scope, call["query"], rule, _page(call)))


def open_nodes(call: Call) -> Reply:
    rule = call.get("relations", call.connection.relations)
    return Reply(graph.open_nodes(as_of(call.existing_scope, call.get("at")), call["names"], rule))


_ENTITY = record({"name": string(), "entityType": string("Such as person"), "observations": _texts("One fact each")})

TOOLS = [
    Tool(
        "create_entities",
        "Create entities in the knowledge graph. A name that exists is skipped: use add_observations for it.",
        record({"entities": array(_ENTITY)}, _WRITE),
        "adds",
        create_entities,
    ),
    Tool(
        "create_relations",
        "Relate entities that exist. Write relationType in the active voice, such as works_at.",
        record(_RELATIONS, _WRITE),
        "adds",
        create_relations,
    ),
    Tool(
        "add_observations",
        "Add observations, one fact each, to entities that exist.",
        record({"observations": array(record({"entityName": string(), "contents": _texts()}))}, _WRITE),
        "adds",
        add_observations,
    ),
    Tool(
        "delete_entities",
        "Delete entities and every relation that touches them.",
        record({"entityNames": _texts()}, _WRITE),
        "deletes",
        delete_entities,
    ),
    Tool(
        "delete_observations",
        "Delete observations by their exact text.",
        record({"deletions": array(record({"entityName": string(), "observations": _texts()}))}, _WRITE),
        "deletes",
        delete_observations,
    ),
    Tool("delete_relations", "Delete relations.", record(_RELATIONS, _WRITE), "deletes", delete_relations),
    Tool(
        "read_graph",
        "Read the whole knowledge graph. It can be large: prefer search_nodes, or use namesOnly or limit.",
        record({}, SCOPE | _PAGE),
        "reads",
        read_graph,
    ),
    Tool(
        "search_nodes",
        "Find entities whose name, type or an observation contains the query, ignoring case. Failing that, "
        "the best matches for its words.",
        record({"query": string()}, SCOPE | _RULE | _PAGE),
        "reads",
        search_nodes,
    ),
    Tool(
        "open_nodes",
        "Read entities by exact name, with their relations.",
        record({"names": _texts()}, SCOPE | _RULE | {"at": string("A commit or time to read as of")}),
        "reads",
        open_nodes,
    ),
]
