"""Recall of all that is stored: relations, notes and times."""

import json
import os
import subprocess
from datetime import UTC, date, datetime, time, timedelta

import pytest
from recalling import found, import_facts, remember, shown
from support import GITMEM, OPTIONS, create, delete, git, hook_text, relate

from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.memory.recall.search import recall_entries


def write_notes(scope, notes):
    create(scope, "Anyone")
    for name, text in notes.items():
        (scope.path / f"{name}.md").write_text(text)
    git(scope.path, "add", "-A")
    git(scope.path, "commit", "-m", "Add notes")


@pytest.mark.parametrize("kind", ["answers_to", "answersTo", "ANSWERS_TO", "answers to"])
def test_a_relation_is_recalled_as_a_statement(scope, kind):
    create(scope, "Priya", "Likes chess")
    create(scope, "Tomas")
    relate(scope, "Priya", "Tomas", kind)

    assert found(scope, "who does Priya answer to") == found(scope, "Tomas") == ["Priya answers to Tomas"]


def test_a_relation_follows_renames_and_deletions(scope):
    create(scope, "Priya")
    create(scope, "Tomas")
    relate(scope, "Priya", "Tomas")

    rename_entity(scope, OPTIONS, "Tomas", "Tobias")
    assert found(scope, "who does Priya know") == ["Priya knows Tobias"]
    delete(scope, "Tobias")
    assert found(scope, "who does Priya know") == []


def test_a_note_is_found_by_its_front_matter(scope):
    front = "title: Travel policy\ndescription: Who refunds tickets\ntags: [expenses]\naliases:\n  - Roadbook"
    write_notes(scope, {"a41": f"---\n{front}\n---\nBook a week ahead.\n", "a42": "---\ntitle: Seating plan\n---\n"})

    for query in ("travel policy", "ticket refund", "expenses", "Roadbook"):
        assert found(scope, query) == ["Book a week ahead."]
    assert found(scope, "seating") == ["Seating plan"]


def test_a_list_item_comes_with_its_heading_and_its_lead(scope):
    note = "## Open bugs\n\n- Exports lose accents\n- Login loops\n\n## Roadmap\n\nAfter the audit:\n1. Add search\n"
    write_notes(scope, {"Team": note})

    assert found(scope, "open bugs") == ["## Open bugs\n- Exports lose accents", "## Open bugs\n- Login loops"]
    assert found(scope, "login") == ["## Open bugs\n- Login loops"]
    assert found(scope, "roadmap") == ["## Roadmap\nAfter the audit:\n1. Add search"]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_passage_comes_with_every_heading_above_it(scope, gap):
    lines = ["# Hosts", "## Staging", "### Database", "alpha", "## Production", "### Database", "beta", "## Archive"]
    write_notes(scope, {"Envs": gap.join(lines)})

    assert found(scope, "production database") == ["# Hosts\n## Production\n### Database\nbeta"]
    assert found(scope, "staging") == ["# Hosts\n## Staging\n### Database\nalpha"]
    assert found(scope, "archive") == ["# Hosts\n## Archive"]
    assert len(found(scope, "hosts", limit=10)) == 3


def test_the_hook_gives_a_passage_to_its_end(scope, tmp_path):
    write_notes(scope, {"Long": "Some filler goes here. " * 22 + "Rotate the platypus certificate with make certs."})

    assert "make certs" in hook_text("prompt", tmp_path, prompt="how do I rotate the platypus certificate?")


def test_every_way_of_asking_leads_to_a_notes_text(scope, serve):
    set_note(scope, OPTIONS, "Howto", "# Tasks\n- Rebuild the fixtures with `just seed`\n- Lint with `just lint`")
    server = serve()

    assert shown(scope, "how can I rebuild the fixtures?") == ["# Tasks\n- Rebuild the fixtures with `just seed`"]
    assert '"Howto"' in server.call("search_nodes", query="fixtures")["notice"]
    assert '"Howto"' in server.call("open_nodes", names=["Howto"])["notice"]
    assert "notice" not in server.call("search_nodes", query="zebra")
    assert "notice" not in serve("--tools", "graph").call("open_nodes", names=["Howto"])


def test_a_daily_note_is_about_its_own_day(scope):
    yesterday = date.today() - timedelta(1)
    days = {"2024-07-08": "Bought 9 desks in 2024.", "2024-07-09": "Met the auditor.", str(yesterday): "Painted."}
    write_notes(scope, days)

    assert found(scope, "9 July 2024") == found(scope, "2024-07-09") == ["Met the auditor."]
    assert found(scope, "what happened yesterday?") == ["Painted."]
    assert not recall_entries(scope, "what happened yesterday?").is_weak
    assert found(scope, "today") == []


def test_relative_days_find_what_was_saved_then(scope):
    def saved(text, days_ago):
        return {"fact": text, "updated_at": datetime.combine(date.today() - timedelta(days_ago), time(12)).astimezone()}

    records = [saved("Chose Redis", 1), saved("Chose Kafka", date.today().weekday() + 5), saved("Chose NATS", 40)]
    import_facts(*(record | {"updated_at": record["updated_at"].isoformat()} for record in records))
    remember(scope, "Chose Celery")

    assert found(scope, "today") == ["Chose Celery"]
    assert found(scope, "what did we choose yesterday?")[0] == "Chose Redis"
    assert "Chose Kafka" in found(scope, "last week")
    assert "Chose NATS" not in found(scope, "last week")


@pytest.mark.skipif(os.name == "nt", reason="Windows does not read a zone's name from TZ")
@pytest.mark.parametrize(("zone", "day"), [("Pacific/Auckland", "2025-06-02"), ("America/Denver", "2025-06-01")])
def test_a_day_is_the_users_own_everywhere(scope, zone, day):
    import_facts({"fact": "Rotated the signing keys", "updated_at": datetime(2025, 6, 1, 20, tzinfo=UTC).isoformat()})

    def output(*arguments, given=""):
        options = {"input": given, "env": os.environ | {"TZ": zone}, "capture_output": True, "text": True}
        return subprocess.run([*GITMEM, *arguments], check=True, **options).stdout

    assert day in output("hook", "prompt", given=json.dumps({"prompt": "who rotated the signing keys?"}))
    assert day in output("list")
    assert json.loads(output("recall", day, "--json"))["memories"][0]["match"] == "strong"
