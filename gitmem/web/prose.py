"""Markdown as a tree of plain values, from which the page builds elements. No HTML is ever made or passed on."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from gitmem.model.markdown.links import AS_FILE, WIKILINK
from gitmem.model.text import Json

Node = Json | str
LinkTarget = Callable[[str], str | None]

_MOST_CHARACTERS = 100_000
_MOST_LINKS = 1000
_MOST_LINK_CHARACTERS = 600  # in a target, and in a label
_LINK = re.compile("!?" + WIKILINK.pattern)  # an embed is shown as a link
_LINK_IN_FACT = re.compile(
    _LINK.pattern + r"|\[(?P<text>[^\[\]\n]{1,600})\]\((?P<file>[^\s():#]{1,600}\.md)(?:#[^\s()]*)?\)"
)
_SAFE_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


def _is_shown_as_link(found: re.Match[str]) -> bool:
    return bool(found["target"]) and max(len(found["target"]), len(found["label"] or "")) <= _MOST_LINK_CHARACTERS


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = _LINK.match(state.src, state.pos, state.posMax)
    if not found or not _is_shown_as_link(found):
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.content, token.meta = (found["label"] or found["target"]).strip(), {"target": found["target"].strip()}
    state.pos = found.end()
    return True


_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_parser.inline.ruler.before("link", "wikilink", _wikilink)


def document(leads_to: LinkTarget, text: str) -> list[Node]:
    nodes = list(_nodes(leads_to, SyntaxTreeNode(_parser.parse(text[:_MOST_CHARACTERS])), {}))
    rest = f"… and {len(text) - _MOST_CHARACTERS:,} more characters, which are in its file."
    return [*nodes, {"tag": "p", "children": [rest]}] if len(text) > _MOST_CHARACTERS else nodes


def line(leads_to: LinkTarget, text: str) -> list[Node]:
    """Return a fact's text just as it is written, but with its links to entities as links."""
    nodes: list[Node] = []
    done = 0
    for found in _LINK_IN_FACT.finditer(text):
        if found["file"]:
            link = _link(leads_to, AS_FILE + unquote(found["file"])[: -len(".md")], found["text"], {})
        elif _is_shown_as_link(found):
            link = _link(leads_to, found["target"].strip(), found["label"] or found["target"], {})
        else:
            continue
        nodes += [text[done : found.start()], link]
        done = found.end()
    return [*nodes, text[done:]]


def _nodes(
    leads_to: LinkTarget, parent: SyntaxTreeNode, known: dict[str, str | None], depth: int = 0
) -> Iterator[Node]:
    for node in parent.children:
        inner = list(_nodes(leads_to, node, known, depth + 1)) if depth < 40 else ["…"]
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        if node.type == "wikilink":
            yield _link(leads_to, node.meta["target"], node.content, known)
        elif node.type in ("link", "image"):
            # An image is never loaded: its address could carry memory away.
            label = ["Image: ", *inner] if node.type == "image" else inner
            file = address.partition("#")[0]
            if node.type == "link" and ":" not in file and file.lower().endswith(".md"):  # another note
                yield _link(leads_to, AS_FILE + unquote(file)[: -len(".md")], "", known) | {"children": label}
            else:
                yield {"tag": "a", "href": address if _SAFE_ADDRESS.match(address) else None, "children": label}
        elif node.type in ("fence", "code_block", "code_inline"):
            yield {"tag": "code" if node.type == "code_inline" else "pre", "children": [node.content]}
        elif node.type in ("text", "softbreak"):
            yield node.content if node.type == "text" else "\n"
        elif node.type == "inline" or node.hidden:
            yield from inner
        else:
            yield {"tag": node.tag, "children": inner}


def _link(leads_to: LinkTarget, target: str, label: str, known: dict[str, str | None]) -> Json:
    if target not in known and len(known) < _MOST_LINKS:
        known[target] = leads_to(target)
    return {"tag": "a", "entity": known.get(target), "children": [label]}
