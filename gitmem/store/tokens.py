"""Who may use a team server, and for which scopes. Only each token's hash is kept, and never in git."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitmem.errors import BadInput, NotFound, Refused, StoreError
from gitmem.model.text import quote, quote_all
from gitmem.store.actor import Grant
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


def listed(store: Store) -> list[Token]:
    file = StateFile(store.repo, _STATE)
    try:
        return [
            Token(Grant(tuple(entry["scopes"]), entry["read_only"], name), entry["created"], entry["sha256"])
            for name, entry in sorted(file.read().items())
        ]
    except (KeyError, TypeError) as error:
        raise StoreError(
            f"The tokens file {file.path} is damaged: {error!r}", "Mend it, or delete it and create the tokens again."
        ) from error


def record(store: Store) -> Path | None:
    """Return the path of the file of tokens, if the store has ever had a token."""
    return path if (path := StateFile(store.repo, _STATE).path).exists() else None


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
