"""What recall and the prompt hook give for an agent's own kind of memory."""

import json
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import product
from statistics import mean, median

from quality.subject import short_ids, table

SCORES = ["Found", "First", "Precision", "Strong", "Silent", "Helps", "Quiet", "Hook precision"]


def dated(facts, is_cued=False):
    """Each as (entity, text, time, when), on its day and a minute apart."""
    start = datetime(2026, 1, 1, 9)
    return [
        (one["entity"], one["text"], start + timedelta(one["day"], minutes=n), one["when"] if is_cued else "")
        for n, one in enumerate(facts)
    ]


def labels(facts):
    """Make a function that gives the label of a memory in a reply."""
    known = {(fact["entity"], fact["text"]): fact["id"] for fact in facts}
    return lambda memory: known.get((memory["entity"], memory["fact"])) or known[None, memory["fact"]]


def of_query(asked, memories, label):
    wanted, acceptable = set(asked["wanted"]), {*asked["wanted"], *asked["fine"]}
    given = list(map(label, memories))
    strong = {label(memory) for memory in memories if memory["match"] == "strong"}
    if not wanted:
        return [("Silent", strong <= acceptable)]
    scores = [("Found", bool(wanted & set(given))), ("First", bool(wanted & set(given[:1])))]
    precision = [("Precision", mean(one in acceptable for one in given))] if given else []
    return [*scores, ("Strong", bool(wanted & strong)), *precision]


def of_prompt(asked, text, ids):
    wanted, acceptable = set(asked["wanted"]), {*asked["wanted"], *asked["fine"]}
    given = {ids[short] for short in short_ids(text)}
    verdict = ("Helps", bool(wanted & given)) if wanted else ("Quiet", given <= acceptable)
    return [verdict, *(("Hook precision", one in acceptable) for one in given)]


def summary(*results):
    scores = defaultdict(list)
    for name, value in (pair for items in results for item in items for pair in item):
        scores[name].append(value)
    return [f"{mean(scores[name] or [0]):.2f}" for name in SCORES]


def row_name(log, is_cued, model):
    return f"{log}, {'with' if is_cued else 'no'} cues" + ", with the model" * bool(model)


def report(subject, worklogs, models):
    rows = []
    for (log, data), is_cued in product(worklogs.items(), (True, False)):
        facts, label, scope = data["facts"], labels(data["facts"]), f"{log}-{is_cued}"
        subject.fill(scope, dated(facts, is_cued))
        replaced, ids = {fact["replaces"] for fact in facts}, {}
        for memory in json.loads(subject.run("list", "--json", "--scope", scope))["memories"]:
            ids[memory["id"][:8]] = label(memory)
            if label(memory) in replaced:
                subject.server.call("update_memory", id=memory["id"], scope=scope, retracted=True)
        for model in models:
            subject.use(model, scope)
            subject.hook_seconds.clear()
            queries = [of_query(one, subject.recall(scope, one["query"]), label) for one in data["queries"]]
            prompts = [
                of_prompt(one, subject.hook("prompt", scope, prompt=one["prompt"]), ids) for one in data["prompts"]
            ]
            name, seconds = row_name(log, is_cued, model), subject.hook_seconds
            rows.append([name, *summary(queries, prompts), f"{median(seconds):.2f}, {max(seconds):.2f}"])
    table(["Model-labelled", *SCORES, "Hook's median and longest, s"], *rows)
