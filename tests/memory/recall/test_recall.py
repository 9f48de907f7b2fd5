import os
import random
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recalling import found, import_facts, remember
from support import OPTIONS, create, delete, git, lose_cache, observe

from gitmem.memory import fact_lists, facts, graph
from gitmem.memory.history.revert import revert_commit
from gitmem.memory.recall.search import recall_entries
from gitmem.store.store import Store

KNOWN = [
    "Alice prefers green tea",
    "We deploy on Tuesdays",
    "The ledger runs on PostgreSQL 16",
    "Bob bought a bicycle in Zürich",
    "The parser is written in C++",
    "IT owns the laptops",
    "小明喜欢喝茶",
    "东京的天气很好",
    "会議は京都で開かれます",
    "ねこがすきです",
    "서울에서 차를 마십니다",
    "علی کتاب‌های قدیمی را می‌خواند",
    "آب سرد است ۴۲",
    "猫の名前はタマです",
    "집은 강남에 있다",
    "Does the user want dark mode? Yes",
    "パスワードは金庫にある",
    "سگش سیاه است",
]


@pytest.mark.parametrize(
    ("query", "number"),
    [
        *(("What tea does she prefer?", 0), ("when are deployments", 1), ("postgres", 2), ("ＬＥＤＧＥＲ", 2)),
        *(("what did he buy", 3), ("zurich", 3), ("C++", 4), ("IT", 5)),
        *(("茶", 6), ("他喝什么茶？", 6), ("东京", 7), ("京都", 8), ("会議はどこですか", 8), ("ねこ", 9)),
        *(("서울", 10), ("차", 10), ("서울은 어디입니까", 10)),
        *(("كتاب علي", 11), ("ق", 11), ("آب", 12), ("42", 12)),
        *(("喜茶", 6), ("猫は", 13), ("집이 어디야?", 14), ("dark mode", 15), ("میخواند", 11), ("اسم سگ چیست؟", 17)),
        *(('"tea" AND NOT (x* NEAR ^y) : -z', 0), ("tea'; DROP TABLE memories; --", 0)),
    ],
)
def test_a_query_finds_its_fact_and_none_of_those_saved_beside_it(scope, query, number):
    import_facts(*({"fact": text} for text in KNOWN))

    assert found(scope, query) == [KNOWN[number]]


def test_nothing_relevant_gives_nothing(scope):
    import_facts(*({"fact": text} for text in KNOWN))

    for query in (
        "quantum chromodynamics",
        "what is it?",
        "team",
        "*",
        '"',
        "量子力学",
        "北京",
        "キーボード",
        "마늘빵",
        "the budget in 2020-03",
    ):
        assert found(scope, query) == []


def test_any_query_is_just_text(scope):
    remember(scope, *KNOWN)

    @settings(max_examples=100)
    @given(st.text().filter(str.strip))
    def check(query):
        assert set(found(scope, query)) <= set(KNOWN)

    check()


def test_the_newer_of_equal_matches_comes_first_whatever_the_limit(scope):
    ports = [f"The API port is {8000 + n}{' after the move to the new cluster' * (n % 2)}" for n in range(25)]
    remember(scope, *ports)

    assert found(scope, "API port", limit=20) == ports[:4:-1]
    assert found(scope, "which port does the API use?", limit=1) == ports[-1:]


def test_observations_and_note_passages_are_found_through_their_entity(scope):
    create(scope, "Alice", "Lives in Lisbon")
    create(scope, "Bob", "Lives in Porto")
    (scope.path / "Runbook.md").write_text("Intro.\n\n## Rollback\n\nRevert the tag.\n\n## Paging\nCall Bob.\n")
    git(scope.path, "add", "-A")
    git(scope.path, "commit", "-m", "Add a note")

    assert found(scope, "where does Alice live?")[0] == "Lives in Lisbon"
    assert found(scope, "runbook")[0] == "Intro."
    assert found(scope, "rollback") == ["## Rollback\nRevert the tag."]


def test_a_date_in_the_query_favours_what_was_saved_then(scope):
    import_facts(
        {"fact": "Chose Redis for the queue", "updated_at": "2025-03-04T10:00:00Z"},
        {"fact": "Chose Kafka for the queue", "updated_at": "2025-09-01T10:00:00Z"},
    )

    assert found(scope, "the queue in March 2025")[0] == "Chose Redis for the queue"
    assert found(scope, "2025-09-01") == ["Chose Kafka for the queue"]


def test_an_answer_is_found_through_its_question(scope):
    remember(scope, "Which editor do you use?", "Helix, mostly", "The kettle is broken")

    assert set(found(scope, "editor")) == {"Which editor do you use?", "Helix, mostly"}


def test_answers_and_times_are_the_same_from_a_rebuilt_cache(store, scope, tmp_path):
    chance, vocabulary = random.Random(3), ["tea", "port", "deploy", "cat", "Lisbon"]
    create(scope, "Alice")
    lagging = tmp_path / "lagging"
    for step in range(80):
        text = " ".join(chance.sample(vocabulary, 2))
        listed = fact_lists.list_facts(scope).entries
        action = chance.randrange(6) if listed else 0
        if action < 2:
            remember(scope, text, tier=chance.choice(["tentative", "confirmed"]), entity=chance.choice([None, "Bob"]))
        elif action == 2:
            observe(scope, "Alice", text)
        elif action == 3:
            facts.update(scope, OPTIONS, chance.choice(listed).id, "working", f"{text} {step}", chance.random() < 0.3)
        elif action == 4:
            delete(scope, "Bob")
        else:
            revert_commit(scope, OPTIONS, "HEAD")
        if step % 10 == 0:  # a commit with an earlier clock than its parent's
            dated = os.environ | {"GIT_AUTHOR_DATE": f"{2000 + step // 10}-01-01T00:00:00Z"}
            git(scope.path, "commit", "--amend", "--no-edit", "--reset-author", env=dated)
        if step == 71:
            store.close()
            shutil.copytree(store.root / ".git/gitmem/cache", lagging)

    def answers(one):
        recalled = [recall_entries(one, word, tier) for word in vocabulary for tier in (None, "tentative")]
        return recalled, fact_lists.list_facts(one), fact_lists.list_facts(one, retracted=True), graph.read_graph(one)

    expected = answers(scope)
    assert len({memory.time for memory in expected[1].entries}) > 1
    store.close()
    for replacement in (None, lagging):
        lose_cache(store)
        if replacement:
            shutil.copytree(replacement, store.root / ".git/gitmem/cache")
        with Store(store.root) as reopened:
            assert answers(reopened.scope()) == expected


def test_what_only_shares_a_name_with_the_query_comes_last(scope):
    remember(scope, *(f"Hobby number {n}" for n in range(10)), entity="Alice")
    remember(scope, "The Volvo is the family car")
    remember(scope, "Joined in spring", entity="Will")

    assert found(scope, "what car does Alice have?")[0] == "The Volvo is the family car"
    assert found(scope, "who is Will?") == ["Joined in spring"]


def test_a_stale_fact_never_outranks_its_equal_successor(scope):
    remember(scope, "Standup is at 9am on Monday", "Standup is at ten")

    assert found(scope, "when is standup?")[0] == "Standup is at ten"
