"""An agent that still has a fact's old words does not undo what a person has put right."""

from contextlib import chdir

import pytest
from support import create, entity, observations, repository, run

from gitmem.memory import graph
from gitmem.model.facts import fact_id
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

OLD, NEW = "We deploy on Tuesdays", "We deploy on Thursdays"


def save(server, text, scope="main", **more):
    return server.result("save_memory", scope=scope, fact=text, tier="confirmed", **more)


def status(server, text, scope="main", **more):
    return save(server, text, scope, **more)["structuredContent"]["status"]


@pytest.mark.parametrize("how", ["shell", "twice", "by hand", "on its own"])
def test_the_old_wording_is_refused_with_what_holds_now(scope, serve, how):
    server, about = serve("--tools", "all"), {} if how == "on its own" else {"entity": "Shop"}
    key = save(server, OLD, **about)["structuredContent"]["id"]
    if how == "by hand":
        (file := next(scope.path.rglob("Shop.md"))).write_text(file.read_text().replace(OLD, NEW))
        run("status")
    else:
        if how == "twice":
            run("correct", key, "We deploy on Mondays")
            key = fact_id("Shop", "We deploy on Mondays")
        run("correct", key, NEW)
    tip = scope.tip

    for text, more in [(OLD, {}), (f"{OLD.lower()}.", {"entity": "Shop"}), (f"Shop: {OLD}" if about else OLD, {})]:
        said = save(server, text, **more)
        assert said["isError"]
        assert NEW in said["content"][0]["text"]
    assert scope.tip == tip

    now = said["content"][0]["text"].split('"')[-2]
    assert status(server, OLD, replaces=now, **about) == "saved"
    assert [one["fact"] for one in server.call("list_memories", scope="main")["memories"]] == [OLD]


def test_the_same_words_can_be_said_of_another_entity_by_a_person_or_after_an_agents_correction(scope, serve):
    server = serve("--tools", "all")
    run("correct", save(server, OLD, entity="Shop")["structuredContent"]["id"], NEW)

    key = save(server, OLD, entity="Blog")["structuredContent"]["id"]
    server.call("update_memory", scope="main", id=key, fact="We deploy daily")
    assert status(server, OLD, entity="Blog") == "saved"
    run("remember", OLD, "--entity", "Shop")
    assert observations(scope)["Shop"] == [NEW, OLD]


@pytest.mark.parametrize("change", [["retract"], ["correct", NEW]])
def test_what_a_project_took_back_does_not_reach_it_through_main(scope, serve, tmp_path, change):
    with chdir(repository(tmp_path / "app")):
        server = serve("--tools", "all")
        run(change[0], save(server, OLD, "app")["structuredContent"]["id"], *change[1:])

        assert "Not saved" in save(server, OLD, "main")["content"][0]["text"]
    assert scope.tip is None


def test_graph_tools_skip_the_old_wording_and_add_the_rest(scope, serve):
    old, new = "Bob sits on floor 3", "Bob sits on floor 5"
    create(scope, "Bob", old)
    run("remember", "Lunch is at noon")
    run("correct", fact_id("Bob", old), new)
    run("correct", fact_id("Lunch is at noon", "Lunch is at noon"), "Lunch is at one")
    server = serve("--tools", "all")

    added = server.result("add_observations", observations=[{"entityName": "Bob", "contents": [old, new, "Is tall"]}])
    created = server.result("create_entities", entities=[entity("Office", "lunch is at noon.", old)])

    assert added["structuredContent"]["results"] == [{"entityName": "Bob", "addedObservations": ["Is tall"]}]
    assert f"What holds now is {fact_id('Bob', new)}: {new}" in str(added["content"])
    assert "Lunch is at one" in str(created["content"])
    assert (observations(scope)["Bob"], observations(scope)["Office"]) == ([new, "Is tall"], [old])
    server.call("update_memory", scope="main", id=fact_id("Bob", new), fact=old)
    assert observations(scope)["Bob"] == [old, "Is tall"]


def test_a_hand_correction_that_the_same_process_has_just_committed_holds_too(scope):
    create(scope, "Bob", "Bob sits on floor 3")
    file = scope.path / "person/Bob.md"
    file.write_bytes(file.read_bytes().replace(b"floor 3", b"floor 5"))
    scope.commit_edits()
    graph.add_observations(scope, WriteOptions(Actor("agent", is_agent=True)), [("Bob", ["Bob sits on floor 3"])])

    assert observations(scope)["Bob"] == ["Bob sits on floor 5"]
