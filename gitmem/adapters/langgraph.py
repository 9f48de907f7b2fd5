"""A scope as the long-term store of a LangGraph agent."""

import asyncio
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import Any

from gitmem.adapters import _fields
from gitmem.api import Editor, Note, Scope
from gitmem.errors import BadInput, Refused

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        validate_op_namespace,
    )
except ImportError as error:
    raise ImportError(
        f'gitmem.adapters.langgraph needs the extra "langgraph" ({error}). In gitmem\'s folder, run: '
        'pip install ".[langgraph]"'
    ) from error

__all__ = ["GitmemStore"]

Namespace = tuple[str, ...]

_COLLECTION = "langgraph"
_READ_TOGETHER = 100  # items, while looking for those that pass a filter
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class GitmemStore(BaseStore):
    """A GitmemStore keeps each of LangGraph's items as a note in the scope, and makes each batch one commit.

    What the secrets guard or a limit refuses raises ValueError, and a value that is not JSON raises TypeError.
    """

    def __init__(self, scope: Scope) -> None:
        self._notes = scope.collection(_COLLECTION)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answer the reads from the state before the batch, then commit all its writes, or none if one is refused."""
        results: list[Result] = []
        texts: dict[str, str | None] = {}
        try:
            for op in ops:
                validate_op_namespace(op)
                if isinstance(op, PutOp):
                    texts[_address(op.namespace, op.key)] = _text(op)
                results.append(None if isinstance(op, PutOp) else self._answer(op))
            if texts:
                self._notes.edit(lambda editor: _write(editor, texts))
        except (BadInput, Refused) as error:
            raise ValueError(str(error)) from error
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run `batch` in a thread, so that the event loop does not wait for the disk."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _answer(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            note = self._notes.get(_address(op.namespace, op.key))
            return Item(**_parts(note)) if note else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        raise ValueError(f"{type(op).__name__} is not an operation of a store.")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """List the items that match the query, best first, and then the others in order of their address."""
        page, prefix = _page(op), tuple(op.namespace_prefix)
        _check_operators(list((op.filter or {}).values()))
        scores = self._notes.rank(op.query, _labels(prefix)) if op.query else {}
        ranked = (address for address in scores if _is_under(address, prefix))
        addresses = chain(ranked, (address for address in self._addresses(prefix) if address not in scores))

        def items(wanted: Iterable[str]) -> list[SearchItem]:
            return [SearchItem(**_parts(note), score=scores.get(note.key)) for note in self._notes.read(wanted)]

        if not (conditions := op.filter):
            return items(islice(addresses, page.start, page.stop))
        every = chain.from_iterable(map(items, _in_groups(addresses)))
        return list(islice((item for item in every if _has_fields(item.value, conditions)), page.start, page.stop))

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        page, conditions = _page(op), op.match_conditions or ()
        if unknown := [one.match_type for one in conditions if one.match_type not in ("prefix", "suffix")]:
            raise ValueError(f'A namespace is matched by "prefix" or "suffix", not by {unknown[0]!r}.')
        start = next((one.path for one in conditions if one.match_type == "prefix"), ())
        addresses = self._addresses(tuple(takewhile(lambda label: label != "*", start)))
        found = map(_namespace, {address.partition("/")[0] for address in addresses})
        return sorted({one[: op.max_depth] for one in found if all(_meets(one, each) for each in conditions)})[page]

    def _addresses(self, prefix: Namespace) -> Iterator[str]:
        """Yield the addresses of the items in a namespace, and then of those in the namespaces below it."""
        starts = [f"{_labels(prefix)}/", f"{_labels(prefix)}."] if prefix else [""]
        return (address for start in starts for address in self._notes.keys(start) if _is_under(address, prefix))


def _write(editor: Editor, texts: Mapping[str, str | None]) -> None:
    for address, text in texts.items():
        if text is not None:
            editor.put(address, _fields.with_prose(text, editor.get(address) or ""))
    editor.delete(*(address for address, text in texts.items() if text is None))


def _text(op: PutOp) -> str | None:
    if op.ttl is not None:
        raise NotImplementedError("GitmemStore keeps an item until it is deleted, so it takes no ttl.")
    return None if op.value is None else _fields.render(op.value)


def _parts(note: Note) -> dict[str, Any]:
    labels, _, key = note.key.partition("/")
    times = {"created_at": note.created, "updated_at": note.updated}
    return {"namespace": _namespace(labels), "key": key, "value": _fields.parse(note.text), **times}


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    if min(op.offset, op.limit) < 0:
        raise ValueError(f"The offset is {op.offset} and the limit is {op.limit}. Neither may be negative.")
    return slice(op.offset, op.offset + op.limit)


def _in_groups(addresses: Iterator[str]) -> Iterator[list[str]]:
    while group := list(islice(addresses, _READ_TOGETHER)):
        yield group


# An item's address is its namespace's labels joined by dots, which no label may hold, then a slash, then its key.


def _address(namespace: Namespace, key: str) -> str:
    return f"{_labels(namespace)}/{key}"


def _labels(namespace: Namespace) -> str:
    return ".".join(label.replace("%", "%25").replace("/", "%2F") for label in namespace)


def _namespace(labels: str) -> Namespace:
    return tuple(label.replace("%2F", "/").replace("%25", "%") for label in labels.split(".")) if labels else ()


def _is_under(address: str, prefix: Namespace) -> bool:
    """Say whether this is an item's address, under the prefix. A person may have renamed a note to anything."""
    labels, slash, _ = address.partition("/")
    if not slash or re.search(r"^\.|\.\.|\.\Z|\x00|%(?!25|2F)", labels):
        return False
    return not prefix or _namespace(labels)[: len(prefix)] == prefix


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    length = len(condition.path)
    if length > len(namespace):
        return False
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True))


# Filters


def _is_comparison(wanted: Mapping[str, Any]) -> bool:
    return any(str(name).startswith("$") for name in wanted)


def _check_operators(wanted: Any) -> None:
    """Refuse an unknown operator, whether or not any item would have been put to it."""
    if isinstance(wanted, Mapping) and _is_comparison(wanted):
        known = ("$eq", "$ne", *_ORDERS)
        if unknown := [name for name in wanted if name not in known]:
            raise ValueError(f"A filter has no operator {unknown[0]!r}. The operators are: {', '.join(known)}")
    elif isinstance(wanted, Mapping | list | tuple):
        for inner in wanted.values() if isinstance(wanted, Mapping) else wanted:
            _check_operators(inner)


def _has_fields(value: Any, wanted: Mapping[str, Any]) -> bool:
    return isinstance(value, dict) and all(_passes(value.get(name), inner) for name, inner in wanted.items())


def _passes(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        if _is_comparison(wanted):
            return all(_compares(value, name, bound) for name, bound in wanted.items())
        return _has_fields(value, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_passes, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, bound: Any) -> bool:
    """Compare two values: as numbers if both can be read so, else as texts if both are, as ISO dates need."""
    if name not in _ORDERS:
        return bool(value == bound) == (name == "$eq")
    with suppress(TypeError, ValueError, OverflowError):
        return _ORDERS[name](float(value), float(bound))
    return isinstance(value, str) and isinstance(bound, str) and _ORDERS[name](value, bound)
