"""Who may use a team server, and for which scopes. Only each token's hash is kept, and never in git."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gitmem.disk.files import read_file
from gitmem.errors import BadInput, NotFound, Refused, StoreError
from gitmem.model.text import quote, quote_all
from gitmem.store.grant import Grant
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_STATE = "tokens"
_NAME = re.compile(r"\w[\w .@'+-]{0,99}(?<! )")


class Token(NamedTuple):
    grant: Grant
    created: float
    digest: str


def create(store: Store, name: str, scopes: Sequence[str], read_only: bool) -> str:
    """Create a token and return its secret, which cannot be had again."""
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{quote(name)} cannot be a token's name.", "It is the author of commits: use a person's or an agent's."
        )
    # With 192 random bits, a slow hash would add nothing.
    secret, allowed = f"gitmem_{secrets.token_hex(24)}", list(dict.fromkeys(store.scope(one).name for one in scopes))
    with store.edit_state(_STATE) as known:
        if name in known:
            raise Refused(f"There is already a token {quote(name)}.", "Revoke it first, or choose another name.")
        known[name] = {"sha256": _digest(secret), "scopes": allowed, "read_only": read_only, "created": time.time()}
    return secret


class Tokens:
    """Lists a store's tokens as they are now. A server asks at every request, so only a changed file is parsed."""

    def __init__(self, store: Store) -> None:
        self._file = StateFile(store.repo, _STATE)
        self._parsed = lru_cache(1)(self._parse)

    def listed(self) -> list[Token]:
        return self._parsed(read_file(self._file.path))

    def _parse(self, data: bytes | None) -> list[Token]:
        try:
            return [
                Token(Grant(tuple(entry["scopes"]), entry["read_only"], name), entry["created"], entry["sha256"])
                for name, entry in sorted(self._file.parse(data).items())
            ]
        except (KeyError, TypeError) as error:
            hint = "Mend it, or delete it and create the tokens again."
            raise StoreError(f"The tokens file {self._file.path} is damaged: {error!r}", hint) from error


def listed(store: Store) -> list[Token]:
    return Tokens(store).listed()


def revoke(store: Store, name: str) -> None:
    with store.edit_state(_STATE) as known:
        if name not in known:
            raise NotFound(f"There is no token {quote(name)}.", f"There are: {quote_all(sorted(known)) or 'none'}")
        del known[name]


def matching(tokens: list[Token], secret: str) -> Token | None:
    digest = _digest(secret)
    return next((token for token in tokens if hmac.compare_digest(token.digest, digest)), None)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
