"""A side is a detour if the sides before and after it agree, and it agrees with neither. It was then meant to."""

from __future__ import annotations

from contextlib import suppress

from symbayes.errors import CannotDerive
from symbayes.notation import tree
from symbayes.proofread.judging.customs import in_common_terms
from symbayes.proofread.judging.readings import HOLDS, readings_of
from symbayes.proofread.judging.setting import Setting


def is_detour(setting: Setting, side: int) -> bool:
    """Of a link that fails, for its left side (0) or its right (1)."""
    if setting.k is None or not 0 < (middle := setting.k + side) < len(setting.at.sides) - 1:
        return False
    if side not in setting.detours:
        beyond = (middle, middle + 1) if side else (middle - 1, middle)
        setting.detours[side] = _holds(setting, middle - 1, middle + 1) is True and _holds(setting, *beyond) is False
    return setting.detours[side]


def _holds(setting: Setting, first: int, last: int) -> bool | None:
    """Nothing, if the two sides cannot be compared."""
    left, right, relations = setting.at.sides[first], setting.at.sides[last], {*setting.at.chain.relations[first:last]}
    if isinstance(left, str) or isinstance(right, str) or not relations <= {"=", "∝"}:
        return None
    left, right, *_ = in_common_terms(tree.unbracketed(left), tree.unbracketed(right), *setting.sides)
    other = Setting((left, right), "∝" if "∝" in relations else "=", setting.at, setting.notes, setting.habits)
    with suppress(CannotDerive):
        return any(reading.status == HOLDS for reading in readings_of(other))
    return None
