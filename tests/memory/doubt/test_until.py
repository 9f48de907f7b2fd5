"""Facts with a last day, and the format that they need."""

import json
from datetime import date, timedelta

import pytest
from recalling import remember, shown
from support import create, git, run, run_json


def manifest(scope):
    return git(scope.path, "show", "HEAD:.gitmem")


def listed():
    return {memory["fact"]: memory for memory in run_json("list", "--json")["memories"]}


def test_a_fact_is_served_through_its_last_day_and_doubted_after_it(serve, scope):
    server, today = serve(), date.today()
    key = server.call("save_memory", scope="main", fact="Ana is on vacation", tier="confirmed", until=str(today))["id"]
    assert shown(scope, "is Ana on vacation?") == ["Ana is on vacation"]

    server.call("update_memory", scope="main", id=key, until=str(yesterday := today - timedelta(1)))

    assert shown(scope, "is Ana on vacation?") == []
    (memory,) = server.call("recall_memory", scope="main", query="Ana vacation")["memories"]
    assert memory["stale"] == f"it held until {yesterday}"


@pytest.mark.parametrize(("options", "until"), [([], None), (["--until", ""], None), (["--until", "2999-01-01"],) * 2])
def test_confirming_an_expired_fact_lifts_or_moves_its_end(scope, options, until):
    (key,) = remember(scope, "On vacation", until="2020-01-01")

    run("confirm", key, *options)

    assert ("stale" in listed()["On vacation"], listed()["On vacation"].get("until")) == (False, until and until[1])


def test_an_end_that_is_no_date_is_refused_or_if_written_by_hand_doubted(scope):
    assert "not a date" in run("remember", "On vacation", "--until", "soonish", status=1).stderr
    create(scope, "Ana")
    (scope.path / "person/Ana.md").write_text("## Observations\n- On vacation <!-- until: 31/12 -->\n")

    assert "is not a date" in listed()["On vacation"]["stale"]


def test_a_retraction_holds_beside_an_end_or_an_unknown_mark(scope):
    create(scope, "Web")
    marks = ("retracted; until: 2026-01-01", "retracted; colour: red")
    (file := scope.path / "person/Web.md").write_text(
        "## Observations\n" + "".join(f"- Port is 8{n} <!-- {mark} -->\n" for n, mark in enumerate(marks))
    )

    run("remember", "Runs on Linux", "--entity", "Web")

    assert list(listed()) == ["Runs on Linux"]
    assert all(mark in file.read_text() for mark in marks)


def test_an_end_survives_a_merge(pair):
    one, two = pair
    one.run("remember", "On vacation", "--entity", "Alice", "--until", "2999-01-01")
    two.run("remember", "Plays chess", "--entity", "Alice")
    for machine in (one, two, one):
        machine.run("sync")

    assert one.tree() == two.tree()
    assert "until 2999-01-01" in two.run("list").stdout


def test_a_writer_and_a_plain_export_are_told_of_an_end(scope, serve):
    (key,) = remember(scope, "On vacation", entity="Ana", until="2020-01-01")

    reply = serve().call("add_observations", observations=[{"entityName": "Ana", "contents": ["On vacation"]}])

    assert f"confirm {key}" in reply["notice"]
    assert "1 end date" in run("export").stderr


def test_the_graph_tools_name_the_observations_that_have_ended(scope, serve):
    run("remember", "On vacation", "--entity", "Alice", "--until", "2020-01-31")
    run("remember", "On call", "--entity", "Bob", "--until", "2999-01-31")
    server = serve()
    replies = [server.call("read_graph"), server.call("search_nodes", query="On ")]

    for reply in (*replies, server.call("open_nodes", names=["Alice"])):
        assert reply["notice"] == 'No longer true, as their date has passed: "On vacation".'
    assert "notice" not in server.call("open_nodes", names=["Bob"])


@pytest.mark.parametrize("style", ["jsonl", "json", "markdown"])
def test_an_export_that_cannot_hold_an_end_leaves_out_what_has_ended(tmp_path, style):
    records = [{"fact": "On trial", "until": "2020-01-01"}, {"fact": "On the team plan", "until": "2999-01-01"}]
    run("import", "-", input="\n".join(json.dumps(record | {"entity": "Robin"}) for record in records))
    exported = run("export", "--format", style).stdout

    assert ("On trial" in exported, "On the team plan" in exported) == (False, True)
