"""An entity's id: 16 hex digits, which stay with it whatever it is called."""

import hashlib

from gitmem.model.entity import Entity

SHORT_ID = 6  # digits, which tell namesakes apart


def as_id(digest: bytes) -> str:
    return "abcdef"[digest[0] % 6] + digest.hex()[1:16]  # YAML would take some runs of digits for a number


def derived_id(origin: str, name: str) -> str:
    """Return the id that every machine gives to the entity which a commit or an import has created under this name."""
    return as_id(hashlib.sha256(f"{origin} {name}".encode()).digest())


def name_apart(entity: Entity, name: str) -> str:
    """Return the name that an entity takes while another has the one that it should have."""
    return f"{name[:200]} ({entity.identity[0][:SHORT_ID]})"
