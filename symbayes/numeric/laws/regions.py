"""Sets of highest density."""

from __future__ import annotations

from collections.abc import Callable

from symbayes.errors import CannotDerive
from symbayes.numeric.balls import HALF, ONE, ZERO, Ball
from symbayes.numeric.integrate.charts import ascending
from symbayes.numeric.laws.tails import Atoms
from symbayes.numeric.search.brackets import middle, monotone_root
from symbayes.numeric.search.profiles import Profile, Span, merged

Mass = Callable[[list[Span]], Ball]
"""By how much a set's mass exceeds the level."""


def densest(profile: Profile, excess: Mass, goal: int) -> list[Span]:
    flats = [part for part in profile.segments if not part.direction and part.start.height > 0]
    for height in ascending([part.start.height.mid() for part in flats]):
        margin = height * profile.tie
        higher, including = profile.above(height + margin), profile.above(height - margin)
        if not excess(higher) > 0 and not excess(including) < 0:
            level = [(part.start.x, part.end.x) for part in flats if abs(part.start.height - height) < margin]
            return _with_part_of(higher, merged(level, 0), -excess(higher) / height)
    heights = [knot.height for knot in profile.knots if knot.height > 0 and knot.height.is_finite()]
    logs = [height.log().mid() for height in heights] or [ZERO]
    grid = ascending([*logs, *((max(logs) - drop).mid() for drop in (0.25, 1.25, 2.5, 5, 15))])
    found = monotone_root(lambda log: -excess(profile.above(log.exp().mid())), grid, goal)
    return profile.above(found.exp().mid())


def _with_part_of(spans: list[Span], plateaus: list[Span], width: Ball) -> list[Span]:
    """Any part of a plateau would do: that beside a higher stretch is taken, or else the middle."""
    added = []
    for lower, upper in plateaus:
        if not width > 0:
            break
        if not width < upper - lower:
            added.append((lower, upper))
        elif any(end.overlaps(lower) for _, end in spans):
            added.append((lower, lower + width))
        elif any(start.overlaps(upper) for start, _ in spans):
            added.append((upper - width, upper))
        else:
            added.append(((lower + upper - width) * HALF, (lower + upper + width) * HALF))
        width -= upper - lower
    return merged(sorted(spans + added, key=lambda span: span[0].mid()), 0)


def likeliest_integers(profile: Profile, excess: Mass) -> list[Span]:
    """The integers of mass at least `k`, for the largest `k` that reaches the level. Tied values go in together."""
    enough, too_high, leaps = ZERO, (profile.top * 2).mid(), 0
    while too_high - enough > too_high * profile.tie:
        leaps += enough.is_zero()
        if leaps > 24:
            raise CannotDerive("the masses do not add up to the level")
        height = middle(enough, too_high, leaps)
        enough, too_high = (enough, height) if excess(profile.above(height)) < 0 else (height, too_high)
    return profile.above(enough * (ONE - 4 * profile.tie))


def heaviest_atoms(atoms: Atoms, level: Ball) -> tuple[list[int], Ball]:
    """The positions of the fewest atoms that reach the level, ties included, and the mass still lacking."""
    chosen: list[int] = []
    for index in sorted(range(len(atoms.masses)), key=lambda i: -atoms.masses[i].mid()):
        if chosen and not level > 0 and atoms.masses[index] < atoms.masses[chosen[-1]]:
            break
        chosen.append(index)
        level -= atoms.masses[index]
    return sorted(chosen), level
