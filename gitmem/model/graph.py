"""Entities and relations as the graph tools see them."""

from typing import NamedTuple


class Node(NamedTuple):
    name: str
    type: str
    observations: list[str]

    def mentions(self, lowered: str) -> bool:
        return any(lowered in text.lower() for text in (self.name, self.type, *self.observations))


class Edge(NamedTuple):
    source: str
    type: str
    target: str
