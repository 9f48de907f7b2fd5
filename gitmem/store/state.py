"""Small JSON files that belong to this machine and are never committed."""

import json

from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file
from gitmem.errors import StoreError
from gitmem.git.repository import Repository
from gitmem.model.text import Json, to_json

PURGES = "purged"  # the file that the first purge makes


class StateFile:
    """Holds one JSON object. The file is read afresh each time, so that a running server follows other processes."""

    def __init__(self, repo: Repository, name: str) -> None:
        self.path = repo.state_folder / f"{name}.json"
        self._name = name
        self._scratch = repo.scratch

    def read(self) -> Json:
        return self.parse(read_file(self.path))

    def parse(self, data: bytes | None) -> Json:
        try:
            return dict(json.loads(data)) if data else {}
        except (ValueError, TypeError, RecursionError) as error:
            raise StoreError(
                f"The {self._name} file {self.path} is damaged: {error}",
                "Mend it, or delete it to return to the defaults.",
            ) from error

    def write(self, content: Json) -> None:
        write_file(self.path, f"{to_json(content, 2)}\n".encode(), self._scratch)
