"""Recall quality on LoCoMo, through the real import command and the real server's recall_memory.

    python tests/benchmarks/recall.py locomo10.json [--model Xenova/all-MiniLM-L6-v2]

The data is LoCoMo (Maharana et al., 2024; github.com/snap-research/LoCoMo), with its authors' evidence labels.
The score is the mean share of a question's evidence turns among the ten memories returned.
"""

import argparse
import itertools
import json
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import GITMEM, Server

from gitmem.model.search.english import STOP_WORDS

RETURNED = 10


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


def substring(texts):
    return lambda question: [text for text in texts if question.lower() in text.lower()][:RETURNED]


def bm25(texts):
    """FTS5 with the Porter stemmer, any of the query's words, stop words dropped."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize = porter)")
    db.executemany("INSERT INTO t VALUES (?)", ([text] for text in texts))

    def search(question):
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS)
        return [text for (text,) in db.execute("SELECT * FROM t(?) ORDER BY rank LIMIT ?", [query or '""', RETURNED])]

    return search


def gitmem(server, scope):
    def search(question):
        reply = server.call("recall_memory", query=question, scope=scope, limit=RETURNED)
        while "yet to read" in reply.get("notice", ""):
            reply = server.call("recall_memory", query=question, scope=scope, limit=RETURNED)
        assert "notice" not in reply, reply["notice"]
        return [memory["fact"] for memory in reply["memories"]]

    return search


def measure(samples, corpus, model, folder):
    def run(*arguments, **options):
        subprocess.run([*GITMEM, *arguments, "--dir", folder], check=True, stdout=subprocess.DEVNULL, **options)

    scores, seconds = {}, {}
    server = Server("--dir", folder)
    for number, sample in enumerate(samples):
        scope, turns_of, records = f"{corpus}-{number}", {}, []
        for speaker, text, moment, turns in memories(sample, corpus):
            turns_of.setdefault(text, set()).update(turns)
            fact = {"fact": text, "entity": speaker, "scope": scope, "tier": "confirmed", "updated_at": str(moment)}
            records.append(json.dumps(fact))
        run("import", "-", input="\n".join(records).encode(), stderr=subprocess.DEVNULL)
        methods = {"substring": substring(turns_of), "plain BM25": bm25(turns_of), "gitmem": gitmem(server, scope)}
        for name, search in (methods | ({"gitmem with the model": methods["gitmem"]} if model else {})).items():
            run("config", "set", "recall.model", model if name.endswith("model") else "")
            for question, evidence in questions(sample):
                start = time.perf_counter()
                found = set().union(*(turns_of[text] for text in search(question)))
                seconds.setdefault(name, []).append(time.perf_counter() - start)
                scores.setdefault(name, {}).setdefault(number, []).append(len(found & evidence) / len(evidence))
    server.close()
    for name, by_sample in scores.items():
        every = [score for sample in by_sample.values() for score in sample]
        each = " ".join(f"{100 * statistics.mean(sample):.1f}" for sample in by_sample.values())
        print(
            f"{corpus:6}{name:23} recall@10 {100 * statistics.mean(every):5.1f} over {len(every)} questions"
            f"  median {1000 * statistics.median(seconds[name]):5.1f} ms  by conversation: {each}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    for kind in ("turns", "facts"):
        with tempfile.TemporaryDirectory() as scratch:
            measure(json.loads(options.data.read_text(encoding="utf-8")), kind, options.model, scratch)
