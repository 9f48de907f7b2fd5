"""Escaping what would deceive an agent: characters that no person sees, and tags that could pose as a client's own.

An escape is written ⟦U+200B⟧, or ⟦<⟧ at the start of a tag. Unlike a backslash, nobody means anything else by that, so
text that an agent hands back can always be turned into what is stored.
"""

import re
from collections import Counter
from functools import partial

from gitmem.model.patterns import compiled

# Controls but for tabs and line ends, and what Unicode tells programs not to draw (Default_Ignorable_Code_Point).
_INVISIBLE = (
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\ufffe\uffff\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = "\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
# Where one such character shapes the visible one before it. A run of them shapes nothing.
_SHAPING = "|".join(
    [
        f"(?<=[{_EMOJI}])[\ufe0e\ufe0f]",
        "(?<=[#*0-9])\ufe0f\u20e3",  # a keycap
        f"(?:(?<=[{_EMOJI}])|(?<=[{_EMOJI}]\ufe0f))\u200d[{_EMOJI}]",
        "(?<=[\u0620-\u0dff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff])[\u200c\u200d]",  # Persian and the scripts of India
        "(?<=[\u1820-\u18aa])[\u180b-\u180f]",  # Mongolian
        "(?<=[\u3400-\u9fff\U00020000-\U0003ffff])[\ufe00-\ufe02\U000e0100-\U000e011f]",  # a variant of a Han character
    ]
)
# The flags of England, Scotland and Wales are the only use of tag characters: a black flag, and then these.
_FLAGS = ("".join(chr(0xE0000 + ord(letter)) for letter in f"gb{land}\x7f") for land in ("eng", "sct", "wls"))
_HIDDEN = f"(?P<flag>\U0001f3f4(?:{'|'.join(_FLAGS)}))|{_INVISIBLE}"

_GAP = r"(?:\s|\\[nrt]){0,40}"  # the text may be JSON
_NAME = r"[^\W\d][\w:-]{0,80}+"
_TAG_START = "<(?={})".format(
    "|".join(
        [
            rf"/(?P<closing>{_NAME})(?![/.]\w)",  # but not </dev/null
            rf"{_GAP}/{_GAP}(?P<spaced>{_NAME}){_GAP}>",
            rf"{_GAP}(?P<bare>{_NAME}){_GAP}/?>",
            # With attributes, or left open for what follows to close.
            rf'(?P<opening>{_NAME})(?:\s[\w\s\\"-]{{0,200}}(?:=|\S>)|{_GAP}(?:$|"))',
            r"[|｜][\w▁]{1,80}[|｜]>",
        ]
    )
)
_HTML = frozenset(
    "a abbr b blockquote body br button code dd del details div dl dt em footer form h1 h2 h3 h4 h5 h6 head header "
    "html i kbd label li main mark nav ol option p pre s script section select small span strong style sub summary "
    "sup svg table tbody td template textarea th thead title tr u ul".split()
)
# Clients and models name their frames with words like these. Any other opening tag is a type or a placeholder.
_FRAME_WORDS = frozenset(
    "antml assistant command context developer function functions hook human important instruction instructions "
    "invoke memory message notification output policy prompt reminder response result results sys system thinking "
    "tool turn user".split()
)
# Alone in an opening tag, these name no speaker, and are most often a blank in a command.
_PLACEHOLDERS = frozenset("command function hook message output response result results tool".split())
_WHOLE_OPENING = rf"<{_NAME}(?:(?:\s|\\[nrt])[^<>]{{0,500}})?(?<!/)>"
_ESCAPE = r"⟦(?:U\+(?P<code>[0-9A-F]{4,5})|<)⟧"


def escaped(text: str) -> str:
    """Return stored text as an agent is to see it. `unescaped` is the inverse."""
    if "⟦" in text:
        text = compiled(_ESCAPE).sub(lambda found: _spelled("⟦") + found[0][1:], text)
    text = visible(text)
    return compiled(_TAG_START).sub(partial(_unless_harmless, Counter()), text) if "<" in text else text


def visible(text: str) -> str:
    """Spell out the characters that nobody would see."""
    is_plain = text.isascii() and text.replace("\n", "").isprintable()
    return text if is_plain else compiled(_HIDDEN).sub(_unless_shaping, text)


def unescaped(text: str) -> str:
    return compiled(_ESCAPE).sub(_character, text) if "⟦" in text else text


def _spelled(character: str) -> str:
    return f"⟦U+{ord(character):04X}⟧"


def _character(found: re.Match[str]) -> str:
    character = chr(int(found["code"], 16)) if found["code"] else "<"
    return character if character in "<⟦" or compiled(_INVISIBLE).match(character) else found[0]


def _unless_shaping(found: re.Match[str]) -> str:
    return found[0] if found["flag"] or compiled(_SHAPING).match(found.string, found.start()) else _spelled(found[0])


def _unless_harmless(opened: Counter[str], found: re.Match[str]) -> str:
    """Escape the start of a tag, unless it is harmless. `opened` counts the elements that the text may still close."""
    if name := found["closing"] or found["spaced"]:
        is_harmless = name.lower() in _HTML or opened[name] > 0
        opened[name] = max(opened[name] - 1, 0)
    elif name := found["bare"] or found["opening"]:
        before = found.string[max(found.start() - 2, 0) : found.start()]
        is_type = before.isalnum() and name.isalnum() and name.istitle()  # List<User>
        is_frame = not _FRAME_WORDS.isdisjoint(re.split("[_:-]", name.lower()))
        is_harmless = is_type or not is_frame or (name in _PLACEHOLDERS and bool(found["bare"]))
        if not (is_frame or is_type) and compiled(_WHOLE_OPENING).match(found.string, found.start()):
            opened[name] += 1
    else:
        is_harmless = False  # a model's own token, such as <|im_start|>
    return "<" if is_harmless else "⟦<⟧"
