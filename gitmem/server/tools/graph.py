"""The nine tools of the official MCP memory server."""

from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of
from gitmem.model.entity import Edge, Node
from gitmem.model.text import Json, count, quote_all
from gitmem.server.tools.arguments import array, boolean, integer, record, string
from gitmem.server.tools.tool import CURSOR, REASON, SCOPE, Call, Reply, Toolset, json_text
from gitmem.store.scope import Scope
from gitmem.store.write.options import Outcome

TOOLSET = Toolset(
    "Use search_nodes or open_nodes to see an entity with its relations. Keep to one fact per observation, and add "
    "to an existing entity rather than make a twin.",
    names_commits=False,  # the official server's results have no place for one
)

_MOST_NOT_FOUND = 20
_MOST_NOTES = 5
_READING_NOTES = {"notes": "read it with get_memory", "facts": "search it with recall_memory"}

_WRITE = SCOPE | REASON
_PAGE = {
    "limit": integer("Entities per page", minimum=1),
    **CURSOR,
    "namesOnly": boolean("Leave out observations and relations"),
}
_RULE = {"relations": string("Relations with either end, or both, in the result", ["touching", "between"])}
_RELATIONS = {"relations": array(record({"from": string(), "to": string(), "relationType": string()}))}
_TEXTS = array(string())
_ENTITY = {"name": string(), "entityType": string("Such as person"), "observations": array(string(), "One fact each")}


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


def _mention_left_out(call: Call, scope: Scope, text: str, names: list[str]) -> None:
    """Point to what the graph has no place for, if the client has a tool that reads it."""
    readers = [advice for toolset, advice in _READING_NOTES.items() if toolset in call.connection.toolsets]
    if readers and (notes := graph.notes_left_out(scope, text, names)):
        call.notices.append(f"Not shown: the note text of {quote_all(notes, _MOST_NOTES)}; {readers[0]}.")
    if "facts" in call.connection.toolsets and (number := graph.count_tentative(scope, text, names)):
        call.notices.append(f'Left out: {count(number, "tentative fact")}; see recall_memory with tier "tentative".')


def _graph_reply(call: Call, scope: Scope, found: Json) -> Reply:
    """Reply with entities. An observation has no place for its end, so a notice names those that are over."""
    names = {entity["name"] for entity in found["entities"] if entity.get("observations")}
    if names and (ended := graph.ended_observations(scope, names)):
        call.notices.append(f"No longer true, as their date has passed: {quote_all(ended)}.")
    return Reply(found)


@TOOLSET.adds(
    "Create entities in the knowledge graph. A name that exists is skipped: use add_observations for it.",
    record({"entities": array(record(_ENTITY))}, _WRITE),
)
def create_entities(call: Call) -> Reply:
    nodes = [Node(item["name"], item["entityType"], item["observations"]) for item in call["entities"]]
    return _listed(call, "entities", graph.create_entities(call.scope, call.options, nodes))


@TOOLSET.adds(
    "Relate entities that exist. Write relationType in the active voice, such as works_at.", record(_RELATIONS, _WRITE)
)
def create_relations(call: Call) -> Reply:
    return _listed(call, "relations", graph.create_relations(call.scope, call.options, _edges(call)))


@TOOLSET.adds(
    "Add observations, one fact each, to entities that exist.",
    record({"observations": array(record({"entityName": string(), "contents": _TEXTS}))}, _WRITE),
)
def add_observations(call: Call) -> Reply:
    additions = [(item["entityName"], item["contents"]) for item in call["observations"]]
    return _listed(call, "results", graph.add_observations(call.scope, call.options, additions))


@TOOLSET.deletes("Delete entities and every relation that touches them.", record({"entityNames": _TEXTS}, _WRITE))
def delete_entities(call: Call) -> Reply:
    return _deleted(call, "Entities", graph.delete_entities(call.scope, call.options, call["entityNames"]))


@TOOLSET.deletes(
    "Delete observations by their exact text.",
    record({"deletions": array(record({"entityName": string(), "observations": _TEXTS}))}, _WRITE),
)
def delete_observations(call: Call) -> Reply:
    deletions = [(item["entityName"], item["observations"]) for item in call["deletions"]]
    return _deleted(call, "Observations", graph.delete_observations(call.scope, call.options, deletions))


@TOOLSET.deletes("Delete relations.", record(_RELATIONS, _WRITE))
def delete_relations(call: Call) -> Reply:
    return _deleted(call, "Relations", graph.delete_relations(call.scope, call.options, _edges(call)))


@TOOLSET.reads(
    "Read the whole knowledge graph. It can be large: prefer search_nodes, or use namesOnly or limit.",
    record({}, SCOPE | _PAGE),
)
def read_graph(call: Call) -> Reply:
    scope = call.existing_scope
    return _graph_reply(call, scope, graph.read_graph(scope, _page(call)))


@TOOLSET.reads(
    "Find entities whose name, type or an observation contains the query, ignoring case. Failing that, "
    "the best matches for its words.",
    record({"query": string()}, SCOPE | _RULE | _PAGE),
)
def search_nodes(call: Call) -> Reply:
    rule = call.get("relations", call.connection.relations)
    found = graph.search_nodes(scope := call.existing_scope, call["query"], rule, _page(call))
    _mention_left_out(call, scope, call["query"], [entity["name"] for entity in found["entities"]])
    return _graph_reply(call, scope, found)


@TOOLSET.reads(
    "Read entities by exact name, with their relations.",
    record({"names": _TEXTS}, SCOPE | _RULE | {"at": string("A commit or time to read as of")}),
)
def open_nodes(call: Call) -> Reply:
    rule = call.get("relations", call.connection.relations)
    scope = call.existing_scope
    if call.get("at"):
        return Reply(graph.open_nodes(as_of(scope, call["at"]), call["names"], rule))
    _mention_left_out(call, scope, "", call["names"])
    return _graph_reply(call, scope, graph.open_nodes(scope, call["names"], rule))
