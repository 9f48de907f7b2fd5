"""Recall of dialogue: LoCoMo (Maharana et al., 2024; github.com/snap-research/LoCoMo), with its authors' labels."""

import itertools
import re
from collections import defaultdict
from datetime import datetime, timedelta
from statistics import mean

from quality import bm25
from quality.subject import table

from gitmem.model.search.english import STOP_WORDS

RETURNED = 10
CORPORA = ("turns", "facts")


def turn_ids(labels):
    return set(re.findall(r"D\d+:\d+", str(labels)))


def memories(sample, corpus):
    """Each as (speaker, text, time, the turns it stands for), a second apart from their sitting's date."""
    talk = sample["conversation"]
    for number in itertools.takewhile(lambda n: f"session_{n}" in talk, itertools.count(1)):
        start = datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y")
        if corpus == "turns":
            said = [
                (turn["speaker"], f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}", turn["dia_id"])
                for turn in talk[f"session_{number}"]
            ]
        else:
            noted = sample["observation"][f"session_{number}_observation"]
            said = [(speaker, text, turns) for speaker, facts in noted.items() for text, turns in facts]
        for offset, (speaker, text, turns) in enumerate(said):
            yield speaker, text.strip(), start + timedelta(seconds=offset), turn_ids(turns)


def questions(sample):
    asked = ((qa["question"], turn_ids(qa.get("evidence"))) for qa in sample["qa"] if qa["category"] <= 4)
    return [(question, evidence) for question, evidence in asked if evidence]


def report(subject, samples, models):
    """Print the mean share of a question's evidence turns among the ten memories returned."""
    scores = defaultdict(lambda: defaultdict(list))
    for corpus, (number, sample) in itertools.product(CORPORA, enumerate(samples)):
        scope, turns_of, said = f"{corpus}-{number}", defaultdict(set), list(memories(sample, corpus))
        for _, text, _, turns in said:
            turns_of[text] |= turns
        subject.fill(scope, (memory[:3] for memory in said))
        asked, plain = questions(sample), bm25.searcher(turns_of, "en", RETURNED, STOP_WORDS)
        answers = {"Stemmed BM25": [plain(question) for question, _ in asked]}
        for model in models:
            subject.use(model, scope)
            replies = (subject.recall(scope, question, limit=RETURNED) for question, _ in asked)
            answers["gitmem with the model" if model else "gitmem"] = [[one["fact"] for one in r] for r in replies]
        for name, replies in answers.items():
            for (_, evidence), texts in zip(asked, replies, strict=True):
                found = set().union(*(turns_of[text] for text in texts))
                scores[name][corpus].append(len(found & evidence) / len(evidence))
    rows = ([name, *(f"{100 * mean(score[corpus]):.1f}" for corpus in CORPORA)] for name, score in scores.items())
    table(["LoCoMo, recall@10", "Turns", "Facts"], *rows)
