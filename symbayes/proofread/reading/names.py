"""What the spelling of a name says about it."""

import re
from functools import lru_cache

from symbayes.notation.names import GREEK

_GREEK = re.compile(f"({'|'.join(name for name in GREEK.values() if name.islower())})(?![a-z])")


@lru_cache(maxsize=4096)
def small(name: str) -> str:
    """A capital is the variable whose value has the small letter."""
    return name[0].lower() + name[1:] if re.match(r"[A-Z](?![A-Za-z])", name) else name


def is_greek(name: str) -> bool:
    return bool(_GREEK.match(name))


def stem_of(letter: str) -> str:
    """`a` for `a_n` and `a0`."""
    return letter.partition("_")[0].rstrip("0123456789")
