"""Recognising credentials by their formats. It errs towards letting text through, and never goes by entropy alone."""

import binascii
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
_TOKEN = r"(?![A-Z0-9]*+_[A-Z0-9_]*+(?![a-z]))(?=[\w.~+/-]{0,200}[0-9])([\w.~+/-]{20,})"
_BEARER = rf"(?i:authorization\W{{1,6}}bearer) +{_TOKEN}"
_HEADER = (
    r"(?i:authorization\W{1,6}token +|(?:x-[a-z-]{0,20}(?:api-key|token)|api-key|private-token)[\"']?:[ \"']{0,3})"
    + _TOKEN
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
    *(("a token in a header", sign, _HEADER) for sign in ("oken", "OKEN", "-Key", "-key", "-KEY")),
    ("a Slack token", "xapp-", r"(xapp-[0-9]-[A-Z0-9]{8,}-[0-9]{8,}-[a-z0-9]{32,})"),
    ("a Slack token", "xoxe", r"(xoxe(?:\.xox[bp])?-[0-9]-[A-Za-z0-9]{100,})"),
    ("a Slack webhook", "hooks.slack", r"hooks\.slack(?:-gov)?\.com/[a-z]{8,9}/(?:[A-Z0-9]{8,24}/){2,3}(\w{20,})"),
    ("a Discord webhook", "/webhooks/", r"discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/[0-9]{15,22}/([\w-]{50,})"),
    ("a Teams webhook", "IncomingWebhook/", r"IncomingWebhook/([0-9a-f]{32}/[\w/-]{36,})"),
    ("a Zapier webhook", "hooks.zapier", r"hooks\.zapier\.com/hooks/catch/([0-9]{4,}/[a-z0-9]{6,})"),
    ("a SendGrid API key", "SG.", r"(SG\.[\w-]{22}\.[\w-]{43})"),
    ("a Stripe webhook secret", "whsec_", r"(whsec_[A-Za-z0-9+/]{32,})"),
    ("a Shopify token", "shp", r"(shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32})"),
    ("a Sentry token", "sntry", r"(sntry[su]_[\w+/=]{60,})"),
    ("a Docker token", "dckr_", r"(dckr_[po]at_[\w-]{27,})"),
    ("a Vault token", "hv", r"(hv[sb]\.(?=[\w-]{0,60}[0-9])(?=[\w-]{0,60}[A-Z])[\w-]{24,})"),
    ("a Terraform token", ".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.([\w=-]{60,})"),
    ("a Pulumi token", "pul-", r"(pul-[0-9a-f]{40})"),
    ("a Doppler token", "dp.", r"(dp\.(?:pt|st|sa|ct)\.(?:[\w-]{1,35}\.)?[A-Za-z0-9]{40,})"),
    ("a 1Password token", "ops_eyJ", r"(ops_eyJ[\w+/-]{100,})"),
    ("an age secret key", "AGE-SECRET-KEY-1", r"(AGE-SECRET-KEY-1[0-9A-Z]{58})"),
    ("a Tailscale key", "tskey-", r"(tskey-[a-z]{3,8}-[A-Za-z0-9]{8,20}-[A-Za-z0-9]{20,})"),
    ("a Databricks token", "dapi", r"(dapi[0-9a-f]{32})"),
    ("a PlanetScale token", "pscale_", r"(pscale_(?:tkn|pw|oauth)_[\w.=-]{32,})"),
    ("a Supabase key", "sb", r"(sbp_[0-9a-f]{40}|sb_secret_[\w-]{30,})"),
    ("a Grafana token", "gl", r"(glsa_[A-Za-z0-9]{32}_[0-9a-f]{8}|glc_eyJ[A-Za-z0-9+/]{30,})"),
    ("a Linear API key", "lin_api_", r"(lin_api_[A-Za-z0-9]{40})"),
    ("a Notion token", "ntn_", r"(ntn_[A-Za-z0-9]{40,})"),
    ("a Postman API key", "PMAK-", r"(PMAK-[0-9a-f]{24}-[0-9a-f]{34})"),
    ("a Perplexity API key", "pplx-", r"(pplx-[A-Za-z0-9]{48})"),
    ("a RubyGems key", "rubygems_", r"(rubygems_[0-9a-f]{48})"),
    ("a gitmem token", "gitmem_", r"(gitmem_[0-9a-f]{48})\b"),
]
_URL = r"://([\w.%+~-]{0,200}):(?![0-9]+[,;&)])([\w!$%&*+,;=.~^:-]{1,200})@(?!sha256:)[\w\[]"
_BASIC = r"(?i:authorization\W{1,6}basic) +([A-Za-z0-9+/]{8,}+)"
_VALUE = r"([^\s&;#\"'`<>{}()\[\]\\\0]{1,200})(?![^\s&;#\"'`>)\]\\\0])"
# These two are in a query string. A password may also be in a connection string, after a setting or before one.
_PASSWORD_PARAMETER = (
    r"(?i)(?:[?&]|[\w)]; ?|\b(?=\w{3,28}+=[^\s;]{6,200}+; ?\w[\w ]{0,30}+=))"
    rf"(?:\w{{0,20}}(?:password|passwd)|pwd|pass)=(?=[^\s&;]{{6}}){_VALUE}"
)
_TOKEN_PARAMETER = (
    r"(?i)[?&](?:(?:access|api|auth|client|private|refresh)[_-]?(?:key|secret|token)|secret|token|x-amz-signature"
    r"|sig(?==[\w%+/]{43}))="
    r"(?=[\w%.~+/-]{0,200}[0-9])([\w%.~+/-]{16,})"
)
# As in a shell, a .env file or YAML. Only a name in capitals is surely a setting's, and no field's in code or prose.
_ASSIGNMENT = (
    r"(?:(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|(?:API|SECRET|PRIVATE|ENCRYPTION)_KEY)[\"']?(?: ?= ?|: )"
    r"|(?:[Pp]assword|passwd|[Ss]ecret|secret_key|api_key)(?:=| = (?=[\"'])))[\"']?"
    r"(?![$%&*@=])([^\s,;\"'`<>{}()\[\]\\\0]{8,200}+)(?![^\s,;\"'`<>})\]\\\0])"
)
_ASSIGNED_SIGNS = ("PASS", "PWD", "SECRET", "TOKEN", "_KEY", "assw", "ecret", "api_key")
_PIECE = r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++"
# A path, an address, which has dashes in a file's name, or a name in several parts. Padded Base64 has slashes too.
_REFERENCE = r"[.:]|/(?!.*=$)|---|^[a-z0-9]++[_-][a-z0-9_-]*+$"
_TEST_VALUE = (
    r"(?i)test|dummy|fake|sample|demo|local|p[a@4]ss|s[e3]cr[e3]t|token|admin|root|postgres|mysql|minio|change|hunter2"
    r"|^dev|base64|1234|abc1|abcd|\.\.\.|…|\*\*\*"
)
_WORD = r"(?:[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]{2,}+)*|[A-Z]++)"
# Code and ordinary addresses have such parameters too. Their values are paths, words and names. A fact's own file
# repeats one, with dashes for slashes and perhaps cut short.
_ORDINARY_VALUE = rf"[~.]*[/-][\w./-]*|{_WORD}(?:[._-]++(?>{_WORD}[0-9]?|[A-Za-z]?[0-9]{{0,2}}))*"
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
    if "asic " in text or "ASIC " in text:
        for found in re.finditer(_BASIC, text, re.ASCII):
            if _is_login(found[1]):
                yield Credential("a password in a header", found[1]), found.span()
    if "=" in text:
        for kind, pattern in (
            ("a password in an address", _PASSWORD_PARAMETER),
            ("a token in a URL", _TOKEN_PARAMETER),
        ):
            for found in re.finditer(pattern, text, re.ASCII):
                value = found[1].rstrip(".,")
                if value[:1] not in "$…" and not (
                    re.fullmatch(_BLANK_PASSWORD, value)
                    or re.search(_BLANK_TOKEN, value)
                    or re.fullmatch(_ORDINARY_VALUE, value)
                ):
                    yield Credential(kind, value), found.span()
    if any(sign in text for sign in _ASSIGNED_SIGNS):
        for found in re.finditer(_ASSIGNMENT, text, re.ASCII):
            if _is_literal(value := found[1].rstrip(".")):
                yield Credential("a password or a key in a setting", value), found.span()


def _is_literal(value: str) -> bool:
    """Say whether a setting's value is a secret itself, and no blank, reference or well-known value for tests."""
    if any(re.search(pattern, value) for pattern in (_TEST_VALUE, _BLANK_TOKEN, _REFERENCE)):
        return False
    if re.fullmatch("[0-9a-f]{32,}", value):
        return True
    is_mixed = bool(re.search("[0-9]", value) and re.search("[A-Za-z]", value))
    return is_mixed and ("!" in value or any(map(_is_scrambled, re.findall("[A-Za-z0-9]{12,}", value))))


def _is_scrambled(run: str) -> bool:
    """Say whether it falls into short pieces, few of which are words. A name such as ChaCha20Poly1305 does not."""
    pieces = re.findall(_PIECE, run)
    words = (piece for piece in pieces if len(piece) > 2 and piece.istitle() and re.search("(?i)[aeiou]", piece))
    return 3 * sum(map(len, words)) < len(run) < 3 * len(pieces) - 4


def _is_login(encoded: str) -> bool:
    """Say whether the text is the Base64 of a user's name and a password."""
    try:
        user, _, password = binascii.a2b_base64(f"{encoded}==").decode().partition(":")
    except ValueError:
        return False
    return (
        bool(password) and password != user and password.isprintable() and not re.fullmatch(_BLANK_PASSWORD, password)
    )


def masked(text: str) -> str:
    for credential in find(text):
        text = text.replace(credential.secret, "***")
    return text
