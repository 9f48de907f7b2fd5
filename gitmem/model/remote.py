"""A git remote, and the scopes that it carries."""

from typing import NamedTuple

EVERY_SCOPE = "*"


class Remote(NamedTuple):
    name: str
    url: str
    scopes: tuple[str, ...]

    def carries(self, scope: str) -> bool:
        return scope in self.scopes or EVERY_SCOPE in self.scopes

    def tracking_ref(self, scope: str) -> str:
        return f"refs/remotes/{self.name}/gitmem/{scope}"
