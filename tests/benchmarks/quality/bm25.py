"""The baseline: FTS5's BM25 over Snowball stems, for any of a query's words."""

import re
import sqlite3

import Stemmer


def searcher(texts, language, limit, left_out=()):
    stemmer = Stemmer.Stemmer(language)

    def stems(text, left_out=()):
        return stemmer.stemWords([word for word in re.findall(r"\w+", text.lower()) if word not in left_out])

    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (stems, text UNINDEXED)")
    db.executemany("INSERT INTO t VALUES (?, ?)", ([" ".join(stems(text)), text] for text in texts))

    def search(question):
        query = " OR ".join(f'"{stem}"' for stem in stems(question, left_out)) or '""'
        return [text for (text,) in db.execute("SELECT text FROM t(?) ORDER BY rank LIMIT ?", [query, limit])]

    return search
