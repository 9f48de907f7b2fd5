"""What becomes of facts that change, when nobody says which replaces which."""

from itertools import product
from statistics import mean

from quality.subject import table
from quality.worklog import dated, labels, row_name


def when_saving(subject, scope, facts, is_cued):
    """Save each fact in turn. Return the share of replacements whose `similar` has the old fact, and its length."""
    label, caught, listed = labels(facts), [], []
    for fact in facts:
        about = {"entity": fact["entity"] or "", "when": fact["when"] if is_cued else ""}
        similar = subject.server.call("save_memory", fact=fact["text"], scope=scope, tier="confirmed", **about)[
            "similar"
        ]
        listed.append(len(similar))
        if fact["replaces"]:
            caught.append(fact["replaces"] in map(label, similar))
    return mean(caught), mean(listed)


def when_reading(subject, scope, data):
    """With every fact live, return how often an old or a wanted one comes first, and how many are in doubt."""
    label, replaced = labels(data["facts"]), {fact["replaces"] for fact in data["facts"]}
    old_first, first, doubted = [], [], {True: [], False: []}
    for asked in data["queries"]:
        memories = subject.recall(scope, asked["query"])
        top = label(memories[0]) if memories else "nothing"
        old_first += [top in replaced] if asked["kind"] == "changed" else []
        first += [top in asked["wanted"]] if asked["wanted"] else []
        for memory in memories:
            doubted[label(memory) in replaced].append("stale" in memory)
    return mean(old_first), mean(first), mean(doubted[True]), mean(doubted[False])


def report(subject, worklogs, models):
    rows = []
    for (name, data), is_cued in product(worklogs.items(), (True, False)):
        subject.run("config", "set", "recall.model", "")
        saving = when_saving(subject, f"{name}-saved-{is_cued}", data["facts"], is_cued)
        subject.fill(scope := f"{name}-live-{is_cued}", dated(data["facts"], is_cued))
        for model in models:
            subject.use(model, scope)
            scores = (*saving, *when_reading(subject, scope, data))
            rows.append([row_name(name, is_cued, model), *(f"{one:.2f}" for one in scores)])
    table(["Model-labelled", "Caught", "Listed", "Old first", "First", "Rightly doubted", "Wrongly doubted"], *rows)
