import json
from urllib.parse import urlencode

from support import OPTIONS, create, observations, run, write_files

from gitmem.memory import graph
from gitmem.model.entity import Edge, Node
from gitmem.web import actions, views


def test_nothing_is_shown_or_changed_without_the_token_the_host_and_the_origin(ui, scope):
    tip, token = create(scope, "Alice"), {"X_Gitmem_Token": ui.token}
    revert = "/api/revert", {"commit": tip}

    status, headers, _ = ui.ask(f"/?token={ui.token}")
    assert (status, "default-src 'none'" in headers["Content-Security-Policy"]) == (200, True)
    for path in ("/", "/index.html", "/?token=%C3%A9", *(f"/api/{name}" for name in views.VIEWS)):
        assert ui.ask(path)[0] == 403
    assert ui.ask(*revert)[0] == ui.ask(f"/api/revert?token={ui.token}", revert[1])[0] == 403
    assert ui.ask(*revert, **token, Origin="http://127.0.0.1:1")[0] == 403
    assert (
        ui.ask(*revert, **token, Host="evil.example")[0]
        == ui.ask("/api/overview", **token, Host="evil.example")[0]
        == 421
    )
    assert {ui.ask(f"/api/{name}?commit={tip}", **token)[0] for name in actions.ACTIONS} == {405}
    assert ui.ask("/../app.py", **token)[0] == 404
    assert observations(scope) == {"Alice": []}

    assert ui.ask(*revert, **token)[0] == 200
    assert observations(scope) == {}


def test_wrong_arguments_get_a_cause(ui, scope):
    create(scope, "Alice")
    keys = (
        "name",
        "commit",
        "start",
        "at",
        "entity",
        "since",
        "after",
        "cursor",
        "q",
        "id",
        "verdict",
        "source",
        "run",
        *"text type target to into key choice keys until most line reach kind seen entityId base when files".split(),
    )
    for wrong in ("\udcff", "-1", 7):
        for name in actions.ACTIONS:
            status, _, text = ui.ask(f"/api/{name}", dict.fromkeys(keys, wrong), X_Gitmem_Token=ui.token)
            assert status == 200 or json.loads(text)["cause"]
        query = urlencode(dict.fromkeys(keys, wrong), errors="surrogateescape")
        assert {ui.ask(f"/api/{name}?{query}", X_Gitmem_Token=ui.token)[0] for name in views.VIEWS} <= {200, 400, 404}


def test_every_view_is_bounded_and_its_pages_miss_nothing(ui, scope):
    names = [f"Entity {number:03}" for number in range(400)]
    many = Node("Hub", "hub", [f"Fact {number}" for number in range(1000)])
    created = graph.create_entities(scope, OPTIONS, [many, *(Node(name, "thing", ["Fact"]) for name in names)]).commit
    graph.create_relations(
        scope, OPTIONS, [edge for name in names for edge in (Edge(name, "to", "Hub"), Edge("Hub", "to", name))]
    )

    def get(view, **arguments):
        status, _, text = ui.ask(f"/api/{view}?{urlencode(arguments)}", X_Gitmem_Token=ui.token)
        assert (status, len(text) < 80_000) == (200, True)
        return json.loads(text)

    for view in views.VIEWS:
        get(view, name="Hub", commit=created, q="fact", keys="guess:0000:0")
    pages = [get("commit", commit=created)]
    while pages[-1]["next"] < pages[-1]["total"]:
        pages.append(get("commit", commit=created, start=pages[-1]["next"]))
    assert [change["name"] for page in pages for change in page["changes"]] == [*names, "Hub"]


def test_a_markdown_link_leads_to_the_note_beside_it(ui, tmp_path):
    plan = "[a](todo.md#now) [b](../../todo.md)\n\n## Observations\n- See [c](../home/todo.md)\n"
    run(
        "import",
        write_files(tmp_path / "vault", {"home/todo.md": "Mow.", "work/todo.md": "File.", "work/plan.md": plan}),
    )

    shown = json.loads(ui.ask("/api/entity?name=plan", X_Gitmem_Token=ui.token)[2])

    nodes = [*shown["note"][0]["children"], *shown["facts"][0]["text"]]
    assert [node["entity"] for node in nodes if isinstance(node, dict)] == ["work/todo", None, "todo"]
