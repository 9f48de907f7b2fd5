"""No tool and no pull brings back what was purged. A person can."""

from contextlib import chdir

import pytest
from support import all_objects, create, entity, notes_of, observations, observe, relation, repository, run, write_files

import gitmem
from gitmem.errors import Refused

TEXT = "Jane Roe has diabetes"


def test_no_argument_of_a_tool_brings_a_purged_text_back(scope, serve):
    create(scope, "Staff", TEXT, "Are twelve")
    server = serve("--tools", "all")
    fact = {"scope": "main", "tier": "confirmed", "fact": "Lunch is at noon"}
    key = server.call("save_memory", **fact)["id"]
    run("purge", "--text", TEXT, "--yes")
    calls = [
        ("save_memory", fact | {"fact": f"Mind that {TEXT.upper()}."}),
        ("save_memory", fact | {"fact": TEXT, "tier": "tentative", "entity": "Other"}),
        *(("save_memory", fact | {"fact": "No cake", part: TEXT}) for part in ("source", "when", "entity", "reason")),
        ("update_memory", {"scope": "main", "id": key, "fact": TEXT}),
        ("update_memory", {"scope": "main", "id": key, "when": TEXT}),
        ("create_entities", {"entities": [entity("Bob", kind=TEXT)]}),
        ("add_observations", {"observations": [{"entityName": "Staff", "contents": ["Are kind", TEXT]}]}),
        ("create_relations", {"relations": [relation("Staff", "Staff") | {"relationType": TEXT}]}),
        ("setMemory", {"fragmentName": "Health", "content": TEXT.replace(" has", "\nhas")}),
    ]

    said = [server.error(tool, **arguments) for tool, arguments in calls]

    assert [one for one in said if "has purged" not in one or "diabetes" in one.lower()] == []
    assert "diabetes" not in all_objects(scope.path).lower()
    assert server.call("save_memory", **fact | {"fact": "Jane Roe has a bicycle"})["status"] == "saved"

    run("remember", TEXT)
    assert server.call("save_memory", **fact | {"fact": f"No cake, as {TEXT}"})["status"] == "saved"


def test_a_program_cannot_bring_it_back(store, scope):
    create(scope, "Staff", TEXT)
    run("purge", "--text", TEXT, "--yes")

    with gitmem.Store(store.root) as opened, pytest.raises(Refused, match="has purged"):
        opened.scope("main").remember(TEXT)


def test_it_stays_out_of_the_scopes_that_its_project_reads_and_of_no_other_project(store, scope, serve, tmp_path):
    create(scope, "Me", "Likes tea")
    with chdir(repository(tmp_path / "app")):
        run("remember", TEXT)
        run("purge", "--text", TEXT, "--yes")
        assert "has purged" in serve("--tools", "all").error("save_memory", scope="main", fact=TEXT)
    with chdir(repository(tmp_path / "other")):
        assert serve("--tools", "all").call("save_memory", scope="other", fact=TEXT)["status"] == "saved"


def test_a_tool_cannot_make_a_purged_entity_again_but_can_make_a_namesake(scope, serve):
    said = ["Owes us rent", "Has a slow lawyer"]
    create(scope, "Vexmoor", *said)
    run("purge", "--entity", "Vexmoor", "--yes")
    server = serve("--tools", "all")

    for again in (entity("Vexmoor", said[0]), entity("Debtor", *said)):
        assert "has purged" in server.error("create_entities", entities=[again])
    assert "has purged" in server.error("save_memory", scope="main", fact=said[1])
    server.call("create_entities", entities=[entity("Vexmoor", "Is a village"), entity("Acme", said[0])])

    run("remember", said[0], "--entity", "Vexmoor")
    server.call("add_observations", observations=[{"entityName": "Vexmoor", "contents": [said[1]]}])
    assert observations(scope)["Vexmoor"] == ["Is a village", *said]


@pytest.mark.parametrize("what", [("--text", TEXT), ("--entity", "Health")])
@pytest.mark.parametrize("is_deleted_again", [False, True])
def test_a_pull_withholds_what_a_newcomer_has_imported_again(pair, replica, hub, tmp_path, what, is_deleted_again):
    one, new = pair[0], replica("new")
    notes = write_files(tmp_path / "notes", {"Health.md": f"{TEXT}.\n", "Lunch.md": "Is at noon.\n"})
    one.run("import", notes)
    one.run("push")
    one.run("purge", *what, "--yes")
    one.run("push", "--purged")
    new.run("clone", hub, "--all")
    new.run("import", write_files(tmp_path / "theirs", {"Health.md": f"{TEXT}.\n", "Tea.md": "Is at four.\n"}))
    if is_deleted_again:
        for file in new.main.path.rglob("*.md"):
            if TEXT in file.read_text():
                file.write_text("Is private.\n")
    new.run("sync")

    said = one.run("sync", status=1).output

    assert "pull --purged" in said
    assert "was purged here" in one.run("status").output
    assert "diabetes" not in said + all_objects(one.store.root)

    for side, command in ((one, "pull"), (one, "push"), (new, "pull")):
        side.run(command, "--purged")
    one.run("sync")
    assert "Is at four." in notes_of(one.main).values()
    assert [place for place in (one.store.root, new.store.root) if "diabetes" in all_objects(place)] == []


@pytest.mark.parametrize("what", [("--text", TEXT), ("--entity", "Health")])
@pytest.mark.parametrize("forked", ["before", "after"])
def test_a_pull_withholds_a_new_fork_that_has_it_again(pair, replica, hub, tmp_path, what, forked):
    one, new = pair[0], replica("new")
    if forked == "before":  # so the fork has no commit that the purge replaces
        new.run("clone", hub, "--all")
    one.run("import", write_files(tmp_path / "notes", {"Health.md": f"{TEXT}.\n", "Lunch.md": "Is at noon.\n"}))
    one.run("push")
    one.run("purge", *what, "--yes")
    one.run("push", "--purged")
    if forked == "after":
        new.run("clone", hub, "--all")
    for fork, notes in {"trial": {"Health.md": f"{TEXT}.\n"}, "clean": {}}.items():
        new.run("scope", "fork", "main", fork)
        new.run("import", write_files(tmp_path / fork, notes | {"Tea.md": "Is at four.\n"}), "--scope", fork)
    new.run("sync")

    said = one.run("sync", status=1).output

    assert "pull --purged" in said
    assert one.store.scopes() == ["clean", "main"]
    assert "diabetes" not in said + all_objects(one.store.root)

    for side, command in ((one, "pull"), (one, "push"), (new, "pull")):
        side.run(command, "--purged")
    one.run("sync")
    assert "Is at four." in notes_of(one.store.scope("trial")).values()
    assert [place for place in (one.store.root, new.store.root) if "diabetes" in all_objects(place)] == []


@pytest.mark.parametrize("where", ["here", "on the user's other machine"])
def test_a_pull_takes_what_the_user_has_let_in_again(pair, where):
    one, two = pair
    one.run("purge", "--text", "Lisbon", "--yes")
    one.run("push", "--purged")
    two.run("pull", "--purged")

    (one if where == "here" else two).run("remember", "Is back in Lisbon", "--entity", "Alice")
    observe(two.main, "Alice", "Works in Lisbon")
    two.run("sync")
    one.run("sync")

    assert "Works in Lisbon" in observations(one.main)["Alice"]


@pytest.mark.parametrize("guard", ["on", "off"])
@pytest.mark.parametrize("purged", [("--text", "zebrafish77x"), ("--entity", "Db")])
def test_an_open_editor_does_not_bring_it_back_until_a_person_lets_it_in(scope, purged, guard):
    create(scope, "Db", "Token is zebrafish77x", "Db is Postgres")
    create(scope, "Web", "Is Flask")
    run("config", "set", "secrets.guard", guard)
    file, other = (next(scope.path.rglob(name)) for name in ("Db.md", "Web.md"))
    buffer = file.read_text().replace("Postgres", "MariaDB")
    run("purge", *purged, "--yes")

    file.parent.mkdir(exist_ok=True)
    file.write_text(buffer)
    other.write_text(other.read_text().replace("Flask", "Django"))
    said = run("hook", "start", input="{}").output, run("status").output

    assert "gitmem remember" in said[1]
    assert "zebrafish" not in f"{said}{all_objects(scope.path)}"
    assert (file.read_text(), observations(scope)["Web"]) == (buffer, ["Is Django"])

    if "--entity" in purged:
        file.unlink()
        run("remember", "Token is zebrafish77x", "--entity", "Db")
        next(scope.path.rglob("Db.md")).write_text(buffer)
    else:
        run("remember", "The old token was zebrafish77x")
    run("status")
    assert "Db is MariaDB" in observations(scope)["Db"]
