"""What was purged does not come back with an import, and no record of this machine's keeps it or holds a purge up."""

import shutil
from contextlib import chdir

import pytest
from support import (
    OPTIONS,
    all_objects,
    create,
    entity,
    hook_text,
    lines,
    notes_of,
    observations,
    relation,
    repository,
    run,
    run_json,
    write_files,
)

from gitmem.memory import facts
from gitmem.model.facts import fact_id

NAME = "Vexmoor Holdings"
NOTE = f"# Clients\n\nWe invoice {NAME} each month.\n\nThe others pay yearly.\n"
DOSSIER = "Owes us eleven months of rent. Its lawyer is slow to answer.\n"


def holders(store, *texts):
    """List the files that have one of the texts, and "history" if an object does."""
    store.maintenance.close()
    places = {str(path): path.read_bytes().decode("latin-1") for path in store.root.rglob("*") if path.is_file()}
    places["history"] = all_objects(store.root)
    return [name for name, held in places.items() if any(text.lower() in (name + held).lower() for text in texts)]


@pytest.fixture(params=["followed", "imported again", "adopted"])
def source(request, tmp_path, replica):
    """Gives a function that imports files and purges, and returns the machine and a way to bring in changes."""

    def start(files, *what, path=""):
        if request.param == "adopted":
            other, machine = request.getfixturevalue("pair")
        else:
            other = machine = replica("one")
        place = write_files(tmp_path / "source", files) / path
        machine.run("import", place, *["--follow"] * (request.param != "imported again"))
        if other is not machine:
            for side in (machine, other):
                side.run("sync")
        other.run("purge", *what, "--yes")
        if other is not machine:
            other.run("push", "--purged")
            machine.run("pull", "--purged")

        def change(edits):
            write_files(tmp_path / "source", edits)
            return machine.run("import", place if request.param == "imported again" else "--follow")

        return machine, change

    return start


def test_a_text_stays_out_of_notes_however_they_change(source):
    machine, change = source({"clients.md": NOTE, f"{NAME} plan.md": "Renew.\n"}, "--text", NAME)

    said = change({"clients.md": NOTE.replace("month", "week"), f"{NAME} plan.md": "Cancel.\n"}).stderr

    notes = notes_of(machine.main)
    assert all(words in said for words in ("purged here", '"clients.md"', '"(purged) plan.md"'))
    assert notes["clients"] == "# Clients\n\nWe invoice (purged) each week.\n\nThe others pay yearly."
    assert notes["(purged) plan"] == "Cancel."
    assert machine.json("conflicts") == []
    for edits in [
        {"clients.md": "We invoice\nVEXMOOR\n  holdings each day.\n"},
        {"clients.md": "> We invoice Vexmoor\n> Holdings.\n"},
        {"clients.md": "Moved.\n", "old/rest.md": NOTE.encode("utf-16")},
        {"vexmoor-holdings.md": f"---\nfor: {NAME}\n---\nSee [[clients|{NAME}]].\n", "list.txt": NAME},
    ]:
        change(edits)
        assert holders(machine.store, "Vexmoor") == []
    assert "The others pay yearly." in notes_of(machine.main)["rest"]


def test_a_text_stays_out_of_a_memory_file_however_it_changes(source):
    machine, change = source({"m.jsonl": lines(entity("Bob", f"Works for {NAME}"))}, "--text", NAME, path="m.jsonl")

    bob, firm = entity("Bob", f"Works for {NAME}", f"Left {NAME.upper()}", NAME), entity(NAME, "Is large")
    change({"m.jsonl": lines(bob, firm, relation("Bob", NAME))})

    assert holders(machine.store, "Vexmoor") == []
    assert observations(machine.main)["Bob"] == ["Works for (purged)", "Left (purged)"]


def test_an_entity_stays_out_of_notes_however_they_change(source):
    index, common = "See [[Vexmoor]].\n", "Is billed by the month.\n"
    files = {"Vexmoor.md": DOSSIER + common, "index.md": index, "Acme.md": common}
    machine, change = source(files, "--entity", "Vexmoor")

    for edits in [
        {"Vexmoor.md": f"{DOSSIER}\nHas a new lawyer.\n", "index.md": f"{index}Or [it](Vexmoor.md).\n"},
        {"Vexmoor.md": None, "debtor.md": f"{DOSSIER}\nHas a new lawyer.\n"},
        {"debtor.md": None, "old/Vexmoor.md": "- Owes us eleven\n  months of rent.\n"},
        {"old/Vexmoor.md": None, "Vexmoor.md": "Owes us eleven months of fees. Its lawyer is slow to pay.\n"},
        {"Vexmoor.md": f"{DOSSIER}{'Is it so? ' * 3}One. Two. Three. Four.\n", "Acme.md": f"{common}Is kind.\n"},
    ]:
        change(edits)
        assert holders(machine.store, "Vexmoor", "eleven", "lawyer") == []
    assert notes_of(machine.main)["Acme"].startswith(f"{common}Is kind.")


def test_an_entity_stays_out_of_a_memory_file_and_its_everyday_words_do_not(source):
    firm = entity("Vexmoor", "Is late", "Owes us eleven months of rent")
    machine, change = source({"m.jsonl": lines(firm)}, "--entity", "Vexmoor", path="m.jsonl")

    firm["observations"].append("Has a new lawyer")
    bob = entity("Bob", "Is late", "Is tall", "Is kind")
    change({"m.jsonl": lines(firm, bob, entity("Cy", "Is late"), relation("Bob", "Vexmoor"))})

    assert holders(machine.store, "Vexmoor", "eleven", "lawyer") == []
    assert observations(machine.main)["Bob"] == ["Is late", "Is tall", "Is kind"]
    assert observations(machine.main)["Cy"] == ["Is late"]


def test_what_is_kept_out_follows_the_scopes_of_the_purge(store, scope, tmp_path):
    create(scope, "Vexmoor", "Is late", "Uses hunter22")
    run("purge", "--text", "hunter22", "--yes")
    run("purge", "--entity", "Vexmoor", "--yes")
    run("scope", "fork", "main", "fork")
    write_files(tmp_path, {"m.jsonl": lines(entity("Vexmoor", "Is late"), entity("Bob", "Has hunter22"))})

    for name in ("fork", "new"):
        run("import", "m.jsonl", "--scope", name)

    assert observations(store.scope("fork")) == {"Bob": ["Has (purged)"]}
    assert observations(store.scope("new")) == {"Bob": ["Has hunter22"], "Vexmoor": ["Is late"]}


def test_a_namesake_from_another_source_is_still_brought_in(scope, tmp_path):
    for name in ("one", "two"):
        run("import", write_files(tmp_path / name, {"index.md": f"This is {name}.\n"}))
    run("purge", "--entity", "index", "--yes")

    for name in ("one", "two"):
        run("import", write_files(tmp_path / name, {"index.md": f"This was {name}.\n"}))

    assert notes_of(scope) == {"two/index": "This was two."}


def test_a_note_that_was_kept_apart_stays_out_of_another_scope(store, tmp_path):
    for name in ("one", "two"):
        run("import", write_files(tmp_path / name, {"index.md": f"This is {name}.\n"}))
    run("purge", "--entity", "two/index", "--yes")

    for name in ("one", "two"):
        run("import", write_files(tmp_path / name, {"index.md": f"This was {name}.\n"}), "--scope", "team")

    assert notes_of(store.scope("team")) == {"index": "This was one."}


def test_a_purged_entitys_words_stay_in_other_notes(source):
    command, rule = "```\nmake deploy ENV=production\n```\n", "Never deploy on Fridays."
    files = {"Alice.md": f"Alice is ill today.\n\n{rule}\n\n{command}", "Release.md": f"To release:\n\n{command}"}
    machine, change = source(files, "--entity", "Alice")

    edits = {
        "Release.md": f"{files['Release.md']}Thanks.",
        "rule.md": rule,
        "ci.md": "We never deploy on Fridays, ever.",
    }
    said = change(edits).stderr

    assert notes_of(machine.main) == {name.removesuffix(".md"): text for name, text in edits.items()}
    assert '"Alice.md"' in said


def test_notes_from_one_template_are_not_taken_for_a_purged_one(source):
    form = "Fill this in daily. Keep it short.\n\n"
    machine, change = source({"mon.md": f"{form}Saw a doctor.", "tue.md": f"{form}Ran."}, "--entity", "mon")

    change({"wed.md": f"{form}Swam."})

    assert notes_of(machine.main).keys() & {"mon", "tue", "wed"} == {"tue", "wed"}


def test_a_wholly_rewritten_note_comes_in_and_so_do_links_to_it(source):
    files = {"Alice.md": "Alice Smith is a client from Ohio.\n", "Team.md": "Lead is unknown.\n"}
    machine, change = source(files, "--entity", "Alice")

    change({"Alice.md": "New hire, who works on billing.\n", "Team.md": "Lead is [[Alice]].\n"})

    assert notes_of(machine.main) == {"Alice": "New hire, who works on billing.", "Team": "Lead is [[Alice]]."}


def test_a_namesake_in_another_memory_file_comes_in_and_an_edited_record_does_not(source, tmp_path):
    old = entity("Alice", "Is a client from Ohio")
    machine, change = source({"m.jsonl": lines(old)}, "--entity", "Alice", path="m.jsonl")

    change({"m.jsonl": lines(entity("Alice", "Is a client from Texas"))})
    assert observations(machine.main) == {}
    write_files(tmp_path, {"new.jsonl": lines(entity("Alice", "Is a fan of Rust"))})
    machine.run("import", tmp_path / "new.jsonl")

    assert observations(machine.main) == {"Alice": ["Is a fan of Rust"]}


def test_saving_one_of_its_sentences_lets_an_entity_back_in_and_a_namesake_does_not(scope, tmp_path):
    notes = write_files(tmp_path / "n", {"Alice.md": "Comes from Ohio.", "Bob.md": "Owes us rent."})
    run("import", notes)
    for name in ("Alice", "Bob"):
        run("purge", "--entity", name, "--yes")
    assert "gitmem remember TEXT --entity NAME" in run("import", notes).stderr

    run("remember", "Is a new hire", "--entity", "Alice")
    run("import", notes)
    assert notes_of(scope) == {"Alice": ""}

    run("remember", "Comes from Ohio.", "--entity", "Alice")
    run("import", write_files(notes, {"Team.md": "[[Alice]] and [[Bob]]"}))

    assert notes_of(scope) == {"Alice": "Comes from Ohio.", "Team": "[[Alice]] and (purged)"}


@pytest.mark.parametrize("what", [("--text", "Vexmoor"), ("--entity", "Vexmoor")])
def test_it_stays_out_when_a_followed_source_goes_to_another_scope(store, tmp_path, what):
    with chdir(repository(tmp_path / "app")):
        notes = write_files(tmp_path / "app/n", {"Vexmoor.md": "Vexmoor owes us rent.\n", "x.md": "One.\n"})
        run("import", notes, "--follow")
        run("purge", *what, "--yes")
        run("scope", "use", "team")
        write_files(notes, {"Vexmoor.md": "Vexmoor owes us rent.\nMore.\n"})
        run("import", "--follow")
        run("import", write_files(tmp_path / "other", {"y.md": "See [[Vexmoor]].\n"}))

    assert {"x", "y"} <= notes_of(store.scope("team")).keys()
    assert holders(store, "Vexmoor") == []


def test_a_text_is_erased_only_where_it_was(store, tmp_path):
    both = write_files(tmp_path / "both", {"style.md": "Use tabs."})
    for name in ("one", "two"):
        run("import", both, "--scope", name)
    run("remember", "The password is postgres", "--scope", "one")

    assert "will erase it in one, and" in run("purge", "--text", "postgres", "--all", "--yes").stdout

    for name in ("one", "two", "new"):
        run("import", write_files(tmp_path / name, {"db.md": "We run Postgres."}), "--scope", name)
    found = [notes_of(store.scope(name))["db"] for name in ("one", "two", "new")]
    assert found == ["We run (purged).", "We run Postgres.", "We run Postgres."]


def test_a_text_that_no_scope_held_stays_out_of_the_current_one(store, scope, tmp_path):
    create(scope, "Bob", "Is tall")
    with chdir(repository(tmp_path / "app")):
        run("purge", "--text", "hunter22", "--yes")
        for name, flags in (("here", []), ("there", ["--scope", "main"])):
            run("import", write_files(tmp_path / name, {"a.md": "Has hunter22."}), *flags)

    assert (notes_of(store.scope("app"))["a"], notes_of(scope)["a"]) == ("Has (purged).", "Has hunter22.")


def test_what_is_said_of_a_followed_source_does_not_keep_a_purged_text(store, tmp_path):
    notes = write_files(tmp_path / "n", {"a.md": f"We invoice {NAME}.\n"})
    run("import", notes, "--follow")
    run("purge", "--text", NAME, "--yes")

    write_files(notes, {f"{NAME}.md": b"bad \xff\n"})
    run("import", "--follow")

    assert "file (purged).md" in run("status").stdout
    assert holders(store, "Vexmoor") == []


def test_a_server_that_takes_over_a_file_leaves_it_out(store, scope, serve, tmp_path):
    create(scope, "Bob", f"Works for {NAME}")
    run("purge", "--text", NAME, "--yes")
    write_files(tmp_path, {"m.jsonl": lines(entity("Cy", f"Left {NAME}"))})

    graph = serve(MEMORY_FILE_PATH=tmp_path / "m.jsonl").call("read_graph")

    assert entity("Cy", "Left (purged)") in graph["entities"]


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_a_path_that_is_gone_goes_from_the_records(store, tmp_path, flags):
    run("import", write_files(tmp_path / "Vexmoor", {"a.md": "Pays late.\n"}), *flags)
    run("config", "set", "scope.per_project", "on")
    with chdir(repository(tmp_path / "Vexmoor/app")):
        run("remember", "Builds with make")
    assert any(name.endswith("projects.json") for name in holders(store, "Vexmoor"))
    shutil.move(tmp_path / "Vexmoor", tmp_path / "renamed")

    assert run("purge", "--text", "vexmoor", "--yes").stderr == ""

    assert holders(store, "Vexmoor") == []
    with chdir(tmp_path / "renamed/app"):
        assert "Builds with make" in run("list").stdout


def test_a_path_an_address_or_a_scopes_name_that_is_in_use_is_named_and_goes_on_working(store, tmp_path):
    scope, notes = ["--scope", "vexmoor-app"], write_files(tmp_path / "Vexmoor", {"a.md": "Vexmoor pays late.\n"})
    run("import", notes, "--follow", *scope)
    run("remote", "add", "origin", repository(tmp_path / "vexmoor-memory"), *scope)

    said = run("purge", "--text", "Vexmoor", "--all", "--yes").stderr
    write_files(notes, {"a.md": "Vexmoor pays early.\n"})
    run("import", "--follow")

    assert ("followed.json" in said, "remotes.json" in said, "a.md" in said) == (True, True, False)
    assert notes_of(store.scope("vexmoor-app")) == {"a": "(purged) pays early."}
    assert "vexmoor" not in all_objects(store.root).lower()


@pytest.mark.parametrize("what", [("--text", "Vexmoor"), ("--entity", "Bob")])
def test_the_id_of_a_purged_fact_goes_from_sessions_and_from_guesses(store, scope, tmp_path, what):
    create(scope, "Bob", "Works for Vexmoor")
    old = fact_id("Bob", "Works for Vexmoor")
    facts.save(scope, OPTIONS, "Bob works alone", "tentative", entity="Jobs", replaces=old)
    hook_text("start", tmp_path / "home", session_id="one")
    assert len(holders(store, old)) > 2

    run("purge", *what, "--yes")

    assert holders(store, old) == []
    run("confirm", fact_id("Jobs", "Bob works alone"))
    assert [one["fact"] for one in run_json("list", "--json")["memories"]] == ["Bob works alone"]
