"""The tools for linked notes, under the names that users of the Zettelkasten memory server know."""

from gitmem.errors import BadInput
from gitmem.memory.notes.edit import Check, delete_note, extract_note, insert_link, rename_entity, set_note
from gitmem.memory.notes.read import Document, find_backlinks, read_note
from gitmem.memory.notes.weights import survey_notes
from gitmem.model.notes import remark, without_echo
from gitmem.model.text import CORE_MARK, count, one_line, quote, quote_all
from gitmem.server.tools import note_reports
from gitmem.server.tools.arguments import Schema, boolean, integer, number, record, string
from gitmem.server.tools.tool import REASON, SCOPE, Call, Reply, Toolset
from gitmem.store.scope import Scope

TOOLSET = Toolset(
    "Longer knowledge goes in notes, one idea each, joined by [[links]]. getMemoryHints shows where to start. "
    "Read a note with getMemory before you edit it."
)

_EDIT = SCOPE | {"version": string("As getMemory gave it")} | REASON


def _names(*keys: str) -> dict[str, Schema]:
    return {key: string() for key in keys}


def page(scope: Scope, document: Document, offset: int = 0) -> tuple[str, int]:
    """Return the text of one reply, and where it ends in the document."""
    total = len(document.text)
    if offset and offset >= total:
        raise BadInput(f"The offset is {offset:,}, but the text has {total:,} characters.", "Start again from 0.")
    end = min(offset + int(scope.store.settings.get("notes.page")), total)
    if document.note_length < end < total and (line_end := document.text.rfind("\n", offset + 1, end + 1)) > 0:
        end = line_end  # half a line of the observations could not be told from the note when echoed
    more = f"; cut at {end} of {total} characters; read on with getMemory and offset={end}" if end < total else ""
    return document.text[offset:end] + remark(document.version, more if total else "; the note is empty"), end


def _was_read(call: Call, replacing: bool = False) -> Check:
    """Make the check that refuses to edit a note that this connection has not read as it now is."""
    return lambda entity: call.connection.reads.check(call.scope.name, entity, call.get("version"), replacing)


def _text(text: str) -> Reply:
    return Reply(None, text)


@TOOLSET.reads(
    "Read a note. Its entity's observations and relations follow it. A long reply is cut, and gives the offset.",
    record(
        _names("fragmentName"),
        {
            "expandDepth": integer("Levels of linked notes to include; default 0", minimum=0),
            "withLineNumber": boolean("Number the note's own lines"),
            "offset": integer("Where to read on from", minimum=0),
            "force": boolean("Repeat a read of an unchanged note"),
            **SCOPE,
        },
    ),
    "getMemory",
)
def get_memory(call: Call) -> Reply:
    scope, offset = call.existing_scope, call.get("offset", 0)
    document = read_note(scope, call["fragmentName"], call.get("expandDepth", 0), call.get("withLineNumber", False))
    text, end = page(scope, document, offset)
    if call.connection.reads.record(scope.name, document, offset, end) and not call.get("force"):
        return _text(f"{quote(document.name)} is unchanged since you read it; set force to see it again.")
    if document.name != call["fragmentName"]:
        call.notices.append(f"That is the note {quote(document.name)}.")
    return _text(text)


@TOOLSET.deletes(
    f"Create a note, or replace its text after reading it. Link with [[Name]]. One that starts with {CORE_MARK} "
    "can then be changed only by a person.",
    record(_names("fragmentName", "content"), _EDIT),
    "setMemory",
)
def set_memory(call: Call) -> Reply:
    text = without_echo(call["content"])
    outcome = set_note(call.scope, call.options, call["fragmentName"], text, _was_read(call, replacing=True))
    name = quote(call.done(outcome))
    if text != call["content"]:
        call.notices.append("What getMemory had added was left out. Use add_observations for observations.")
    if not outcome.changes:
        return _text(f"{name} has that text already.")
    return _text(f"{'Created' if outcome.changes[0].status == 'created' else 'Replaced the text of'} {name}.")


@TOOLSET.deletes(
    "Delete a note's whole entity, with its observations and relations.",
    record(_names("fragmentName"), _EDIT),
    "deleteMemory",
)
def delete_memory(call: Call) -> Reply:
    outcome = delete_note(call.scope, call.options, call["fragmentName"], _was_read(call))
    linking = call.done(outcome)
    gone = next(change for change in outcome.changes if change.status == "deleted")
    relations = sum(len(change.relations_removed) for change in outcome.changes)
    went = f"{count(len(gone.lines_removed), 'line')} of text, {count(len(gone.facts_removed), 'observation')}"
    broken = f" Links to it are now broken in {quote_all(linking)}." if linking else ""
    return _text(f"Deleted {quote(gone.name)}: {went} and {count(relations, 'relation')}.{broken}")


@TOOLSET.deletes(
    "Rename a note, and update every link and relation. If the new name exists, the two merge.",
    record(_names("oldFragmentName", "newFragmentName"), _EDIT),
    "renameMemory",
)
def rename_memory(call: Call) -> Reply:
    old, new = call["oldFragmentName"], call["newFragmentName"]
    outcome = rename_entity(call.scope, call.options, old, new, _was_read(call))
    merged = call.done(outcome)
    if not outcome.changes:
        return _text(f"{quote(old)} has that name already.")
    others = count(len(outcome.changes) - (2 if merged else 1), "other note")
    done = f"Merged {quote(old)} into {quote(new)}" if merged else f"Renamed {quote(old)} to {quote(new)}"
    return _text(f"{done}, and updated the links and relations of {others}.")


@TOOLSET.adds(
    "Move some lines into a new note, and leave a link in their place.",
    record(
        _names("sourceFragmentName", "newFragmentName")
        | {"startLine": integer("From 1", minimum=1), "endLine": integer("Inclusive", minimum=1)},
        _EDIT,
    ),
    "extractMemory",
)
def extract_memory(call: Call) -> Reply:
    source, new, first, last = (call[k] for k in ("sourceFragmentName", "newFragmentName", "startLine", "endLine"))
    copied = call.done(extract_note(call.scope, call.options, source, new, first, last, _was_read(call)))
    lines = f"lines {first} to {last} of {quote(source)} into {quote(new)}"
    return _text(f"Copied {lines}; a core note is not changed." if copied else f"Moved {lines}, and left a link.")


@TOOLSET.adds(
    "Add the line `anchorText [[target]]` to a note.",
    record(
        _names("sourceFragmentName", "targetFragmentName"),
        {"linePosition": integer("Before this line; from the end if negative; at the end if 0 or omitted")}
        | _names("anchorText")
        | _EDIT,
    ),
    "insertLinkAt",
)
def insert_link_at(call: Call) -> Reply:
    source, target = call["sourceFragmentName"], call["targetFragmentName"]
    position, anchor = call.get("linePosition", 0), call.get("anchorText", "")
    line, exists = call.done(insert_link(call.scope, call.options, source, target, position, anchor, _was_read(call)))
    warning = "" if exists else f" There is no note {quote(target)} yet."
    return _text(f"Line {line} of {quote(source)} now links to {quote(target)}.{warning}")


@TOOLSET.reads("List the notes that link or relate to a note.", record(_names("fragmentName"), SCOPE), "getBacklinks")
def get_backlinks(call: Call) -> Reply:
    found = find_backlinks(call.existing_scope, call["fragmentName"])
    lines = [f"[[{source}]]" for source in found.links] + [f"[[{source}]] ({kind})" for source, kind in found.relations]
    if not lines:
        return _text(f"Nothing links to {quote(found.name)}.")
    return _text(note_reports.section(f"Leading to {quote(found.name)}", list(map(one_line, lines)), 200))


@TOOLSET.reads(
    "List the most cited notes. A good first call.",
    record({}, {"fileCount": integer("Default 10", minimum=1)} | SCOPE),
    "getMemoryHints",
)
def get_memory_hints(call: Call) -> Reply:
    return _text(note_reports.hints(survey_notes(call.existing_scope), call.get("fileCount", 10)))


@TOOLSET.reads(
    "Find notes that are long for their weight, notes that nothing links to, and broken links.",
    record(
        {},
        {
            "optimizationThreshold": number("Weight per 100 characters; default 0.1", minimum=0),
            "maxFileCount": integer("Of each kind; default 10", minimum=1),
            **SCOPE,
        },
    ),
    "getOptimizeSuggestions",
)
def get_optimize_suggestions(call: Call) -> Reply:
    threshold, most = call.get("optimizationThreshold", note_reports.THRESHOLD), call.get("maxFileCount", 10)
    return _text(note_reports.suggestions(survey_notes(call.existing_scope), threshold, most))
