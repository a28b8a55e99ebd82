"""What one cell of a table looks like."""

import re
import unicodedata
from collections.abc import Sequence

Row = Sequence[str]

LOOKS_NUMERIC = re.compile(r"\s*[-+−]?[.,]?\d[\d.,eE+\-\s]*")
# "None" and "-" may name a group, but are no numbers.
NO_LABEL = r"na|n/a|#n/a|nan|null|[.?]"
NO_NUMBER = rf"{NO_LABEL}|none|[-–—]"
# As R, Python and the commoner translations of Excel write them, and as people type them.
TRUTHS = dict.fromkeys("true wahr vrai verdadero vero verdadeiro waar sant prawda истина yes".split(), 1)  # noqa: SIM905
TRUTHS |= dict.fromkeys("false falsch faux falso onwaar falskt fałsz ложь no".split(), 0)  # noqa: SIM905
_VALUE = re.compile(rf"{LOOKS_NUMERIC.pattern}|\s*(?:{NO_NUMBER}|{'|'.join(TRUTHS)})\s*", re.I)


def plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\ufeff", "").replace("\u200b", "").split())


def is_filled(row: Row) -> bool:
    return any(map(str.strip, row))


def filled_width(row: Row) -> int:
    return max((k for k, cell in enumerate(row, 1) if cell.strip()), default=0)


def has_value(row: Row) -> bool:
    """A number, a truth value, or the mark of a missing one."""
    return any(map(_VALUE.fullmatch, row))
