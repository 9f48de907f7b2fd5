"""How far a fact is trusted."""

from typing import Literal

Tier = Literal["tentative", "confirmed", "working"]
TIERS: tuple[Tier, ...] = ("tentative", "confirmed", "working")  # in order of rising trust
