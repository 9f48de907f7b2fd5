"""How far a fact is trusted."""

from typing import Literal

Tier = Literal["tentative", "confirmed", "working"]
TIERS: tuple[Tier, ...] = ("tentative", "confirmed", "working")  # in order of rising trust


def spoken(state: str) -> str:
    """Return a tier as people and agents read it. Files, JSON and arguments have "working" for "pinned"."""
    return "pinned" if state == "working" else state
