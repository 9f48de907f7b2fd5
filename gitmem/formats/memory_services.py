"""The records that mem0 and mcp-memory-service export, in the terms of gitmem's own."""

from typing import Any

from gitmem.formats.contents import END_FIELDS, FACT_FIELDS, WITHDRAWAL_FIELDS

_HIDDEN_STATES = ("deleted", "archived", "paused")  # of mem0's OpenMemory
_OWNERS = ("user_id", "agent_id")
# These only identify a record within its service.
_BOOKKEEPING = {"id", "hash", "content_hash", "score", "created_at_iso", "updated_at_iso"}


def translated(record: dict[str, Any]) -> dict[str, Any]:
    """Return a memory as a fact, a relation of mem0's graph as the official server's, and anything else as it is."""
    if "memory" in record or ("content" in record and record.keys() & {"content_hash", "memory_type", "tags"}):
        return _as_fact(record)
    if record.keys() >= {"source", "relationship"}:
        target = record.get("target", record.get("destination"))
        return {"from": record["source"], "to": target, "relationType": record["relationship"]}
    return record


def _as_fact(record: dict[str, Any]) -> dict[str, Any]:
    """Return a memory as a fact of its user or agent, with its tags in its source. Other fields stay, to be named."""
    rest = {key: value for key, value in record.items() if value and key not in _BOOKKEEPING}
    service, text, labels = (
        ("mem0", "memory", "categories") if "memory" in record else ("mcp-memory-service", "content", "tags")
    )
    tags, created = rest.pop(labels, []), rest.pop("created_at", None)
    tagged = f", tagged {', '.join(map(str, tags)) if isinstance(tags, list) else tags}" if tags else ""
    fact = {"fact": rest.pop(text, ""), "source": service + tagged, "updated_at": rest.pop("updated_at", created)}
    metadata = rest["metadata"] if isinstance(rest.get("metadata"), dict) else {}
    for key in (*END_FIELDS, *WITHDRAWAL_FIELDS):
        fact[key] = rest.pop(key, metadata.get(key))
    if rest.get("state") in _HIDDEN_STATES:
        fact["deleted"] = bool(rest.pop("state"))
    owner = next((rest.pop(key) for key in _OWNERS if key in rest), None)
    others = {f"{key} (of {service})" if key in FACT_FIELDS else key: value for key, value in rest.items()}
    return others | fact | {"entity": owner}
