import json

import pytest
from support import assert_git_agrees, entity, relation, run, run_json


class Facts:
    def __init__(self, server, scope="main"):
        self.server, self.scope = server, scope

    def save(self, fact, tier="confirmed", **rest):
        return self.server.call("save_memory", fact=fact, scope=self.scope, tier=tier, **rest)

    def update(self, saved, **changes):
        return self.server.call("update_memory", id=saved["id"], scope=self.scope, **changes)

    def recall(self, query, **rest):
        return [m["fact"] for m in self.server.call("recall_memory", query=query, scope=self.scope, **rest)["memories"]]

    def listed(self, **rest):
        return {m["fact"]: m["tier"] for m in self.server.call("list_memories", scope=self.scope, **rest)["memories"]}


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def facts(server):
    return Facts(server)


def test_toolsets(serve):
    def names(*arguments, **environment):
        return {tool["name"] for tool in serve(*arguments, **environment).request("tools/list")["tools"]}

    assert names(GITMEM_TOOLS="facts") == {"save_memory", "recall_memory", "list_memories", "update_memory"}
    assert len(names("--tools", "graph", GITMEM_TOOLS="facts")) == 9
    assert "all" in run("mcp", "--tools", "graph,fax", status=2).stderr


def test_scope_is_required_and_the_servers_own_is_named_everywhere(serve):
    server = serve("--scope", "project-a")
    tools = [
        tool for tool in server.request("tools/list")["tools"] if "scope" in tool["inputSchema"].get("required", [])
    ]

    assert len(tools) == 4
    assert '"project-a"' in server.greeting["instructions"][:512]
    for tool in tools:
        assert '"project-a"' in tool["inputSchema"]["properties"]["scope"]["description"]
        assert 'The scopes are: "project-a"' in server.error(tool["name"], fact="x", query="x", id="x")
    assert Facts(server, "project-a").recall("anything") == []
    assert "no scope" in server.error("recall_memory", query="x", scope="invented")


def test_a_guess_stays_out_of_sight_until_it_is_confirmed(server, facts, store):
    guess = server.call("save_memory", fact="Deploys happen on Tuesdays.", scope="main", source="a log")
    facts.save("Drinks tea on Tuesdays", "tentative", entity="Alice")

    assert (guess["status"], guess["tier"], guess["similar"]) == ("saved", "tentative", [])
    reply = server.call("recall_memory", query="tuesday", scope="main")
    assert reply["memories"] == []
    assert reply["notice"] == '2 tentative facts also matched; see with tier "tentative".'
    assert len(facts.recall("tuesday", tier="tentative")) == 2
    assert server.call("read_graph")["entities"] == [entity("Alice", kind="unknown")]
    assert server.call("search_nodes", query="happen on tuesday")["entities"] == []
    assert "happen" not in server.error("add_observations", observations=[{"entityName": "Deploys", "contents": []}])

    facts.update(guess, tier="working")
    server.call("add_observations", observations=[{"entityName": "Alice", "contents": ["Drinks tea on Tuesdays"]}])
    assert facts.listed() == {"Deploys happen on Tuesdays.": "working", "Drinks tea on Tuesdays": "confirmed"}
    (memory,) = server.call("recall_memory", query="deploy", scope="main")["memories"]
    assert memory == {
        "id": guess["id"],
        "fact": "Deploys happen on Tuesdays.",
        "tier": "working",
        "entity": "Deploys happen on Tuesdays",
        "source": "a log",
        "match": "strong",
        "scope": "main",
        "updated_at": run_json("log", "--json")[1]["time"],
    }
    assert (store.root / "main/fact/Deploys happen on Tuesdays.md").exists()
    assert_git_agrees(store.root / "main")


def test_a_retracted_facts_name_does_not_show_through_its_relations(server, facts):
    saved = facts.save("The key is under the mat")
    server.call("create_entities", entities=[entity("Alice")])
    server.call("create_relations", relations=[relation("Alice", "The key is under the mat")])
    facts.update(saved, retracted=True)

    for tool, arguments in [("read_graph", {}), ("open_nodes", {"names": ["Alice", "The key is under the mat"]})]:
        assert server.call(tool, **arguments) == {"entities": [entity("Alice")], "relations": []}


def test_duplicates_are_not_saved_and_near_matches_are_shown(facts):
    first = facts.save("The API listens on port 8080", "tentative")
    assert first.pop("commit") == run_json("log", "--json")[0]["commit"]
    del first["notice"]  # of the new scope

    assert facts.save("the api  listens on port 8080.", "tentative") == first | {"status": "duplicate", "commit": None}
    promoted = facts.save("THE API LISTENS ON PORT 8080!")
    assert promoted.pop("commit")
    assert promoted == first | {"status": "duplicate", "tier": "confirmed"}
    assert facts.save("The API listens on port 8080", "tentative")["tier"] == "confirmed"
    for rival in ("The API listens on port 9090", "The API never listens on port 8080", "The UI listens on port 8080"):
        saved = facts.save(rival)
        assert saved["status"] == "saved"
        assert first["id"] in [memory["id"] for memory in saved["similar"]]
    assert facts.save("Alice likes tea")["similar"] == []
    assert [facts.save("Is on call", entity=name)["status"] for name in "ABA"] == ["saved", "saved", "duplicate"]


def test_a_retracted_fact_stays_out_until_it_is_brought_back(facts):
    saved = facts.save("We use Jenkins")
    facts.update(saved, retracted=True)

    again = facts.save("we use jenkins.")
    assert (again["status"], again["id"]) == ("retracted", saved["id"])
    assert (facts.recall("jenkins"), facts.listed(), list(facts.listed(retracted=True))) == ([], {}, ["We use Jenkins"])
    facts.update(saved, retracted=False)
    assert facts.recall("jenkins") == ["We use Jenkins"]


CONFIRMATIONS = {
    "update": lambda facts, guess: facts.update(guess, tier="confirmed"),
    "saved again": lambda facts, guess: facts.save("Lives in Porto", entity="Alice"),
    "graph tool": lambda facts, guess: facts.server.call(
        "add_observations", observations=[{"entityName": "Alice", "contents": ["Lives in Porto"]}]
    ),
    "shell": lambda facts, guess: run("confirm", guess["id"][:6]),
}


@pytest.mark.parametrize("confirm", CONFIRMATIONS.values(), ids=CONFIRMATIONS)
def test_a_fact_is_replaced_in_the_commit_that_confirms_its_successor(facts, confirm):
    old = facts.save("Alice lives in Lisbon")
    guess = facts.save("Lives in Porto", "tentative", entity="Alice", replaces=old["id"])
    assert facts.recall("lives") == ["Alice lives in Lisbon"]

    confirm(facts, guess)
    assert facts.recall("lives") == ["Lives in Porto"]
    run("revert", "HEAD")
    assert facts.recall("lives") == ["Alice lives in Lisbon"]


def test_a_correction_has_a_new_id_and_leaves_no_trace_of_the_old_text_in_the_graph(server, facts):
    saved = facts.save("Standup is at nine", source="calendar")
    corrected = facts.update(saved, fact="Standup is at ten")

    assert corrected["id"] != saved["id"]
    assert "nine" not in json.dumps(server.call("read_graph"))
    assert "no fact with the id" in server.error("update_memory", id=saved["id"], scope="main", tier="working")
    assert facts.update(corrected, tier="tentative")["id"] == corrected["id"]


def test_limits_paging_and_bad_input(server, facts):
    run("import", "-", input="\n".join(json.dumps({"fact": f"Server {n} runs Linux"}) for n in range(120)))

    assert [len(facts.recall("linux", **limit)) for limit in ({}, {"limit": 3}, {"limit": 99})] == [8, 3, 20]
    pages = [server.call("list_memories", scope="main")]
    while "nextCursor" in pages[-1]:
        pages.append(server.call("list_memories", scope="main", cursor=pages[-1]["nextCursor"]))
    assert [len(page["memories"]) for page in pages] == [50, 50, 20]
    assert len({memory["id"] for page in pages for memory in page["memories"]}) == 120
    for tool, arguments, expected in [
        ("recall_memory", {"query": " "}, "query is empty"),
        ("save_memory", {"fact": ""}, "fact is empty"),
        ("save_memory", {"fact": "x", "tier": "certain"}, '"working"'),
        ("save_memory", {"fact": "x", "replaces": "ffffffffffff"}, "no fact with the id"),
        ("update_memory", {"id": pages[0]["memories"][0]["id"]}, "nothing to change"),
        ("list_memories", {"cursor": "x"}, "not a cursor"),
    ]:
        assert expected in server.error(tool, scope="main", **arguments)


def test_search_nodes_falls_back_to_ranked_words_and_says_so(server):
    server.call(
        "create_entities", entities=[entity("Alice", "Works on billing"), entity("Billing Service"), entity("Bob")]
    )
    result = server.result("search_nodes", query="billing alice")

    assert [one["name"] for one in result["structuredContent"]["entities"]] == ["Alice", "Billing Service"]
    assert "ranked" in json.loads(result["content"][0]["text"])["notice"]
    assert "notice" not in server.call("search_nodes", query="on billing")
    assert server.call("search_nodes", query="nothing here") == {"entities": [], "relations": []}


def test_no_tool_returns_another_scopes_data(serve):
    server = serve("--tools", "all")
    secret = Facts(server, "private").save("Zanzibar is the password hint", entity="Zanzibar")
    Facts(server, "private").save("Zanzibar hint guess", "tentative")
    Facts(server).save("An ordinary hint", entity="Zanzibor")
    commit = run_json("log", "--json", "--scope", "private")[0]["commit"]
    probes = {
        "query": "password hint zanz",
        "fact": "is the password hint",
        "id": secret["id"],
        "tier": "confirmed",
        "names": ["Zanziba"],
        "entityNames": ["Zanziba"],
        "entities": [entity("Zanziba2")],
        "observations": [{"entityName": "Zanziba", "contents": ["x"]}],
        "deletions": [{"entityName": "Zanziba", "observations": ["x"]}],
        "relations": [relation("Zanziba", "Zanziba")],
        "commit": commit,
    }

    for tool in server.request("tools/list")["tools"]:
        schema = tool["inputSchema"]
        wanted = {*schema.get("required", []), *({"tier", "commit"} & schema["properties"].keys())}
        arguments = {
            key: probes.get(key, 1 if schema["properties"][key]["type"] == "integer" else "Zanziba") for key in wanted
        }
        reply = json.dumps(server.result(tool["name"], **arguments | {"scope": "main"}))
        assert "Zanzibar" not in reply, tool["name"]
        assert "tentative fact" not in reply
    assert Facts(server, "private").listed()["Zanzibar is the password hint"] == "confirmed"
