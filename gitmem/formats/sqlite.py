"""Reading a fact store's SQLite file, with the table `memory(id, fact, scope, tier, source, updated_at, deleted)`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from gitmem.errors import BadInput
from gitmem.formats.contents import FACT_FIELDS, Contents, Fields, Gatherer
from gitmem.formats.source import DAMAGED, Input, decode, not_text, read_bounded

MAGIC = b"SQLite format 3\0"


def read(given: Input) -> Contents:
    """Read copies of the database and of its `-wal` file with the latest rows, since SQLite writes even to read."""
    gatherer = Gatherer()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy").write_bytes(given.data)
        if given.path and (log := Path(f"{given.path}-wal")).exists():
            with open(log, "rb") as file:
                Path(folder, "copy-wal").write_bytes(read_bounded(file, log.name))
        try:
            with closing(sqlite3.connect(Path(folder, "copy"))) as db:
                db.text_factory = bytes
                rows = db.execute("SELECT * FROM memory")
                columns = [column[0].lower() for column in rows.description]
                for number, row in enumerate(rows, 1):
                    values = {key: _text(value, given.encoding) for key, value in zip(columns, row, strict=True)}
                    fields = Fields(values, gatherer, number, "row")
                    try:
                        if any(DAMAGED in (values.get(key) or "") for key in FACT_FIELDS):
                            raise BadInput(not_text(given.encoding))
                        fields.add_as_fact()
                    except BadInput as error:
                        fields.report(error.cause)
        except sqlite3.Error as error:
            raise BadInput(
                f"The SQLite file cannot be read: {error}.",
                "Expected the table memory(id, fact, scope, tier, source, updated_at, deleted).",
            ) from error
    return gatherer.finish()


def _text(value: object, encoding: str | None) -> str | None:
    if isinstance(value, bytes):
        return decode(value, encoding)
    return None if value is None else str(value)
