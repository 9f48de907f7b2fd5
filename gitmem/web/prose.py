"""Markdown as a tree of plain values, from which the page builds elements. No HTML is ever made or passed on."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin

from gitmem.model.markdown.links import AS_FILE, WIKILINK
from gitmem.model.text import Json, shorten

Node = Json | str
LinkTarget = Callable[[str], str | None]

_MOST_CHARACTERS = 100_000
_MOST_LINKS = 1000
_MOST_LINK_CHARACTERS = 600  # in a target, and in a label
_LINK = re.compile("!?" + WIKILINK.pattern)  # an embed is shown as a link
_LINK_IN_FACT = re.compile(
    _LINK.pattern + r"|\[(?P<text>[^\[\]\n]{1,600})\]\((?P<file>[^\s():#]{1,600}\.md)(?:#(?P<heading>[^\s()]*))?\)"
)
_TASK = re.compile(r"\[([ xX])\] +")
_EXCERPT = 240  # characters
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


_parser = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .use(footnote_plugin, always_match_refs=False)
)
_parser.inline.ruler.before("link", "wikilink", _wikilink)


def document(leads_to: LinkTarget, text: str) -> list[Node]:
    known: dict[str, str | None] = {}

    def within_limit(target: str) -> str | None:
        if target not in known and len(known) < _MOST_LINKS:
            known[target] = leads_to(target)
        return known.get(target)

    nodes = list(_nodes(within_limit, SyntaxTreeNode(_parser.parse(text[:_MOST_CHARACTERS]))))
    rest = f"… and {len(text) - _MOST_CHARACTERS:,} more characters, which are in its file."
    return [*nodes, {"tag": "p", "children": [rest]}] if len(text) > _MOST_CHARACTERS else nodes


def line(leads_to: LinkTarget, text: str) -> list[Node]:
    """Return a fact's text just as it is written, but with its links to entities as links."""
    nodes: list[Node] = []
    done = 0
    for found in _LINK_IN_FACT.finditer(text):
        if found["file"]:
            link = _link_to_file(leads_to, found["file"], found["heading"] or "", [found["text"]])
        elif _is_shown_as_link(found):
            link = _link(leads_to, found["target"].strip(), [found["label"] or found["target"]])
        else:
            continue
        nodes += [text[done : found.start()], link]
        done = found.end()
    return [*nodes, text[done:]]


def excerpt(text: str, query: str, is_markdown: bool) -> list[str]:
    """Return the plain text around the query's first word, in pieces. Every second piece is a word of the query."""
    nodes = (document if is_markdown else line)(lambda _: None, text[: 10 * _EXCERPT] if not query else text)
    plain = " ".join(_plain(nodes).split()).removesuffix(" ›")
    # A word's start stands for the word, as the search ignores endings.
    starts = {
        word[: max(4, len(word) - 3)] for word in re.findall(r"\w+", query) if len(word) > 2 or not word.isascii()
    }
    words = (rf"\b{start}\w*" if start.isascii() else start for start in sorted(starts, key=len, reverse=True))
    wanted = re.compile(f"({'|'.join(words) or '(?!)'})", re.IGNORECASE)
    found = wanted.search(plain)
    start = plain.find(" ", found.start() - 60, found.start()) + 1 if found and found.end() > _EXCERPT - 40 else 0
    return wanted.split("… " * bool(start) + shorten(plain[start:], _EXCERPT))


def _plain(nodes: list[Node]) -> str:
    def of(node: Json) -> str:
        is_inline, is_heading = node["tag"] in ("a", "em", "strong", "s", "code"), re.fullmatch("h[1-6]", node["tag"])
        return _plain(node["children"]) + ("" if is_inline else " › " if is_heading else " ")

    return "".join(node if isinstance(node, str) else of(node) for node in nodes)


def _nodes(leads_to: LinkTarget, parent: SyntaxTreeNode, depth: int = 0) -> Iterator[Node]:
    for node in parent.children:
        inner: list[Node] = list(_nodes(leads_to, node, depth + 1)) if depth < 40 else ["…"]
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        if node.type == "wikilink":
            yield _link(leads_to, node.meta["target"], [node.content])
        elif node.type in ("link", "image"):
            # An image is never loaded: its address could carry memory away.
            label = ["Image: ", *inner] if node.type == "image" else inner
            file, _, heading = address.partition("#")
            if node.type == "link" and ":" not in file and file.lower().endswith(".md"):  # another note
                yield _link_to_file(leads_to, file, heading, label)
            elif node.type == "link" and heading and not file:
                yield _link_within(unquote(heading), label)
            else:
                yield {"tag": "a", "href": address if _SAFE_ADDRESS.match(address) else None, "children": label}
        elif node.type in ("fence", "code_block", "code_inline"):
            yield {"tag": "code" if node.type == "code_inline" else "pre", "children": [node.content]}
        elif node.type in ("text", "softbreak"):
            yield node.content if node.type == "text" else "\n"
        elif node.type == "inline" or node.hidden:
            yield from inner
        elif node.type == "list_item":
            yield {"tag": "li", "children": _with_task_box(inner)}
        elif node.type == "ordered_list":
            yield {"tag": "ol", "start": node.attrs.get("start", 1), "children": inner}
        elif node.type in ("footnote_ref", "footnote"):
            number = str(node.meta["id"] + 1)
            link = _link_within(f"^{number}", [number])
            yield {"tag": "li", "footnote": number, "children": inner} if inner else {"tag": "sup", "children": [link]}
        elif node.type == "footnote_block":
            yield from ({"tag": "hr", "children": []}, {"tag": "ol", "children": inner})
        else:
            yield {"tag": node.tag, "children": inner}


def _link(leads_to: LinkTarget, target: str, label: list[Node]) -> Json:
    entity = leads_to(target)
    name, _, heading = target.partition("#")
    if not name:
        return _link_within(heading, label)
    is_in_name = "#" in (entity or "") and "#" not in heading
    return {"tag": "a", "entity": entity, "heading": "" if is_in_name else heading, "children": label}


def _link_to_file(leads_to: LinkTarget, file: str, heading: str, label: list[Node]) -> Json:
    return _link(leads_to, AS_FILE + unquote(file)[: -len(".md")], label) | {"heading": unquote(heading)}


def _link_within(heading: str, label: list[Node]) -> Json:
    return {"tag": "a", "here": True, "heading": heading, "children": label}


def _with_task_box(item: list[Node]) -> list[Node]:
    """Turn the "[ ]" or "[x]" that starts a list's item, or its first paragraph, into a box."""
    first = item[0] if item else ""
    if isinstance(first, dict):
        return [first | {"children": _with_task_box(first["children"])}, *item[1:]] if first["tag"] == "p" else item
    if found := _TASK.match(first):
        return [{"tag": "task", "done": found[1] != " ", "children": []}, first[found.end() :], *item[1:]]
    return item
