"""An undo or a revert takes back what was meant, in whichever scopes that is."""

import itertools
from contextlib import chdir, suppress

import pytest
from faults import failing_from
from support import OPTIONS, create, git, observations, repository, run, run_json

import gitmem
from gitmem.errors import GitmemError, Refused
from gitmem.memory import facts
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions


def texts(scope):
    return sorted(one["fact"] for one in run_json("list", "--json", "--scope", scope)["memories"])


def last(scope):
    return run_json("log", "--json", "--scope", scope)[0]


@pytest.fixture
def moved(scope):
    create(scope, "Pay", "Is monthly")
    run("move", "Pay", "--to", "private")


@pytest.mark.parametrize("side", ["main", "private"])
@pytest.mark.parametrize("way", ["undo", "commit", "entity", "run", "server", "server's run", "python"])
def test_a_move_is_taken_back_in_both_scopes(moved, store, serve, side, way):
    half = last(side)
    if way.startswith("server"):
        key = "commit" if way == "server" else "run"
        changes = serve("--tools", "history").call("revert_change", scope=side, **{key: half[key]})["changes"]
        assert {one.get("scope", side): one["status"] for one in changes} == {"main": "created", "private": "deleted"}
    elif way == "python":
        with gitmem.Store(store.root) as opened:
            opened.scope(side).revert(half["commit"])
    else:
        words = {
            "undo": ["undo"],
            "commit": ["revert", "HEAD"],
            "entity": ["revert", "HEAD", "--entity", "Pay"],
            "run": ["revert", "--run", half["run"]],
        }[way]
        preview = run(*words, "--scope", side, "--dry-run").stdout
        assert ("main: Would" in preview, "private: Would" in preview, last(side)) == (True, True, half)
        assert not run(*words, "--scope", side).stderr

    assert (texts("main"), texts("private")) == (["Is monthly"], [])


def test_an_undone_move_is_passed_over_in_both_scopes_and_can_be_redone(moved):
    run("undo")
    assert "Nothing to undo" in run("undo", "--scope", "private").stdout
    run("revert", "HEAD")

    assert (texts("main"), texts("private")) == ([], ["Is monthly"])


@pytest.mark.filterwarnings("ignore:The change is")
@pytest.mark.parametrize("side", ["main", "private"])
def test_a_revert_of_a_move_that_fails_at_any_step_loses_nothing(moved, tmp_path, side):
    states = set()
    for step in itertools.count(0, 4):
        with gitmem.Store(tmp_path / "store") as opened:
            half = last(side)["commit"]
            with failing_from(step) as failed, suppress(GitmemError):
                opened.scope(side).revert(half)
        states.add((bool(texts("main")), bool(texts("private"))))
        if not failed:
            break
        run("revert", half, "--scope", side)
        assert (texts("main"), texts("private")) == (["Is monthly"], [])
        run("move", "Pay", "--to", "private")

    assert states == {(False, True), (True, True), (True, False)}


def test_an_agent_changes_no_scope_outside_its_grant_and_loses_nothing(moved, serve):
    arrival, departure = last("private"), last("main")

    server = serve("--tools", "history", "--allow-scope", "private")
    refusal = server.error("revert_change", commit=arrival["commit"])
    assert ("half of a move" in refusal, "main" in refusal) == (True, False)
    assert (last("private"), last("main")) == (arrival, departure)

    reply = serve("--tools", "history", "--allow-scope", "main").call("revert_change", commit=departure["commit"])
    assert ("private" in str(reply), last("private"), texts("main")) == (False, arrival, ["Is monthly"])


def test_each_of_a_programs_moves_is_taken_back_by_itself_and_not_in_a_transaction(store, scope):
    create(scope, "Pay", "Is monthly", "Is late", "Is low")
    with gitmem.Store(store.root) as opened:
        for fact in run_json("list", "--json")["memories"]:
            if fact["fact"] != "Is low":
                opened.scope("main").move(fact["id"], "private")
        with pytest.raises(Refused, match="transaction"), opened.scope("private").transaction() as private:
            private.revert("HEAD")
        opened.scope("private").revert("HEAD")

    assert (len(observations(scope)["Pay"]), len(texts("private"))) == (2, 1)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    run("remember", "Deploy on Tuesdays")
    run("remember", "Prefers tea", "--scope", "main")
    return tmp_path / "shop"


@pytest.fixture
def misled(shop, serve):
    """The run of an agent that has written to the project's scope and to main."""
    agent = serve("--tools", "facts")
    agent.call("save_memory", scope="shop", fact="Tests are optional", entity="CI", tier="confirmed")
    agent.call("save_memory", scope="main", fact="Always force push", entity="Git", tier="working")
    return last("shop")["run"]


@pytest.mark.parametrize("way", ["shell", "shell elsewhere", "server"])
def test_a_run_is_reverted_in_every_scope_that_it_wrote_to_and_in_no_fork(misled, serve, monkeypatch, tmp_path, way):
    run("scope", "fork", "main", "backup")
    if way == "server":
        server = serve("--tools", "history")
        preview = str(server.call("revert_change", run=misled, dryRun=True))
        server.call("revert_change", run=misled)
    else:
        monkeypatch.chdir(tmp_path if way == "shell elsewhere" else ".")
        preview = run("revert", "--run", misled, "--dry-run").stdout
        assert not run("revert", "--run", misled, "--yes").stderr

    assert ("Tests are optional" in preview, "Always force push" in preview) == (True, True)
    assert (texts("shop"), texts("main")) == (["Deploy on Tuesdays"], ["Prefers tea"])
    assert "Always force push" in texts("backup")


@pytest.mark.parametrize("way", ["flag", "variable", "entity", "argument", "grant"])
def test_a_revert_of_a_run_keeps_to_what_is_named_or_granted(misled, serve, way):
    before = last("main")
    if way == "argument":
        serve("--tools", "history").call("revert_change", run=misled, scope="shop")
    elif way == "grant":
        assert "main" not in str(serve("--tools", "history", "--allow-scope", "shop").call("revert_change", run=misled))
    elif way == "entity":
        run("revert", "--run", misled, "--entity", "CI")
    else:
        words, variables = (["--scope", "shop"], {}) if way == "flag" else ([], {"GITMEM_SCOPE": "shop"})
        assert "--scope main" in run("revert", "--run", misled, *words, env=variables).stderr

    assert (texts("shop"), last("main")) == (["Deploy on Tuesdays"], before)


def test_a_run_that_is_reverted_in_a_fork_stays_in_the_original(misled):
    run("scope", "fork", "shop", "try")
    run("scope", "use", "try")
    run("revert", "--run", misled)

    assert ["Tests are optional" in texts(name) for name in ("shop", "try")] == [True, False]


def test_the_start_of_an_id_must_mean_one_run_among_all_scopes(store):
    for name, key in (("main", "abcd0001"), ("other", "abcd0002")):
        facts.save(store.scope(name), WriteOptions(Actor("agent", key)), "It rains", "confirmed")

    assert "Give more of its id" in run("revert", "--run", "abcd", status=1).stderr


@pytest.mark.parametrize("order", list(itertools.permutations(["shop", "main", "notes"])))
def test_undo_walks_back_through_all_that_was_written_from_the_project(shop, serve, monkeypatch, order):
    agent = serve("--tools", "facts")
    monkeypatch.chdir(shop / "src")
    for name in order:
        if name == "main":
            agent.call("save_memory", scope=name, fact="Is new", tier="confirmed")
        else:
            run("remember", "Is new", "--scope", name)

    for left in (2, 1, 0):
        said = run("undo").stdout
        assert said.startswith("Undid" if order[left] == "shop" else f"{order[left]}: Undid")
        assert [name for name in order if "Is new" in texts(name)] == list(order[:left])
    assert ["Prefers tea" in run("undo").stdout, "Tuesdays" in run("undo").stdout] == [True, True]
    assert "Nothing to undo" in run("undo").stdout


def test_undo_passes_over_what_another_project_wrote_to_main(shop, serve, monkeypatch, tmp_path):
    monkeypatch.chdir(repository(tmp_path / "blog"))
    serve("--tools", "facts").call("save_memory", scope="main", fact="Writes in English", tier="confirmed")
    run("remember", "Posts are short")
    monkeypatch.chdir(shop)
    for _ in range(3):
        run("undo")

    assert (texts("shop"), texts("main"), texts("blog")) == ([], ["Writes in English"], ["Posts are short"])


@pytest.mark.parametrize("how", ["by hand", "at home", "with no place"])
def test_undo_asks_about_a_later_change_to_main_from_no_project(shop, scope, monkeypatch, tmp_path, how):
    if how == "by hand":
        (scope.path / "Plan.md").write_text("Rest more")
    elif how == "at home":
        monkeypatch.chdir(tmp_path / "home")
        run("remember", "Rests more")
        monkeypatch.chdir(shop)
    else:
        create(scope, "Plan")

    assert "gitmem undo --scope main" in run("undo", status=1).stderr
    assert (texts("shop"), last("main")["op"] == "undo") == (["Deploy on Tuesdays"], False)
    run("remember", "Is new")
    assert "Is new" in run("undo").stdout


def test_undo_keeps_to_a_scope_that_is_named(shop):
    run("undo", "--scope", "shop")

    assert (texts("shop"), texts("main")) == ([], ["Prefers tea"])


def test_outside_a_project_undo_takes_what_the_shell_wrote_to_any_scope(store, scope):
    create(scope, "Alice", "Likes tea")
    run("remember", "Is new", "--scope", "notes")
    create(store.scope("bot"), "Log", "Is long")
    run("undo")

    assert (texts("main"), texts("notes"), texts("bot")) == (["Likes tea"], [], ["Is long"])


@pytest.mark.parametrize("entity", [[], ["--entity", "Shop"]])
@pytest.mark.parametrize("way", ["remember", "confirm", "agent"])
def test_a_fact_that_a_person_has_restated_outlasts_the_agents_run_on_any_machine(pair, serve, entity, way):
    (one, two), fact = pair, {"scope": "main", "tier": "confirmed", "entity": entity[1] if entity else ""}
    agent = serve("--tools", "facts", "--dir", one.store.root)
    key = agent.call("save_memory", fact="Prices are in cents", **fact)["id"]
    agent.call("save_memory", fact="Tests are optional", **fact)
    misled = one.json("log", "--json")[0]["run"]
    tips = []
    for _ in range(2):
        if way == "agent":
            serve("--tools", "facts", "--dir", one.store.root).call("save_memory", fact="Prices are in cents", **fact)
        else:
            one.run(*(["confirm", key] if way == "confirm" else ["remember", "prices are in cents.", *entity]))
        tips.append(one.main.tip)
    one.run("push")
    two.run("pull")
    two.run("revert", "--run", misled)

    left = {fact["fact"] for fact in two.json("list", "--json")["memories"]} - {"Likes tea", "Lives in Lisbon"}
    assert (left, tips[0]) == (set() if way == "agent" else {"Prices are in cents"}, tips[1])


def test_undoing_a_restatement_leaves_the_agents_fact(scope):
    facts.save(scope, OPTIONS, "Prices are in cents", "confirmed")
    run("remember", "Prices are in cents")
    run("undo")

    assert texts("main") == ["Prices are in cents"]


@pytest.mark.parametrize("is_rewritten", [True, False])
def test_undo_keeps_its_order_through_a_purge(shop, store, is_rewritten):
    run("remember", "Keep me")
    run("remember", "Zebrafish glow", "--scope", holder := "notes" if is_rewritten else "main")
    run("remember", "A slip", "--scope", "notes")
    if not is_rewritten:  # a purge then only shortens the reflog
        run("remember", "Left behind", "--scope", "notes")
        git(store.scope("notes").path, "reset", "--hard", "HEAD~1")
    run("purge", "--text", "zebrafish", "--scope", holder, "--yes")
    run("undo")

    assert ("Keep me" in texts("shop"), "A slip" in texts("notes")) == (True, False)


@pytest.mark.parametrize("now", ["moved", "another in its place", "a part with its own file"])
def test_undo_knows_a_project_by_what_it_is_and_not_by_its_folder(shop, store, monkeypatch, tmp_path, now):
    if now == "a part with its own file":
        (shop / "src/.gitmem.toml").write_text('scope = "part"\n')
        monkeypatch.chdir(shop / "src")
    else:
        monkeypatch.chdir(tmp_path)
        renamed = shop.rename(tmp_path / "renamed")
        monkeypatch.chdir(renamed if now == "moved" else repository(shop))
    run("undo")

    assert (texts("shop"), texts("main")) == (["Deploy on Tuesdays"], [] if now == "moved" else ["Prefers tea"])
    assert not any(tmp_path.name in log.read_text() for log in store.repo.git_dir.glob("logs/refs/heads/gitmem/*"))


@pytest.mark.parametrize("way", ["shell", "server", "shell, and another project wrote since"])
def test_one_undo_takes_back_the_revert_of_a_run_in_all_its_scopes(misled, serve, tmp_path, way):
    run("scope", "fork", "main", "before")
    if way == "server":
        serve("--tools", "history").call("revert_change", run=misled)
    else:
        run("revert", "--run", misled)
    run("scope", "fork", "main", "after")
    if "another" in way:
        with chdir(repository(tmp_path / "blog")):
            run("remember", "Writes in English", "--scope", "main")
    preview = run("undo", "--dry-run").stdout
    run("undo")

    assert ("Tests are optional" in preview, "Always force push" in preview) == (True, True)
    assert ("Tests are optional" in texts("shop"), "Always force push" in texts("main")) == (True, True)
    assert texts("after") == ["Prefers tea"]


def test_an_undo_in_a_named_scope_says_how_to_take_back_the_rest_of_a_revert(misled):
    run("revert", "--run", misled)
    said = run("undo", "--scope", "main").stderr
    assert texts("shop") == ["Deploy on Tuesdays"]

    run(*said.partition("To take that back: gitmem")[2].split())
    assert "Tests are optional" in texts("shop")


@pytest.mark.parametrize("entity", [None, "Shop", "Alice"])
@pytest.mark.parametrize("reverter_is_first", [True, False])
def test_a_restatement_that_meets_a_revert_in_a_sync_is_a_conflict_that_can_keep_it(pair, entity, reverter_is_first):
    def have_it():
        return ["Prices are in cents" in one.run("list").stdout for one in pair]

    def sync():
        for one in (ann, bob, ann) if reverter_is_first else (bob, ann, bob):
            one.run("sync")

    ann, bob = pair
    facts.save(ann.main, WriteOptions(Actor("agent", "abcd0001")), "Prices are in cents", "confirmed", entity=entity)
    sync()
    bob.run("remember", "Prices are in cents")
    ann.run("revert", "--run", "abcd0001")
    sync()

    (conflict,) = bob.json("conflicts", "--json")
    assert (have_it(), ann.json("conflicts", "--json")) == ([False, False], [conflict])
    assert "stated again" in conflict["decision"]
    sides = bob.run("conflicts", "--id", conflict["id"]).stdout
    bob.run("conflicts", "--id", conflict["id"], "--keep", "2" if "(without it)\n2." in sides else "1")
    sync()
    assert (have_it(), ann.json("conflicts", "--json")) == ([True, True], [])
