"""What a connection may do."""

from typing import NamedTuple


class Grant(NamedTuple):
    scopes: tuple[str, ...] | None = None  # None for all
    read_only: bool = False
    name: str | None = None  # a token's, which is the author of its commits

    def allows(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes

    def default(self, preferred: str) -> str:
        """Return the preferred scope if the grant allows it, else the grant's first scope."""
        return self.scopes[0] if self.scopes and preferred not in self.scopes else preferred

    def narrowed_by(self, other: "Grant") -> "Grant":
        """Return a grant that allows only what both allow, under the other grant's name."""
        scopes = self.scopes if other.scopes is None else tuple(filter(self.allows, other.scopes))
        return Grant(scopes, self.read_only or other.read_only, other.name)


FULL_GRANT = Grant()
