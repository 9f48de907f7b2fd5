"""The agent's view is the hooks' own answer, and the page shows what they have given."""

import json
import random
from itertools import count

import pytest
from selenium.webdriver import Keys
from support import OPTIONS, create, git, hook_text, repository, run, write_files

from gitmem.memory import fact_lists, facts, graph
from gitmem.store.transaction import transaction

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

SESSIONS = count()
TOPICS = "billing ledger invoice parser scheduler cache webhook mailer search upload quota audit".split()
RULES = ("Never log the {} token", "The {} retries {} times", "Use fixtures in {} tests", "The {} listens on port 8{}")
COMMANDS = ("git commit", "git push", "make deploy", "npm test", "cargo build")


def real_hooks(folder, moment, text, error=""):
    """The briefing of a new session, and the answer of its next hook."""
    session = {"session_id": f"session {next(SESSIONS)}"}
    briefing = hook_text("start", folder, **session)
    if moment == "prompt":
        return briefing, hook_text("prompt", folder, prompt=text, **session)
    call = {"tool_name": "Bash", "tool_input": {"command": text}}
    if moment in ("read", "edit"):
        call = {"tool_name": moment.capitalize(), "tool_input": {"file_path": str(folder / text)}}
    failure = {"hook_event_name": "PostToolUseFailure", "error": error} if error else {}
    return briefing, hook_text("tool", folder, **call, **failure, **session)


def project(folder, store, monkeypatch):
    monkeypatch.chdir(repository(folder))
    hook_text("start", folder)
    return store.scope(folder.name)


def crowd(scope):
    """Add enough rules that the briefing has no room for a description."""
    create(scope, "Style", *(f"Always keep rule{n} of the guide in mind, whatever the task" for n in range(150)))


def fill(scope, chance, size):
    with transaction(scope, OPTIONS):
        for number in range(size):
            topic = chance.choice(TOPICS)
            cues = [{}, {"files": [f"src/{topic}/**"]}, {"when": f"{chance.choice(COMMANDS)}, E{topic.upper()}"}]
            text = f"{chance.choice(RULES).format(topic, number)} (see note {number})"
            tier = chance.choice(["confirmed"] * 8 + ["working", "tentative"])
            until = chance.choice([""] * 9 + ["2020-01-01"])
            facts.save(scope, OPTIONS, text, tier, entity=topic, until=until, **chance.choice(cues))


def some_moment(chance):
    topic = chance.choice(TOPICS)
    prompt = f"No, don't.\nWhich port does the {topic} listen on?\n" + chance.choice(["", "A long paste. " * 900])
    return chance.choice(
        [
            ("prompt", prompt),
            (chance.choice(["read", "edit"]), f"src/{topic}/main.py"),
            ("command", chance.choice(COMMANDS)),
            ("error", "python run.py", f"Traceback\nOSError: E{topic.upper()}"),
        ]
    )


def enter(page, selector, text):
    field = page.find(selector)
    page.driver.execute_script("arguments[0].value = arguments[1]", field, text[:-1])
    field.send_keys(text[-1].replace("\n", Keys.ENTER))


@pytest.mark.parametrize("seed", range(3))
def test_the_view_says_what_the_real_hooks_say(page, listen, store, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    fill(store.scope("main"), chance, [0, 10, 120][seed])
    for name, size in (("shop", 200), ("blog", [0, 15, 200][seed])):
        fill(project(tmp_path / name, store, monkeypatch), chance, size)
    url, spoken = listen("ui", "--no-open").url, 0

    for scope, folder in (("shop", tmp_path / "shop"), ("blog", tmp_path / "blog"), ("main", tmp_path / "home")):
        for moment, *texts in (some_moment(chance) for _ in range(4)):
            briefing, added = real_hooks(folder, moment, *texts)
            page.open(url, f"agent?scope={scope}&moment={moment}")
            for name, text in zip(("q", "error"), texts, strict=False):
                enter(page, f"[name={name}]", text)
            page.until(lambda: page.find(".injected").get_property("textContent") == (added or "Nothing."))  # noqa: B023
            assert page.find(".briefing").get_property("textContent") == briefing
            spoken += "[" in added
    assert spoken >= 3


def test_a_project_with_no_facts_yet_gets_the_users_and_stays_in_the_list(page, listen, store, tmp_path, monkeypatch):
    run("remember", "Prefers tabs")
    project(tmp_path / "shop", store, monkeypatch)
    page.open(listen("ui", "--no-open").url)
    page.click("main a", "See what an agent gets")
    page.find(".briefing", "Prefers tabs")
    page.find("#scopes").send_keys("main")
    page.find("header", "outside any project")
    assert [one.text for one in page.all("#scopes option")] == ["main", "shop"]


def test_another_projects_scope_is_judged_by_its_own_code_and_its_own_file(page, url, store, tmp_path, monkeypatch):
    project(shop := tmp_path / "shop", store, monkeypatch)
    run("remember", "The entry point is src/main.py")
    git(shop, "rm", "src/main.py")
    git(shop, "commit", "-m", "Drop it")
    write_files(shop, {".gitmem.toml": f'scope = "shop"\nremote = "{(tmp_path / "hub.git").as_posix()}"\n'})
    briefing = hook_text("start", shop)
    assert ("gitmem join" in briefing, "entry point" in briefing) == (True, False)

    page.open(url, "agent?scope=shop&q=the+entry+point")
    assert page.find(".briefing").text == briefing
    page.find(".withheld", "src/main.py")
    page.click(".withheld button", "It is still true")
    page.find(".briefing", "entry point")


def test_a_fact_says_why_it_is_not_given_and_offers_what_would_change_that(page, url, scope):
    facts.save(scope, OPTIONS, "The office is closed", "confirmed", entity="Office", until="2020-01-01")
    facts.save(scope, OPTIONS, "The office has a sauna", "tentative", entity="Office")
    page.open(url, "agent?q=Does+the+office+have+a+sauna")
    assert "Not given at this moment" in page.find(".fact.tentative", "Not given until it is confirmed").text
    page.click(".fact.tentative button", "Confirm")
    page.find(".fact.confirmed", "Already had, from the briefing")

    page.open(url, "entity?name=Office")
    page.click(".fact button", "Pin")
    page.find("#toast", "Not given, as it held until 2020-01-01")
    page.click(".withheld button", "Remove its end")
    page.find(".fact.working", "Given at the start of a session outside any project")
    assert "The office is closed" in hook_text("start", ".")


def test_when_and_files_are_edited_in_place_and_decide_the_moment(page, listen, store, tmp_path, monkeypatch):
    crowd(scope := project(shop := tmp_path / "shop", store, monkeypatch))
    create(
        scope,
        "Ledger",
        "Amounts are stored in cents, as whole numbers, in each of the tables that have any sum of money",
    )
    page.open(url := listen("ui", "--no-open").url, "entity?name=Ledger")
    page.find(".reach", "The briefing has no room for it")
    page.click(".fact button", "When")
    page.fill("[name=files]", "src/ledger/**" + Keys.ENTER + "money.py")
    page.fill("[name=when]", "make reconcile" + Keys.ENTER)
    page.find(".reach", '"money.py", "src/ledger/**" is opened, and when a prompt, a command or an error is about')

    (fact,) = graph.get(scope, "Ledger").facts
    assert (fact.when, fact.files) == ("make reconcile", ("src/ledger/**", "money.py"))
    assert "in cents" in real_hooks(shop, "read", "src/ledger/sums.py")[1]
    page.open(url, "agent?moment=command&q=make+reconcile")
    page.find(".fact", "Given at this moment")


def test_sessions_show_each_fact_at_its_moment_and_nothing_of_the_work(page, listen, store, tmp_path, monkeypatch):
    project(tmp_path / "blog", store, monkeypatch)
    run("remember", "Posts are in Markdown")
    hook_text("start", tmp_path / "blog", session_id="elsewhere")
    crowd(scope := project(shop := tmp_path / "shop", store, monkeypatch))
    wrong = facts.save(scope, OPTIONS, "Amounts are floats", "confirmed", entity="Ledger", files=["src/**"]).value.id
    facts.save(scope, OPTIONS, "The zebra port is 8443", "confirmed", entity="Ledger")
    page.open(listen("ui", "--no-open").url, "told")
    page.find("main", "No session has been given a fact yet")

    session = {"session_id": "0123456789"}
    hook_text("start", shop, **session)
    hook_text("prompt", shop, prompt="Which zebra port? Kumquat", **session)
    hook_text("tool", shop, tool_name="Read", tool_input={"file_path": "src/kumquat.py"}, **session)
    run("rename", "Ledger", "Books")
    hook_text("prompt", shop, prompt="Go on", **session)
    run("remember", "Knows Quimby")
    run("purge", "--text", "Quimby", "--yes")
    run("retract", fact_lists.list_facts(scope, entity="Books").entries[0].id)
    assert "stop relying" in hook_text("prompt", shop, prompt="Go on", **session)
    run("hook", "compact", input=json.dumps({"cwd": str(shop)} | session))
    page.find(".moment a", "Books")
    assert "zebra port is 8443" in page.find(".moment", "With a prompt").text
    assert "Amounts are floats" in page.find(".moment", "With a file").text
    page.click(".moment button", "Show more")
    page.find(".moment:first-of-type", "rule149")
    assert [one.text.split("\n")[0] for one in page.all(".opener")] == ["Session 01234567"]
    assert b"umquat" not in (store.repo.own_folder / "sessions.sqlite").read_bytes()

    page.fill("input.query", "floats")
    page.until(lambda: len(page.all(".fact")) == 1)
    page.click(".fact button", "Correct")
    page.fill("textarea", "Amounts are cents" + Keys.ENTER)
    page.find(".fact.gone", "It has been corrected or removed since")
    assert graph.get(scope, "Books").observations[0] == "Amounts are cents"
    assert wrong not in page.find("main").text
