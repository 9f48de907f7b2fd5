"""Recognising credentials by their formats. It errs towards letting text through, and never guesses from entropy."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.model.patterns import possessive

_PRIVATE_KEY = "a private key"
_GAP = r"(?:[\s>]|\\[rn])"  # a key may be quoted, or pasted from JSON with its line breaks spelled out
_GAPS = possessive(_GAP)
_MORE_LINES = possessive(_GAP + _GAPS + "[A-Za-z0-9+/=]{16,}+")
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# One with no digit, or in capitals with underscores, is a blank to fill in.
_BEARER = (
    r"(?i:authorization\W{1,6}bearer) +(?![A-Z0-9]*+_[A-Z0-9_]*+(?![a-z]))(?=[\w.~+/-]{0,200}[0-9])([\w.~+/-]{20,})"
)
# Each kind, a text that it must contain, and a pattern whose group is the secret.
_FORMATS = [
    (
        _PRIVATE_KEY,
        "PRIVATE KEY",
        rf"-----BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}{_GAPS}[\w-]+: [^\n\\]{{1,80}}){{0,4}}"
        rf"{_GAPS}((?:[A-Za-z0-9+/=](?>{_GAP}{{0,8}}))??[A-Za-z0-9+/=]{{30,}}+{_MORE_LINES})",
    ),
    ("an AWS access key", "IA", r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("an AWS secret key", "ccess", r"(?i:(?:aws)?_?secret_?access_?key)\W{1,8}([A-Za-z0-9+/]{40})(?![\w+/])"),
    ("an AWS secret key", "ACCESS", r"(?:AWS_)?SECRET_ACCESS_KEY\W{1,8}([A-Za-z0-9+/]{40})(?![\w+/])"),
    ("a Google API key", "AIza", r"(AIza[\w-]{35})(?![\w-])"),
    ("a Google OAuth secret", "GOCSPX-", r"(GOCSPX-[\w-]{28,})"),
    ("a Google access token", "ya29.", r"(ya29\.[\w.-]{50,})"),
    ("an Azure key", "Key=", r"(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{42,}+=)"),
    ("a DigitalOcean token", "_v1_", r"(do[por]_v1_[0-9a-f]{64})"),
    ("a GitHub token", "gh", r"(gh[pousr]_[A-Za-z0-9]{36,})"),
    ("a GitHub token", "github_pat_", r"(github_pat_\w{60,})"),
    ("a GitLab token", "gl", r"(gl(?:pat|dt|rt|ptt)-(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,})"),
    ("an Atlassian token", "AT", r"(AT(?:ATT|CTT)3[\w=-]{100,}|ATBB[A-Za-z0-9]{28,})"),
    ("an Anthropic API key", "sk-ant-", r"(sk-ant-[a-z]{2,8}[0-9]{2}-[\w-]{32,})"),
    ("an OpenRouter API key", "sk-or-", r"(sk-or-v1-[0-9a-f]{64})"),
    ("an OpenAI API key", "sk-", r"(sk-(?:proj|svcacct|admin)-[\w-]{40,}|sk-[A-Za-z0-9]{32,})"),
    ("a Hugging Face token", "hf_", r"(hf_[A-Za-z0-9]{34,})"),
    ("a Groq API key", "gsk_", r"(gsk_[A-Za-z0-9]{48,})"),
    ("an xAI API key", "xai-", r"(xai-[A-Za-z0-9]{60,})"),
    ("a Slack token", "xox", r"(xox[abeprs]-[0-9]{6,}-[\w-]{16,})"),
    ("a Stripe key", "k_live_", r"([sr]k_live_[A-Za-z0-9]{20,})"),
    ("an npm token", "npm_", r"(npm_[A-Za-z0-9]{36})\b"),
    ("a PyPI token", "pypi-AgE", r"(pypi-AgE[\w-]{50,})"),
    ("an NVIDIA API key", "nvapi-", r"(nvapi-[\w-]{40,})"),
    ("a Telegram bot token", ":AA", r"(?:bot)?([0-9]{8,12}:AA[\w-]{30,})"),
    ("a JSON Web Token", ".eyJ", r"(eyJ[\w-]{10,2000}+\.eyJ[\w-]{10,}+\.[\w-]{20,})"),
    *(("a bearer token", sign, _BEARER) for sign in ("earer ", "EARER ")),
    ("a gitmem token", "gitmem_", r"(gitmem_[0-9a-f]{48})\b"),
]
_URL = r"://([\w.%+~-]{0,200}):(?![0-9]+[,;&)])([\w!$%&*+,;=.~^:-]{1,200})@(?!sha256:)[\w\[]"
_BLANK_TOKEN = r"(?i)example|placeholder|redacted|your[_-]|x{8}|0{12}"
_BLANK_PASSWORD = (
    r"(?i)[x*.]+|%s|%\w+%|(?-i:\$?[A-Z]+(?:_[A-Z]+)+|\$[A-Z]+)|\$\w*(?:pass|pwd|token|secret)\w*|.*(?:example|placeholder|redacted|changeme|change_me).*"
    r"|(?:(?:my|your|the|db|some|app|user|api|access)[_-]?)*(?:pass(?:word|wd)?|pwd?|secret|token|key)(?:[_-]?here)?|bar"
)


class Credential(NamedTuple):
    kind: str
    secret: str


def find(text: str) -> Iterator[Credential]:
    return (credential for credential, _ in _placed(text))


def lines_with(text: str) -> dict[int, str]:
    """Map the index of each line that holds part of a credential to its kind."""
    found, line, counted = dict[int, str](), 0, 0
    for credential, (start, end) in sorted(_placed(text), key=lambda one: one[1]):
        line, counted = line + text.count("\n", counted, start), start
        if credential.kind == _PRIVATE_KEY:  # its last line may be too short to look like a key
            end = max(end, text.find("-----END", end, end + 200))
        found |= dict.fromkeys(range(line, line + text.count("\n", start, end) + 1), credential.kind)
    return found


def _placed(text: str) -> Iterator[tuple[Credential, tuple[int, int]]]:
    for kind, sign, pattern in _FORMATS:
        if sign in text:
            for found in re.finditer(_START + pattern, text, re.ASCII):
                if not re.search(_BLANK_TOKEN, found[1][:100]):
                    yield Credential(kind, found[1]), found.span()
    if "://" in text:
        for found in re.finditer(_URL, text, re.ASCII):
            # postgres:postgres is the default of a database on one's own machine.
            if found[2] != found[1] and not re.fullmatch(_BLANK_PASSWORD, found[2]):
                yield Credential("a password in a URL", found[2]), found.span()


def masked(text: str) -> str:
    for credential in find(text):
        text = text.replace(credential.secret, "***")
    return text
