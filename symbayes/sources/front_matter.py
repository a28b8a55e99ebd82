"""The `key: value` lines at the top of a handout.

They look like YAML, but a value is taken as typed: YAML would refuse `Sheet 1: priors` and cut `Sheet #1` short.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from symbayes.errors import suggestion
from symbayes.outcome import Outcome

TEXT_KEYS = ("title", "subtitle", "author", "date")
PATH_KEYS = ("preamble", "templates")
EXAM_KEYS = ("name-box", "answer-lines")
CHOICES = {
    "digits": tuple(str(count) for count in range(1, 16)),
    "detail": ("full", "brief", "answer"),
    "density": ("p", "f"),
    "brackets": ("square", "round"),
}
MAX_ANSWER_LINES = 20
_KEYS = (*TEXT_KEYS, *PATH_KEYS, *CHOICES, *EXAM_KEYS, "header-includes")
_SPELLINGS = {"authors": "author", "name_box": "name-box", "answer_lines": "answer-lines"}
# Keys of Pandoc, Quarto, R Markdown and site builders, which only look like slips for ours.
_OF_OTHERS = re.compile(
    r"template|data|dates?[-_]?\w+|(?:sub)?title[-_]\w+|(?:short|page|link|sub)[-_]?(?:title|author|date)|updated?"
    r"|auth|authoring|author[-_]\w+|table|tile|details|answers?|name|header|default|draft|\w+[-_](?:title|date|author)"
)
_FIELD = re.compile(r"""(["']?)([^\s"':#\[\]{},-][^"':]*?)\1\s*:(.*)""")
_COMPUTED = re.compile(r"today|now|last-modified|\\today|.*`(?:r|\{\w+\}) .*`.*")
_NESTED_KEY = re.compile(r"([\w-]+):(?: (.*))?")
_QUOTED = re.compile(r"""(?:["“]((?:[^"“”\\]|\\.)*)["”]|'((?:[^']|'')*)')(?:\s+#.*)?""")


class Field(NamedTuple):
    value: str
    line: int


def read_front_matter(text: str, first_line: int) -> tuple[dict[str, Field], list[Outcome]]:
    """The fields that we know, and the faults. Other tools' keys are left alone, unless they look like a slip."""
    known: dict[str, Field] = {}
    faults = []
    for key, lines, number in _entries(text, first_line):
        if key not in _KEYS:
            is_near = len(key) < 13 and not _OF_OTHERS.fullmatch(key)
            if not key:
                faults.append(Outcome(number, "", error="a line of front matter has the form key: value"))
            elif is_near and (hint := suggestion(key, _KEYS[:-1])):
                faults.append(Outcome(number, "", error=f"the front matter has no key {key}{hint}"))
        elif key in known:
            faults.append(Outcome(number, "", error=f"the front matter gives {key} twice"))
        else:
            known[key] = Field(_value(key, lines), number)
    for key, (value, number) in list(known.items()):
        if allowed := unless_allowed(key, value):
            faults.append(Outcome(number, "", error=f"{key} must be {allowed}, not {value or 'empty'}"))
        if allowed or not value:
            del known[key]
    return known, sorted(faults, key=lambda fault: fault.line)


def unless_allowed(key: str, value: str) -> str:
    """What the value must be, in words; nothing if it is that."""
    if key == "answer-lines" and value not in map(str, range(MAX_ANSWER_LINES + 1)):
        return f"a whole number from 0 to {MAX_ANSWER_LINES}"
    if key in CHOICES and value not in CHOICES[key]:
        return "a whole number from 1 to 15" if key == "digits" else " or ".join(CHOICES[key])
    return ""


def _entries(text: str, first_line: int) -> list[tuple[str, list[str], int]]:
    """Each outermost key, the lines of its value, and its line. A line that is neither has an empty key."""
    entries: list[tuple[str, list[str], int]] = []
    margin = re.match(r"(?:\s*\n)?([ \t]*)", text)[1]  # type: ignore[index]
    for number, line in enumerate(text.split("\n"), first_line):
        line = line.removeprefix(margin)
        if not line.strip() or line.startswith("#"):
            continue
        if entries and entries[-1][0] and (line[0].isspace() or line[0] in "-]}" or _is_open(entries[-1][1])):
            entries[-1][1].append(line)
        elif found := _FIELD.fullmatch(line):
            entries.append((_SPELLINGS.get(found[2].lower(), found[2].lower()), [found[3].strip()], number))
        else:
            entries.append(("", [], number))
    return entries


def _is_open(lines: list[str]) -> bool:
    """Whether it is a list or a mapping in brackets, with a line still to come."""
    return lines[0][:1] in ("[", "{") and lines[-1].rstrip()[-1] in ",[{"


def _value(key: str, lines: list[str]) -> str:
    first, *rest = (line.strip() for line in lines)
    is_block = re.fullmatch(r"[|>][-+]?", first) is not None
    if key == "header-includes":
        return "\n".join(_unquoted(line.removeprefix("- ")) for line in (first, *rest))
    rest = [line for line in rest if is_block or not line.startswith("#")]
    whole = " ".join(rest if is_block else [first, *rest]).strip()
    if key in ("author", "name-box") and whole[:1] in ("[", "{") and whole[-1] in "]}":
        value = ", ".join(_in_brackets(whole))
    elif not first and rest and (rest[0].startswith("-") or _NESTED_KEY.fullmatch(rest[0]) and key != "title"):
        value = ", ".join(_names(lines[1:]))
    else:
        value = _unquoted(whole)
    if key == "date" and _COMPUTED.fullmatch(value):
        return ""
    return value if key in TEXT_KEYS else value.partition(" #")[0].strip()


def _in_brackets(text: str) -> list[str]:
    item = r"""("[^"]*"|'[^']*'|[^,\[\]{}]+)"""
    found = re.findall(rf"\bname:\s*{item}" if "{" in text else rf"\s*{item}", text)
    return [_unquoted(name.strip()) for name in found if name.strip()]


def _names(lines: list[str]) -> Iterator[str]:
    """The items of a list. Of one with keys, as a Quarto author has, only its own name counts."""
    rows = [re.match(r"(\s*(-\s+)?)(.*)", line.rstrip()) for line in lines if not line.lstrip().startswith("#")]
    entries = [(len(row[1]), bool(row[2]), row[3]) for row in rows if row]
    depth, key = entries[0][0], ""
    name: list[str] = []
    for indent, is_item, text in entries:
        keyed = _NESTED_KEY.fullmatch(text)
        if indent <= depth:
            if is_item and name:
                yield " ".join(name)
                name = []
            key = keyed[1] if keyed else "name"
        if text.startswith("{") and indent <= depth:
            name += _in_brackets(text)
        elif key == "name" and (value := (keyed[2] or "").strip("|>") if keyed else text):
            name.append(_unquoted(value.strip()))
    yield from [" ".join(name)] if name else []


def _unquoted(value: str) -> str:
    found = _QUOTED.fullmatch(value)
    if not found:
        return value
    return found[2].replace("''", "'") if found[1] is None else re.sub(r'\\(["\\])', r"\1", found[1])
