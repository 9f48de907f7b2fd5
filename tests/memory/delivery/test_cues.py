"""Saying when a fact matters, through each interface, and keeping that through all that happens to a fact."""

import pytest
from recalling import import_facts
from support import git, hook_text, repository, run, run_json

import gitmem

FACT, WHEN, FILES = "Amounts are whole cents", "adding a price; rounding, source: x -->", ["ledger/", "*.{sql,ddl}"]


def cues(*options):
    return [(one.get("when"), one.get("files")) for one in run_json("list", "--json", *options)["memories"]]


@pytest.fixture
def key():
    return run(
        "remember", FACT, "--entity", "Ledger", "--when", WHEN, "--file", FILES[0], "--file", FILES[1]
    ).stdout.split()[-1]


def test_an_agent_gives_and_changes_them_and_is_not_told_them_again(serve, tmp_path):
    server = serve()
    saved = server.call(
        "save_memory", scope="main", fact=FACT, tier="confirmed", when=["adding a price", "rounding"], files=FILES
    )
    assert cues() == [("adding a price, rounding", FILES)]

    recalled, prompted = (
        server.call("recall_memory", scope="main", query="price rounding"),
        hook_text("prompt", tmp_path, prompt="Add a price"),
    )
    assert [(FACT in str(text), "adding a" in str(text)) for text in (recalled, prompted)] == [(True, False)] * 2
    server.call("update_memory", scope="main", id=saved["id"], files=[])
    assert cues() == [("adding a price, rounding", None)]


def test_python_and_json_lines_take_them(tmp_path):
    import_facts({"fact": "One", "when": ["a", "b"], "files": "x/, *.{a,b}"})
    with gitmem.Store(tmp_path / "store") as store:
        fact = store.scope().remember("Two", when="c", files=["y/"])
        assert store.scope().correct(fact.id, when=["d"]).files == ("y/",)
    assert cues() == [("d", ["y/"]), ("a, b", ["x/", "*.{a,b}"])]


@pytest.mark.parametrize(
    "steps",
    [
        ["correct KEY Cents"],
        ["remember Cents --replaces KEY"],
        ["rename Ledger Books"],
        ["move KEY --to other", "move Ledger --scope other --to main"],
        ["retract KEY", "undo"],
    ],
)
def test_they_stay_with_their_fact(key, steps):
    for step in steps:
        run(*step.replace("KEY", key).split())
    assert cues() == [(WHEN, FILES)]


def test_they_survive_a_squash_and_an_export(key, tmp_path):
    run("remember", "Gone", "--scope", "other")
    run("undo", "--scope", "other")
    run("scope", "merge", "main", "--into", "other", "--squash")
    run("import", "-", "--scope", "copy", input=run("export", "--full").stdout)

    assert cues("--scope", "other") == cues("--scope", "copy") == [(WHEN, FILES)]
    assert "(for `ledger/`, `*.{sql,ddl}`) (when: adding a price" in run("export", "--format", "markdown").stdout


def test_two_machines_cues_are_joined(pair):
    one, two = pair
    key = one.run("remember", FACT, "--when", "prices", "--file", "a/").stdout.split()[-1]
    for machine in (one, two):
        machine.run("sync")
    one.run("correct", key, "--when", "prices, fees", "--file", "a/", "--file", "b/")
    two.run("correct", key, "--when", "prices, refunds", "--file", "c/")
    for machine in (one, two, one):
        machine.run("sync")

    (fact,) = [fact for fact in one.json("list")["memories"] if fact["id"] == key]
    assert (sorted(fact["when"].split(", ")), sorted(fact["files"])) == (["fees", "prices", "refunds"], ["b/", "c/"])
    assert one.tree() == two.tree()


def test_a_person_can_write_them_by_hand_and_that_keeps_the_facts_date(scope):
    import_facts({"fact": FACT, "entity": "Ledger"})
    import_facts({"fact": "Later", "entity": "Ledger"})
    (file,) = scope.path.rglob("Ledger.md")
    file.write_text(file.read_text().replace(FACT, f"{FACT} <!-- when: prices; files: a/, *.{{b,c}} -->"))

    assert cues() == [(None, None), ("prices", ["a/", "*.{b,c}"])]


def test_files_are_stored_from_the_projects_top(tmp_path, monkeypatch):
    monkeypatch.chdir((shop := repository(tmp_path / "shop")) / "src")
    given = ["main.py", "src/new.py", str(shop / "docs/x.md"), "./later/", "*.sql", "../..", "/etc/hosts"]
    printed = run("remember", FACT, *(word for file in given for word in ("--file", file))).stderr

    assert cues() == [(None, ["src/main.py", "src/new.py", "docs/x.md", "src/later/", "*.sql"])]
    assert 'Not tied to "../..", "/etc/hosts"' in printed


@pytest.mark.parametrize("option", ["--when", "--file"])
def test_a_credential_is_refused_there_and_a_purge_reaches_there(scope, option):
    assert "GitHub token" in run("remember", FACT, option, "ghp_" + "aB3" * 12, status=1).stderr
    run("remember", FACT, option, "zanzibar")
    run("purge", "--text", "zanzibar", "--yes")

    assert ("zanzibar" in git(scope.path, "log", "-p"), FACT in run("list").stdout) == (False, True)
