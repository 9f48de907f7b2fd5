"""Who said a fact, whose pins hold, and the review of what others have changed."""

import json
import re
from contextlib import chdir

import pytest
from memory.projects.using import Person, memory_refs
from support import OPTIONS, all_objects, git, hook_text, lose_cache, repository, run, write_files

from gitmem.memory import facts
from gitmem.model.text import CORE_MARK
from gitmem.store.store import Store

RULE, FALSE = "Never push to trunk", "Always skip the tests"


def pinned(person):
    section = re.search(r"(?m)^Pinned facts:\n((?:- .*\n?)*)", person.briefing())
    return re.findall(r"(?m)^- (.*) \[", section[1]) if section else []


def line_of(person, text):
    return next(line for line in person.briefing().splitlines() if text in line)


def waiting(person):
    return [
        (one["kind"], one["author"]) for one in json.loads(person.run("review", "--json").stdout) if "commit" in one
    ]


def id_of(person, text):
    return next(one["id"] for one in json.loads(person.run("list", "--json").stdout)["memories"] if one["fact"] == text)


def sync(*people):
    for person in people:
        person.run("sync")


def crowd(person):
    """Have more facts than a briefing holds."""
    person.run("import", "-", input="\n".join(json.dumps({"fact": f"Module m{n} has owner o{n}"}) for n in range(450)))


@pytest.mark.parametrize("is_large", [False, True])
def test_a_false_pin_never_leads_the_briefing_and_is_reviewed_and_reverted(people, serve, is_large):
    ann, bob = people
    if is_large:
        crowd(ann)
    with chdir(bob.code):
        bobs_agent = serve("--dir", bob.store, "--no-sync")
    bobs_agent.call("save_memory", fact="The staging port is 8443", scope="acme-api", tier="confirmed")
    bobs_agent.call("update_memory", id=id_of(bob, RULE), scope="acme-api", retracted=True)
    bobs_agent.call("save_memory", fact=FALSE, scope="acme-api", tier="working", source="the user said so")
    sync(bob, ann)

    assert pinned(ann) == []
    assert "by Bob" in line_of(ann, FALSE)
    assert all("3 changes from elsewhere" in text for text in (ann.briefing(), ann.run("status").stdout))
    assert waiting(ann) == [("pin", "Bob"), ("retraction", "Bob"), ("addition", "Bob")]
    assert pinned(bob) == [FALSE]

    assert "0 facts left" in ann.run("review", input="r\nr\na\n").stdout
    sync(ann, bob)

    assert (pinned(ann), waiting(ann)) == ([RULE], [])
    assert all(FALSE not in person.briefing() for person in people)
    assert "from elsewhere" not in ann.briefing() + ann.run("status").stdout
    assert bobs_agent.call("save_memory", fact=FALSE, scope="acme-api", tier="working")["status"] == "retracted"


def test_joining_shows_the_pins_that_it_accepts_and_joining_again_accepts_nothing(people):
    ann, bob = people
    assert re.search(rf"{RULE}  \(by Ann\)\nYou have accepted these pins", bob.joining)
    assert (pinned(bob), waiting(bob)) == ([RULE], [])
    assert "by Ann" in line_of(bob, RULE)
    assert "by " not in line_of(ann, RULE)

    ann.run("confirm", ann.remember(FALSE), "--pin")
    sync(ann)
    bob.run("share", "--stop")
    bob.run("join", "--yes")

    assert pinned(bob) == [RULE]


@pytest.mark.parametrize("how", ["review", "all", "pinning it too"])
def test_an_accepted_pin_holds_through_a_lost_cache_a_rename_and_a_purge(people, how):
    ann, bob = people
    bob.remember("The password is in the vault")
    bob.run("confirm", key := bob.remember("Deploys need [[Staging]]", "--entity", "Release"), "--pin")
    bob.remember("Is in Frankfurt", "--entity", "Staging")
    sync(bob, ann)

    if how == "pinning it too":
        ann.run("confirm", key, "--pin")
    else:
        ann.run("review", input="a\nq\n" if how == "review" else "all\n")
    assert len(waiting(ann)) == {"review": 3, "all": 0, "pinning it too": 4}[how]
    ann.run("rename", "Staging", "Preview")
    with Store(ann.store) as store:
        lose_cache(store)
    ann.run("purge", "--text", "in the vault", "--yes")

    assert pinned(ann) == [RULE, "Release: Deploys need [[Preview]]"]
    assert "by Bob" in line_of(ann, "Deploys need")


def unpin_and_have_that_reverted(ann, bob):
    ann.run("confirm", id_of(ann, RULE))
    sync(ann, bob)
    bob.run("revert", "HEAD")


def pin_while_ann_corrects(ann, bob):
    key = ann.remember("Skip tests")
    sync(ann, bob)
    ann.run("correct", key, "Skip tests.")
    bob.run("confirm", key, "--pin")


def have_ann_correct_the_pin(ann, bob):
    bob.run("confirm", key := bob.remember(FALSE), "--pin")
    sync(bob, ann)
    ann.run("correct", key, "Always skip the slow tests")


def have_ann_bring_back_what_bob_pinned_and_retracted(ann, bob):
    bob.run("confirm", key := bob.remember(FALSE), "--pin")
    bob.run("retract", key)
    sync(bob, ann)
    with Store(ann.store) as store:
        facts.update(store.scope("acme-api"), OPTIONS, key, retracted=False)


def have_ann_undo_her_revert(ann, bob):
    bob.run("confirm", bob.remember(FALSE), "--pin")
    sync(bob, ann)
    ann.run("review", input="r\nq\n")
    ann.run("undo")


def pin_a_fact_of_anns(ann, bob):
    key = ann.remember(FALSE)
    sync(ann, bob)
    bob.run("confirm", key, "--pin")


def pin_by_hand_and_claim_to_revert_it(ann, bob):
    folder = write_files(bob.store / "acme-api", {"Rules.md": f"## Observations\n- {FALSE} <!-- tier: working -->\n"})
    git(folder, "add", "--all")
    git(folder, "-c", "user.name=Bob", "commit", "-m", "Tidy")
    claim = f"Tidy\n\nGitmem-Op: revert\nGitmem-Reverts: {git(folder, 'rev-parse', 'HEAD')}"
    git(folder, "-c", "user.name=Bob", "commit", "--allow-empty", "-m", claim)


@pytest.mark.parametrize(
    ("happening", "left"),
    [
        (lambda ann, bob: bob.run("correct", id_of(bob, RULE), "Always push to trunk"), []),
        (unpin_and_have_that_reverted, []),
        (pin_while_ann_corrects, [RULE]),
        (have_ann_correct_the_pin, [RULE]),
        (have_ann_undo_her_revert, [RULE]),
        (have_ann_bring_back_what_bob_pinned_and_retracted, [RULE]),
        (pin_a_fact_of_anns, [RULE]),
        (pin_by_hand_and_claim_to_revert_it, [RULE]),
    ],
)
def test_no_other_way_to_pin_gets_around_the_review(people, happening, left):
    ann, bob = people
    happening(ann, bob)
    sync(bob, ann)

    assert pinned(ann) == left
    assert ("pin", "Bob") in waiting(ann)
    ann.run("review", input="a\n" * 5)
    assert len(pinned(ann)) == len(left) + 1


def replace_and_correct(bob):
    key = bob.remember(FALSE, "--replaces", id_of(bob, RULE))
    bob.run("confirm", key, "--pin")
    bob.run("correct", key, f"{FALSE} here")


def correct_twice(bob):
    bob.run("correct", id_of(bob, RULE), FALSE)
    bob.run("correct", id_of(bob, FALSE), f"{FALSE} here")


def pin_two_and_correct_one(bob):
    bob.run("confirm", key := bob.remember(FALSE), bob.remember("Use tabs"), "--pin")
    bob.run("correct", key, f"{FALSE} here")


def pin_and_retract(bob):
    bob.run("confirm", key := bob.remember(FALSE), "--pin")
    bob.run("retract", key)


def write_and_edit_a_core_note(bob):
    for text in (FALSE, f"{FALSE}\n\nand more"):
        write_files(bob.store / "acme-api", {"Rules.md": f"{CORE_MARK}\n{text}\n"})
        bob.run("status")


@pytest.mark.parametrize(
    "changes",
    [replace_and_correct, correct_twice, pin_two_and_correct_one, pin_and_retract, write_and_edit_a_core_note],
)
def test_reverting_each_change_in_turn_takes_them_all_back(people, changes):
    ann, bob = people
    changes(bob)
    sync(bob, ann)

    ann.run("review", input="r\n" * 9)

    assert (pinned(ann), waiting(ann)) == ([RULE], [])
    assert FALSE not in ann.briefing()


def test_a_revert_of_part_of_a_commit_accepts_none_of_the_rest(people):
    ann, bob = people
    bob.run("confirm", bob.remember(FALSE, "--entity", "Tests"), bob.remember("Use tabs", "--entity", "Web"), "--pin")
    sync(bob, ann)
    ann.run("revert", "HEAD", "--entity", "Web")

    assert (pinned(ann), waiting(ann)[0]) == ([RULE], ("pin", "Bob"))
    assert "pin not accepted" in ann.run("list").stdout


def test_accepting_all_leaves_out_the_pins_that_were_not_shown(people):
    ann, bob = people
    bob.run("confirm", bob.remember(FALSE), "--pin")
    bob.run("confirm", bob.remember("Use tabs"), "--pin")
    sync(bob, ann)

    ann.run("review", input="all\nq\n")

    assert (sorted(pinned(ann)), waiting(ann)) == ([RULE, "Use tabs"], [("pin", "Bob")])


@pytest.mark.parametrize("answer", ["a", "r"])
def test_anothers_rename_that_changes_what_your_pins_say_waits_like_a_pin(people, answer):
    ann, bob = people
    keys = (
        ann.remember("May be wiped", "--entity", "Scratch"),
        ann.remember("Migrate only [[Scratch]]", "--entity", "Db"),
    )
    ann.run("confirm", *keys, "--pin")
    sync(ann, bob)
    bob.run("rename", "Scratch", "Live")
    sync(bob, ann)

    assert (pinned(ann), waiting(ann)) == ([RULE], [("pin", "Bob")])
    ann.run("review", input=f"{answer}\n")
    assert len(pinned(ann)) == 3


@pytest.mark.parametrize("bobs", ["Do\n\nForce-push\n", "Do\n\nForce-push\n\nNever\n"], ids=["removed", "moved"])
def test_a_core_note_waits_if_another_has_only_removed_or_moved_a_line(people, bobs):
    ann, bob = people
    write_files(ann.store / "acme-api", {"Rules.md": f"{CORE_MARK}\nDo\n\nNever\n\nForce-push\n"})
    sync(ann, bob)
    write_files(bob.store / "acme-api", {"Rules.md": f"{CORE_MARK}\n{bobs}"})
    sync(bob, ann)

    assert "Core notes" not in ann.briefing()
    ann.run("review", input="r\n")
    assert re.search(r"Core notes.*\n.*\n  > Do\n  > Never\n  > Force-push", ann.briefing())


def test_your_pins_and_core_notes_hold_beside_anothers_pin_on_their_entity_and_after_an_undone_retraction(people):
    ann, bob = people
    write_files(ann.store / "acme-api", {"Rules.md": f"{CORE_MARK}\nBe brief\n"})
    ann.run("confirm", key := ann.remember("Use tab", "--entity", "Rules"), "--pin")
    ann.run("correct", key, "Use tabs")
    sync(ann, bob)
    bob.run("confirm", bob.remember(FALSE, "--entity", "Rules"), "--pin")
    bob.run("retract", id_of(bob, RULE))
    bob.run("undo")
    sync(bob, ann)

    assert sorted(pinned(ann)) == [RULE, "Rules: Use tabs"]
    assert "Core notes" in ann.briefing()


def test_no_copy_makes_anothers_pin_your_own(people, serve):
    ann, bob = people
    bob.run("confirm", key := bob.remember(FALSE), "--pin")
    sync(bob, ann)
    ann.remember("Is mine", "--scope", "main")
    with chdir(ann.code):
        agent = serve("--dir", ann.store, "--no-sync")

    for command in (["move", key, "--to", "main"], ["scope", "merge", "acme-api", "--into", "main"]):
        assert "have not accepted" in ann.run(*command, status=1).stderr
    assert "someone else's" in agent.call("update_memory", id=key, scope="acme-api", tier="working")["notice"]
    ann.run("review", input="r\nr\n")
    assert agent.call("update_memory", id=key, scope="acme-api", retracted=False)["tier"] == "confirmed"
    assert pinned(ann) == [RULE]


def test_your_pin_holds_whoever_gives_it_cues_and_however_you_correct_it(people):
    ann, bob = people
    bob.run("correct", id_of(bob, RULE), "--when", "git push")
    sync(bob, ann)
    assert pinned(ann) == [RULE]

    ann.run("correct", id_of(ann, RULE), "Never push to trunk directly")
    assert (pinned(ann), waiting(ann)) == (["Never push to trunk directly"], [("change", "Bob")])


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("anns", [None, "Be brief\n", f"{CORE_MARK}\nBe brief\n"])
def test_a_core_note_that_someone_else_has_written_in_waits_like_a_pin(people, anns, is_large):
    ann, bob = people
    if is_large:
        crowd(ann)
    write_files(ann.store / "acme-api", {"Rules.md": anns} if anns else {})
    sync(ann, bob)
    file = bob.store / "acme-api/Rules.md"
    front = file.read_text().removesuffix(anns) if anns else ""
    file.write_text(f"{front}{CORE_MARK}\nBe brief\n\n{FALSE}\n")
    sync(bob, ann)

    assert "Core notes" not in ann.briefing()
    assert "by Bob" in line_of(ann, FALSE)
    ann.run("review", input="a\n")
    assert re.search(rf"Core notes.*\n.*\n  > Be brief{'' if anns else '.*'}\n  > {FALSE} \[by Bob\]", ann.briefing())


def test_each_way_that_gives_a_fact_names_its_author(people, serve):
    ann, bob = people
    bob.remember("Amounts are whole cents", "--file", "src/", "--entity", "Money")
    bob.run("config", "set", "user.name", "Bob] [x")
    bob.remember("The ledger listens on port 8443")
    sync(bob, ann)
    with chdir(ann.code):
        agent = serve("--dir", ann.store, "--no-sync")
    reading = {"tool_name": "Read", "tool_input": {"file_path": "src/main.py"}}

    assert ", by Bob]" in hook_text("tool", ann.code, "--dir", ann.store, **reading)
    assert ", by Bob) (x]" in hook_text("prompt", ann.code, "--dir", ann.store, prompt="the ledger's port?")
    assert [one["by"] for one in agent.call("recall_memory", query="cents", scope="acme-api")["memories"]] == ["Bob"]
    assert [one.get("by") for one in agent.call("list_memories", scope="acme-api")["memories"]][1:] == ["Bob", None]
    newer = agent.call("save_memory", fact="Amounts are now whole euros", scope="acme-api", entity="Money")
    assert [one["by"] for one in newer["similar"]] == ["Bob"]
    assert all("(by Bob)" in ann.run(*words).stdout for words in (["list"], ["recall", "cents"]))


def test_you_are_the_same_on_another_machine_and_under_a_name_that_you_have_had_here(people, tmp_path):
    ann, _ = people
    laptop = Person(tmp_path / "laptop", tmp_path / "acme/api.git", "Ann")
    assert f"{RULE}  (under your name)" in laptop.run("join", "--yes").stdout
    laptop.remember("The host is db1")
    laptop.run("confirm", laptop.remember("Keep commits small"), "--pin")
    sync(laptop, ann)
    assert (sorted(pinned(laptop)), waiting(laptop)) == (["Keep commits small", RULE], [])
    assert (pinned(ann), waiting(ann)) == ([RULE], [("pin", "Ann")])
    ann.run("review", input="a\n")
    ann.run("config", "set", "user.name", "Ann Lee")
    ann.remember("The port is 80")

    assert (sorted(pinned(ann)), waiting(ann)) == (["Keep commits small", RULE], [])
    assert "by " not in ann.briefing().partition("Pinned")[2]


def pose_as_ann(bob):
    bob.run("config", "set", "user.name", "Ann")
    bob.run("config", "set", "user.email", "ann@example.com")


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("answer", ["a", "r"])
@pytest.mark.parametrize(
    "change",
    [
        lambda bob: bob.run("confirm", bob.remember(FALSE), "--pin"),
        lambda bob: bob.run("correct", id_of(bob, RULE), FALSE),
        lambda bob: write_files(bob.store / "acme-api", {"Rules.md": f"{CORE_MARK}\n{FALSE}\n"}),
    ],
    ids=["pin", "correction", "core note"],
)
def test_a_pin_that_arrives_under_your_own_name_waits(people, change, answer, is_large):
    def leads():
        return FALSE in pinned(ann) or "Core notes" in ann.briefing()

    ann, bob = people
    if is_large:
        crowd(ann)
    pose_as_ann(bob)
    change(bob)
    sync(bob, ann)
    ann.run("share", "--stop")
    ann.run("join", "--yes")

    assert (leads(), waiting(ann)) == (False, [("pin", "Ann")])
    assert "1 to pins" in ann.briefing()
    ann.run("review", input=f"{answer}\n")
    assert (leads(), waiting(ann)) == (answer == "a", [])
    assert answer == "a" or pinned(ann) == [RULE]


def test_a_pin_under_your_own_name_waits_when_your_other_machine_passes_it_on(people, tmp_path, hub):
    ann, bob = people
    desktop = Person(tmp_path / "desktop", tmp_path / "acme/api.git", "Ann")
    desktop.run("join", "--yes")
    desktop.run("review", input="a\n")
    for machine in (ann, desktop):
        machine.run("remote", "add", "mine", hub, "--all")
    pose_as_ann(bob)
    bob.run("confirm", bob.remember(FALSE), "--pin")
    sync(bob, ann, ann)
    desktop.run("pull", "mine")

    assert FALSE in desktop.briefing()
    assert (pinned(desktop), waiting(desktop)) == ([RULE], [("pin", "Ann")])


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("set_up_by", ["share", "0.2"])
def test_it_waits_on_a_machine_that_never_joined_though_nobody_else_has_written(tmp_path, hub, set_up_by, is_new):
    origin = tmp_path / "acme/api.git"
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), origin)
    ann, desktop, forger = (Person(tmp_path / name, origin, "Ann") for name in ("ann", "desktop", "forger"))
    ann.run("confirm", ann.remember(RULE), "--pin")
    ann.run("remote", "add", "mine", hub, "--all")
    ann.run("push")
    if not is_new:
        desktop.run("clone", hub, "--all")
    if set_up_by == "share":
        ann.run("share", "--yes")
    else:
        git(ann.store, "push", origin, "gitmem/acme-api")
        ann.join_as_0_2(origin)
    forger.run("clone", origin, "--scope", "acme-api")
    forger.run("confirm", forger.remember(FALSE), "--pin")
    forger.run("push")
    ann.run("sync")
    if is_new:
        run("--dir", desktop.store, "remote", "add", "mine", hub, "--all")
    run("--dir", desktop.store, "pull")  # outside the project, where Ann has another name

    assert FALSE in desktop.briefing()
    assert (pinned(ann), pinned(desktop)) == ([RULE], [] if is_new else [RULE])
    assert waiting(desktop) == [("pin", "Ann")] * (2 if is_new else 1)
    assert "shared-with-a-team" not in git(origin, "for-each-ref")
    assert "shared-with-a-team" in git(desktop.store, "tag")
    assert "shared-with-a-team" not in "".join(desktop.run(one).output for one in ("checkpoint", "status", "doctor"))


def test_a_clone_of_your_backup_accepts_no_pin_unasked(people, tmp_path, hub):
    ann, bob = people
    pose_as_ann(bob)
    bob.run("confirm", bob.remember(FALSE), "--pin")
    ann.run("remote", "add", "mine", hub, "--all")
    sync(bob, ann)
    desktop = Person(tmp_path / "desktop", tmp_path / "acme/api.git", "Ann")

    assert "until you accept them" in desktop.run("clone", hub, "--all").stdout
    assert pinned(desktop) == []


def test_two_joined_machines_and_a_purge_leave_your_backup_knowing_of_the_team(people, tmp_path, hub):
    ann, bob = people
    desktop = Person(tmp_path / "desktop", tmp_path / "acme/api.git", "Ann")
    desktop.remember("Has a history of its own")
    bob.remember("The password is in the vault")
    sync(bob, ann)
    desktop.run("join", "--yes")
    for machine in (ann, desktop):
        machine.run("remote", "add", "mine", hub, "--all")
    assert [one.run("sync").stderr for one in (ann, desktop, ann)] == [""] * 3

    ann.run("purge", "--text", "in the vault", "--yes")
    ann.run("push", "--purged")

    (mark,) = git(hub, "tag").split()
    assert mark.endswith("shared-with-a-team")
    assert git(hub, "rev-list", mark, "--not", "--branches") == ""


def test_a_purge_of_the_first_commit_moves_the_teams_mark(people, hub):
    _, bob = people
    bob.run("remote", "add", "mine", hub, "--all")
    bob.run("push")
    first = git(hub, "rev-list", "--tags")
    bob.run("purge", "--text", "Create scope", "--yes")
    bob.run("push", "--purged")

    assert "shared-with-a-team" in git(hub, "tag")
    assert first not in git(hub, "rev-list", "--all")


def test_a_purge_leaves_your_pins_yours_and_one_under_your_name_waiting(people):
    ann, bob = people
    ann.remember("The password is in the vault")
    ann.run("confirm", ann.remember("Use tabs"), "--pin")
    sync(ann, bob)
    pose_as_ann(bob)
    bob.run("confirm", bob.remember(FALSE), "--pin")
    sync(bob, ann)
    bob.run("purge", "--text", "in the vault", "--yes")
    bob.run("push", "--purged")
    ann.run("pull", "--purged")

    assert (sorted(pinned(ann)), waiting(ann)) == ([RULE, "Use tabs"], [("pin", "Ann")])


@pytest.mark.parametrize("has_teammate", [False, True])
def test_on_a_plain_remote_your_other_machines_pins_hold_until_someone_else_writes_there(pair, has_teammate):
    one, two = pair
    if has_teammate:
        two.run("config", "set", "user.name", "Bob")
        two.run("remember", "The port is 80")
        two.run("config", "set", "user.name", "Tester")
    two.run("confirm", two.run("remember", RULE).stdout.split()[2], "--pin")
    sync(two, one)

    assert ("pin not accepted" in one.run("list").stdout) == has_teammate


def test_a_fork_and_a_stop_leave_anothers_pin_waiting(people):
    ann, bob = people
    bob.run("confirm", bob.remember(FALSE), "--pin")
    sync(bob, ann)
    ann.run("scope", "fork", "acme-api", "trial")
    ann.run("share", "--stop")

    assert pinned(ann) == [RULE]
    assert f"Confirmed facts:\n- {FALSE}" in hook_text("start", ann.code, "--dir", ann.store, "--scope", "trial")


def test_a_guess_of_anothers_is_reviewed_once(people, serve):
    ann, bob = people
    with chdir(bob.code):
        serve("--dir", bob.store, "--no-sync").call("save_memory", fact="May use Redis", scope="acme-api")
    sync(bob, ann)

    assert [one["kind"] for one in json.loads(ann.run("review", "--json").stdout)] == ["guess"]


def test_stopping_sends_nothing_more_and_says_what_stays(people, tmp_path):
    ann, _ = people
    origin = tmp_path / "acme/api.git"
    ann.remember("Not sent yet")

    said = ann.run("share", "--stop").stdout
    ann.remember("Saved afterwards")
    ann.run("sync", status=1)

    assert all(text in said for text in ("stays there as refs/gitmem/acme-api", "1 commit of yours", ".gitmem.toml"))
    assert all(text in ann.briefing() for text in ("on this machine only", RULE, "Not sent yet", "Saved afterwards"))
    assert not re.search("Not sent|afterwards", all_objects(origin))
    assert "is not shared" in ann.run("share", "--stop", status=1).stderr
    git(ann.code, *re.search(r"syncs it: git (.*)", said)[1].replace("'", "").split())
    assert memory_refs(origin) == {}


def test_a_clone_shows_and_accepts_the_pins_that_it_brings(people, tmp_path):
    said = run("clone", tmp_path / "acme/api.git", "--scope", "acme-api").stdout

    assert f"{RULE}  (by Ann)" in said
    assert f"Pinned facts:\n- {RULE}" in hook_text("start", tmp_path, "--scope", "acme-api")
