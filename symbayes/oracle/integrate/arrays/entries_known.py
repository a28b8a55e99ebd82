"""The fit of a vector's weight once some of its entries are known."""

from __future__ import annotations

from random import Random

from flint import arb

from symbayes.errors import CannotDerive
from symbayes.oracle.evaluate.arrays.numbers import Value, column, entries
from symbayes.oracle.integrate.arrays.fits import Counts, Function, KernelFit, KernelSum, Listed, Simplex


class Partly(KernelFit):
    """A vector with some entries known: the law of the others, and how to put the whole vector together."""

    def __init__(self, others: KernelFit, whole: Function) -> None:
        self.others, self.whole = others, whole

    def mean(self, function: Function) -> Value:
        return self.others.mean(lambda part: function(self.whole(part)))

    def draw(self, random: Random) -> Value:
        return self.whole(self.others.draw(random))


def given_entries(fit: KernelFit, known: dict[int, arb]) -> KernelFit:
    """The weight is held at the known entries; probabilities and counts share out what those leave."""
    if isinstance(fit, KernelSum):
        raise CannotDerive("the checker cannot hold an entry of a mixture fixed")
    size = fit.centre.nrows() if isinstance(fit, Counts) else fit.size
    free, taken = [k for k in range(size) if k not in known], sum(known.values(), arb(0))

    def whole(part: Value) -> Value:
        cells = dict(zip(free, entries(part), strict=True))
        room = 1 - taken if isinstance(fit, Simplex) else 1
        return column([known[k] if k in known else cells[k] * room for k in range(size)])

    if isinstance(fit, Simplex) and len(free) == 1:
        return Partly(Listed(lambda _: arb(0), [arb(1)]), whole)
    if not isinstance(fit, Counts):
        return Partly(type(fit)(lambda part: fit.weight(whole(part)), len(free)), whole)  # type: ignore[call-arg]
    share = sum(fit.shares[k] for k in free)
    return Partly(
        Counts(fit.count - taken, [fit.shares[k] / share for k in free], fit.prior and fit.prior * share), whole
    )
