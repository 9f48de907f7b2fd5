"""Recall in other languages: XQuAD (Artetxe, Ruder and Yogatama, 2019; github.com/google-deepmind/xquad).

A language's file has its `sentences`, and `questions` that each give the number of the `sentence` with the answer.
"""

import random
from datetime import datetime, timedelta
from statistics import mean

from quality import bm25
from quality.subject import table

RETURNED = 5


def report(subject, languages):
    """Print how often the answer's sentence is in the top five, for every fourth question."""
    rows = {"Stemmed BM25": [], "gitmem": []}
    for language, data in languages.items():
        sentences = [" ".join(sentence.removeprefix("\ufeff").split()) for sentence in data["sentences"]]
        shuffled = random.Random(0).sample(sentences, len(sentences))
        subject.fill(language, ((None, s, datetime(2026, 1, 1) + timedelta(seconds=n)) for n, s in enumerate(shuffled)))
        subject.use("", language)
        asked, plain = data["questions"][::4], bm25.searcher(shuffled, language, RETURNED)
        ours = ([memory["fact"] for memory in subject.recall(language, q["question"], limit=RETURNED)] for q in asked)
        for name, replies in (("Stemmed BM25", (plain(one["question"]) for one in asked)), ("gitmem", ours)):
            found = (sentences[one["sentence"]] in texts for one, texts in zip(asked, replies, strict=True))
            rows[name].append(f"{100 * mean(found):.1f}")
    table(["XQuAD, in the top five", *languages], *([name, *scores] for name, scores in rows.items()))
