import asyncio
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from types import MappingProxyType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from support import assert_git_agrees, git

from gitmem.adapters import _fields
from gitmem.adapters.langgraph import GitmemStore
from gitmem.errors import StoreError
from gitmem.model.markdown import links

ALICE = ("users", "alice")
LABELS = ["a", "A", "ab", "a/b", "a%2Fb", "é", "e\u0301", "con", "*", " "]
KEYS = ["k", "K", "", "k.md", "/notes/a.txt", "../../x", "a\nb", "日本語", "[[k]]"]
SEEDS = max(1, int(os.environ.get("EXAMPLES", 200)) // 200)
SECRET = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def items(memory):
    return GitmemStore(memory)


def plain(result):
    if isinstance(result, list):
        return [plain(one) for one in result]
    return (result.namespace, result.key, result.value) if hasattr(result, "value") else result


def random_op(rng, known):
    namespace = tuple(rng.choices(LABELS, k=rng.randint(1, 3)))
    namespace, key = rng.choice(known) if known and rng.random() < 0.6 else (namespace, rng.choice(KEYS))
    parts = {
        "n": lambda: rng.choice([0, 1, 2.5, "3", True]),
        "text": lambda: rng.choice(["tea", "two\n lines\n", "## Observations\n- x", "[[Alice]]", None]),
        "tags": lambda: rng.choice([[], ["x"], [["x"], {"y": 1}]]),
        "inner": lambda: rng.choice([{}, {"level": 1}, {"level": 2, "more": [1]}, 7]),
    }
    kind = rng.choices(["put", "delete", "get", "search", "list"], [4, 1, 3, 4, 2])[0]
    if kind == "put":
        known.append((namespace, key))
        return PutOp(
            namespace, key, {name: make() for name, make in parts.items() if name == "n" or rng.random() < 0.7}
        )
    if kind == "search":
        wanted = {name: parts[name]() for name in rng.sample(list(parts), rng.randint(0, 1))}
        if rng.random() < 0.4:
            wanted["n"] = {
                name: rng.randint(0, 3) for name in rng.sample(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"], 1)
            }
        return SearchOp(namespace[: rng.randint(0, 2)], wanted, 1000, query=rng.choice([None, "tea"]))
    if kind == "list":
        paths = {"prefix": namespace[: rng.randint(0, 2)], "suffix": namespace[-rng.randint(1, 2) :]}
        conditions = tuple(MatchCondition(*one) for one in paths.items() if rng.random() < 0.5)
        return ListNamespacesOp(conditions, rng.choice([None, 1, 2]), rng.choice([2, 100]), rng.choice([0, 0, 1]))
    return GetOp(namespace, key) if kind == "get" else PutOp(namespace, key, None)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_it_agrees_with_langgraphs_own_store(items, store, memory, seed):
    rng, known, present = random.Random(seed), [], []
    for turn in range(60):
        ops = [random_op(rng, known) for _ in range(rng.randint(1, 8))]
        pages = items.batch(op._replace(limit=2, offset=1) for op in ops if isinstance(op, SearchOp))
        results = asyncio.run(items.abatch(ops)) if turn % 2 else items.batch(ops)

        for op, result in zip(ops, results, strict=True):
            # InMemoryStore goes on listing a namespace that is empty or was only read, so each read gets a new one.
            (reference := InMemoryStore()).batch(present)
            (expected,) = reference.batch([op])
            if isinstance(op, SearchOp):  # LangGraph leaves the order to the store
                assert sorted(plain(result), key=repr) == sorted(plain(expected), key=repr), op
                assert pages.pop(0) == result[1:3], op
            else:
                assert plain(result) == plain(expected), op
        (reference := InMemoryStore()).batch([*present, *(op for op in ops if isinstance(op, PutOp))])
        present = [PutOp(*plain(item)) for item in reference.search((), limit=1000)]

    assert len(known) > 30
    store.close()  # or git could meet a compaction half way
    assert_git_agrees(memory.path)


TEXT = st.text() | st.lists(st.sampled_from([*'\n\t\\ n"[]():a\u2028', "[[", "]]", "\ud800"])).map("".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=100 * SEEDS)
@given(st.dictionaries(TEXT, JSON, max_size=3), TEXT)
def test_any_value_reads_back_from_a_note_without_links_and_any_note_reads_as_a_value(value, text):
    note = _fields.render(value)

    assert repr(_fields.parse(note.encode().decode())) == repr(value)
    assert list(links.find(note)) == []
    assert isinstance(_fields.parse(f"{text}: {text}"), dict)


def test_the_example_runs_in_a_compiled_graph(example):
    variables = example("LangGraph")

    assert variables["answer"]["known"] == ["I am allergic to peanuts"]
    state = asyncio.run(variables["graph"].ainvoke({"user": "bob", "message": "peanuts?"}))
    assert state["known"] == []
    assert len(variables["memory"].scope("assistant").log()) == 4


def test_a_batch_is_one_commit_or_none(items, memory):
    items.batch([PutOp(ALICE, key, {"n": 1}) for key in "abc"])
    items.batch([PutOp(ALICE, "a", None), PutOp(ALICE, "b", {"n": 2}), PutOp(ALICE, "d", {})])
    items.batch([PutOp(ALICE, "c", MappingProxyType({"n": 1})), PutOp(ALICE, "absent", None)])
    with pytest.raises(ValueError, match="GitHub token") as refusal:
        items.batch([PutOp(ALICE, "b", None), PutOp(ALICE, "e", {"text": f"Use\n{SECRET}"})])

    assert SECRET not in str(refusal.value)
    assert [len(commit.entities) for commit in memory.log()] == [3, 3, 0]
    assert [(item.key, item.value) for item in items.search(ALICE)] == [("b", {"n": 2}), ("c", {"n": 1}), ("d", {})]


def test_what_cannot_be_stored_or_asked_raises_an_ordinary_error(items, memory):
    pem = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n" * 2
    for kind, op in [
        (ValueError, PutOp(ALICE, "k", {"text": "x" * 2**20})),
        (ValueError, PutOp(ALICE, "k", {"pem": pem})),
        (ValueError, PutOp(ALICE, "k" * 600, {})),
        (ValueError, PutOp(ALICE, "\ud800", {})),
        (ValueError, PutOp(ALICE, SECRET, {})),
        (ValueError, SearchOp(ALICE, {"n": {"$in": [1]}})),
        (ValueError, SearchOp(ALICE, offset=-1)),
        (ValueError, ListNamespacesOp((MatchCondition("infix", ()),))),
        (ValueError, "get"),
        (InvalidNamespaceError, PutOp(("a.b",), "k", {})),
        (TypeError, PutOp(ALICE, "k", {"when": datetime.now()})),
        (TypeError, PutOp(ALICE, "k", ["no mapping"])),
        (NotImplementedError, PutOp(ALICE, "k", {}, ttl=5)),
    ]:
        with pytest.raises(kind):
            items.batch([op])

    assert items.batch([GetOp(ALICE, "\ud800" * 600), SearchOp(("\ud800",), query="\ud800 " * 5000)]) == [None, []]
    assert not memory.path.exists()


def test_a_query_ranks_within_its_namespace_and_pages_go_on_to_the_rest(items, memory):
    crowd = [PutOp(("users", "alice2"), str(n), {"text": "green tea"}) for n in range(210)]
    values = {"a": {"text": "Cycles"}, "b": {"text": "Drinks tea"}, "c": {"drink": "Only\ntea", "colour": "green"}}
    items.batch([*(PutOp(ALICE, key, value) for key, value in values.items()), *crowd])

    found = items.search(ALICE, query="green teas")
    assert [item.key for item in found] == ["c", "b", "a"]
    assert found[0].score > found[1].score > 0
    assert found[2].score is None
    assert [items.search(ALICE, query="green teas", limit=1, offset=n)[0] for n in range(3)] == found
    assert items.search(ALICE, query="green teas", filter={"colour": None}, offset=1) == found[2:]
    assert len({item.key for n in (0, 150) for item in items.search(("users", "alice2"), limit=150, offset=n)}) == 210
    assert len(list((memory.path / "langgraph/users.alice2").iterdir())) == 200  # a commit rewrites a whole folder


def test_with_a_model_a_query_ranks_by_meaning(items, shell):
    model = Path(__file__).parents[2] / ".venv/model"
    if not (model / "onnx/model_quantized.onnx").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the model that `make test` downloads")
    texts = {"a": "The build takes nine minutes", "b": "Owns a golden retriever"}
    items.batch([PutOp(where, key, {"text": text}) for where in (ALICE, ("bob",)) for key, text in texts.items()])
    shell("config", "set", "recall.model", model)

    found = items.search(ALICE, query="dog")
    assert [item.key for item in found] == ["b", "a"]
    assert found[0].score > found[1].score


def test_an_order_compares_dates_and_passes_over_items_without_the_field(items):
    items.batch(
        [PutOp(ALICE, "a", {"day": "2026-01-05"}), PutOp(ALICE, "b", {"day": "2026-03-01"}), PutOp(ALICE, "c", {})]
    )

    assert [item.key for item in items.search(ALICE, filter={"day": {"$gt": "2026-02-01"}})] == ["b"]


def test_times_come_from_history(items, memory):
    items.put(ALICE, "k", {"n": 1})
    (file := memory.path / "langgraph/users.alice/k.md").write_text(file.read_text().replace("n: 1", "n: 2"))
    first = items.get(ALICE, "k")
    file.write_text(file.read_text().replace("n: 2", "n: 3"))
    later = first.updated_at + timedelta(days=1)
    git(memory.path, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-am", "Later", env=dated(later))

    item = items.get(ALICE, "k")
    assert abs(datetime.now(UTC) - first.created_at) < timedelta(minutes=5)
    assert (item.value, item.created_at, item.updated_at) == ({"n": 3}, first.created_at, later)


def dated(moment):
    return os.environ | dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], moment.isoformat())


def test_a_person_can_read_find_edit_undo_and_rename_an_item(items, memory, shell):
    items.put(ALICE, "food", {"likes": "Pizza\nand olives", "spicy": False})
    file = memory.path / "langgraph/users.alice/food.md"
    assert "spicy: false" in shell("show", "langgraph/users.alice/food")
    assert "Pizza" in shell("recall", "olives")

    edited = 'Some prose.\nspicy: a little\nsizes: [\n  1,\n  2\n]\nbroken: {"a": \n\n## Observations\n- Asked in May'
    file.write_text(file.read_text().replace("spicy: false", edited))
    value = {"likes": "Pizza\nand olives", "spicy": "a little", "sizes": [1, 2], "broken": '{"a":'}
    assert items.get(ALICE, "food").value == value

    items.put(ALICE, "food", {"likes": "Soup"})
    assert memory.get("langgraph/users.alice/food").observations == ["Asked in May"]
    shell("undo")
    assert items.get(ALICE, "food").value == value

    memory.rename("langgraph/users.alice/food", "langgraph/users.bob/meals")
    assert plain(items.search(())) == [(("users", "bob"), "meals", value)]
    for old, new in pairwise(["langgraph/users.bob/meals", "langgraph/no key", "langgraph/a..b/k", "Meals"]):
        memory.rename(old, new)
        assert (items.search((), query="pizza"), items.list_namespaces()) == ([], [])


def test_a_put_keeps_what_a_person_wrote_besides_the_fields(items, memory):
    name = "langgraph/users.alice/food"
    items.put(ALICE, "food", {})
    memory.set_note(name, '# Food\nlikes: "Pizza"\n  See C:\\n and ask.\nsizes: [\n  1\n]\nlikes: "Rice"\n\nThe end.')

    items.put(ALICE, "food", {"likes": "Soup"})
    assert memory.get(name).note == '# Food\n\nlikes: "Soup"\n\n  See C:\\n and ask.\n\nThe end.'
    assert items.get(ALICE, "food").value == {"likes": "Soup"}

    commits = len(memory.log())
    items.put(ALICE, "food", {"likes": "Soup"})
    assert len(memory.log()) == commits


def test_other_entities_are_neither_shown_nor_changed_and_change_no_value(items, memory):
    memory.set_note("langgraph/users.alice/mine", "text: tea")
    memory.create("Bob", "person", ["Likes tea"])
    items.put(ALICE, "k", value := {"text": "Ask [[Bob]] or [him](../../person/Bob.md)"})
    memory.rename("Bob", "Robert")

    items.delete(ALICE, "mine")
    with pytest.raises(ValueError, match="belongs to"):
        items.put(ALICE, "mine", {})
    assert items.get(ALICE, "mine") is None
    assert plain(items.search((), query="tea")) == [(ALICE, "k", value)]
    assert memory.get("langgraph/users.alice/mine").note == "text: tea"


def test_items_that_two_machines_changed_read_as_the_same_values_on_both(machines):
    *scopes, sync = machines
    one, two = map(GitmemStore, scopes)
    base = {"city": "Lisbon", "drink": "tea", "pets": ["cat"], "old": 1}
    one.batch([PutOp(ALICE, "both", base), PutOp(ALICE, "deleted", base)])
    sync()

    ours, theirs = {"city": "Porto", "drink": "mate", "pets": ["cat"]}, base | {"city": "Faro", "pets": [], "new": 2}
    one.batch([PutOp(ALICE, "both", ours), PutOp(ALICE, "deleted", None), PutOp(ALICE, "new", {"n": 1, "a": 1})])
    two.batch([PutOp(ALICE, "both", theirs), PutOp(ALICE, "deleted", theirs), PutOp(ALICE, "new", {"n": 2, "b": 2})])
    sync()

    assert one.search(ALICE) == two.search(ALICE)
    assert {item.key: item.value for item in one.search(ALICE)} == {
        "both": {"city": "Faro", "drink": "mate", "pets": [], "new": 2},
        "deleted": theirs,
        "new": {"n": 1, "a": 1, "b": 2},
    }


def test_a_merge_does_not_take_two_users_equal_items_for_one(machines):
    *scopes, sync = machines
    one, two = map(GitmemStore, scopes)
    one.put(ALICE, "k", {"plan": "free"})
    sync()

    one.batch([PutOp(ALICE, "k", None), PutOp(("users", "bob"), "k", {"plan": "free"})])
    two.put(ALICE, "k", {"plan": "free", "private": True})
    sync()

    assert [item.value for item in one.search(())] == [{"plan": "free", "private": True}, {"plan": "free"}]


def test_batches_join_a_transaction(items, memory):
    with memory.transaction(reason="Both"):
        items.put(ALICE, "a", {"n": 1})
        items.put(ALICE, "b", items.get(ALICE, "a").value)

    assert [commit.reason for commit in memory.log()] == ["Both", ""]
    assert [item.value for item in items.search(ALICE)] == [{"n": 1}] * 2


@pytest.mark.parametrize("call", ["async", "graph"])
def test_a_call_from_another_thread_within_a_transaction_fails_and_takes_it_back(items, memory, shell, call):
    builder = StateGraph(dict)
    for key in "ab":  # LangGraph runs nodes that stand side by side in threads
        builder.add_node(key, lambda _, key=key: items.put(ALICE, key, {})).add_edge(START, key)
    calls = {"async": lambda: asyncio.run(items.aput(ALICE, "a", {})), "graph": lambda: builder.compile().invoke({})}
    shell("config", "set", "lock.timeout", "1")

    def both():
        with memory.transaction():
            items.put(ALICE, "first", {})
            calls[call]()

    with pytest.raises(StoreError, match="A transaction in another thread has kept the store locked for 1 seconds"):
        both()
    assert items.search(ALICE) == []


def test_a_thread_outwaits_a_short_transaction_and_any_other_work(items, memory, shell):
    shell("config", "set", "lock.timeout", "1")
    with ThreadPoolExecutor() as threads:
        with memory.transaction():
            first = threads.submit(items.put, ALICE, "a", {})
            time.sleep(0.3)
        first.result()
        second = []
        memory.collection("slow").edit(
            lambda _: (second.append(threads.submit(items.put, ALICE, "b", {})), time.sleep(1.5))
        )
        second[0].result()

    assert [item.key for item in items.search(ALICE)] == ["a", "b"]


def test_a_get_and_a_put_do_not_scan_the_folder(items, memory):
    memory.create("Bob", "person", ["Likes tea"])
    (file := memory.path / "person/Bob.md").write_text(file.read_text().replace("tea", "coffee"))

    items.put(ALICE, "k", {})
    assert items.get(ALICE, "k").value == {}
    assert memory.get("Bob").observations == ["Likes tea"]  # a scan would have committed the edit
