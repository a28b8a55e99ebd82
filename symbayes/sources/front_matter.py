"""The `key: value` lines at the top of a handout.

They look like YAML, but a value is taken as typed: YAML would refuse `Sheet 1: priors` and cut `Sheet #1` short.
"""

import re
from typing import NamedTuple

from symbayes.errors import suggestion
from symbayes.outcome import Outcome

TEXT_KEYS = ("title", "subtitle", "author", "date")
PATH_KEYS = ("preamble", "templates")
CHOICES = {
    "digits": tuple(str(count) for count in range(1, 16)),
    "detail": ("full", "brief", "answer"),
    "density": ("p", "f"),
    "brackets": ("square", "round"),
}
_KEYS = (*TEXT_KEYS, *PATH_KEYS, *CHOICES)
_FIELD = re.compile(r"([\w-]+)\s*:(.*)")
_QUOTED = re.compile(r"""(?:["“]((?:[^"“”\\]|\\.)*)["”]|'((?:[^']|'')*)')(?:\s+#.*)?""")


class Field(NamedTuple):
    value: str
    line: int


def read_front_matter(text: str, first_line: int) -> tuple[dict[str, Field], list[Outcome]]:
    """The fields that we know, and the faults. Other tools' keys are left alone, unless they look like a slip."""
    fields, faults = _raw_fields(text, first_line)
    known = {}
    for key, field in fields.items():
        value = field.value if key in TEXT_KEYS else field.value.partition(" #")[0].strip()
        if key not in _KEYS:
            hint = suggestion(key, _KEYS)
            if hint and len(key) <= max(map(len, _KEYS)) + 1:
                faults.append(Outcome(field.line, "", error=f"the front matter has no key {key}{hint}"))
        elif key in CHOICES and value not in CHOICES[key]:
            allowed = "a whole number from 1 to 15" if key == "digits" else " or ".join(CHOICES[key])
            faults.append(Outcome(field.line, "", error=f"{key} must be {allowed}, not {value or 'empty'}"))
        elif value:
            known[key] = Field(value, field.line)
    return known, faults


def _raw_fields(text: str, first_line: int) -> tuple[dict[str, Field], list[Outcome]]:
    fields: dict[str, Field] = {}
    faults = []
    key = None
    for number, line in enumerate(text.split("\n"), first_line):
        if not line.strip() or line.startswith("#"):
            continue
        if found := _FIELD.fullmatch(line):
            key, value = found[1].lower(), found[2].strip()
            if key in fields:
                faults.append(Outcome(number, "", error=f"the front matter gives {key} twice"))
            fields[key] = Field("" if re.fullmatch(r"[|>][-+]?", value) else _unquoted(value), number)
        elif key and (line[0].isspace() or line[0] == "-"):
            item = line.strip()
            pieces = (fields[key].value, _unquoted(item.removeprefix("- ")))
            joint = ", " if item.startswith("- ") else " "
            fields[key] = fields[key]._replace(value=joint.join(filter(None, pieces)))
        else:
            faults.append(Outcome(number, "", error="a line of front matter has the form key: value"))
    return fields, faults


def _unquoted(value: str) -> str:
    found = _QUOTED.fullmatch(value)
    if not found:
        return value
    return found[2].replace("''", "'") if found[1] is None else re.sub(r'\\(["\\])', r"\1", found[1])
