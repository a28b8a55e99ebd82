"""Changes of variable that might turn a kernel into a family's."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, Integer, S

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.rational import Ring
from symbayes.algebra.written import Log, plain, substitute
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts


def shifts(kernel: Kernel, facts: Facts) -> list[Expr]:
    """`x^k/(b + x)^p` for a small whole `k` is elementary, as a sum of powers of `b + x`."""
    x, powers = kernel.x, {key.args[0]: k for key, k in kernel.statistics.items() if isinstance(key, Log)}
    if len(kernel.statistics) != 2 or powers.pop(x, None) not in (1, 2) or kernel.support.discrete:
        return []
    return [base for base, k in powers.items() if facts.sign(k) == -1 and x not in symbols_of(base - x)]


def centre_of(kernel: Kernel) -> Expr | None:
    """Of a kernel that is a power of a quadratic, times a power of the distance from its centre."""
    squares = [square for key in kernel.statistics if (square := kernel.square_in(key))]
    if len(squares) != 1 or len(kernel.statistics) != 2 or kernel.support.discrete:
        return None
    return squares[0][0]


def substitutions(kernel: Kernel) -> Iterator[Expr]:
    x, (lower, upper, discrete) = kernel.x, kernel.support
    if discrete:
        yield from [x - lower] if lower is not S.NegativeInfinity else []
        return
    if (centre := centre_of(kernel)) in (lower, upper):
        yield (x - centre) ** 2
    logged = [key.args[0] for key in kernel.statistics if isinstance(key, Log)]
    distances = [base for base in logged if x not in symbols_of(base - x) or x not in symbols_of(base + x)]
    others = [plain(key) for key in kernel.statistics if not isinstance(key, Log) and key != x]
    inner = {g for base in logged if base not in distances for g in Ring(base).generators if x in symbols_of(g)} - {x}
    if len(distances) + len(others) + len(inner) > 3 or any(kernel.square_in(key) for key in kernel.statistics):
        return
    if others and x in kernel.statistics and not others[0].is_Function:
        return  # two powers of x in the exponent: no substitution leaves just one
    if len(inner) + len(others) == 1:
        yield from inner or others
    if inner or len(distances) > 2:
        return
    for distance in distances:
        far = substitute(distance, {x: upper if distance.coeff(x) == 1 else lower})
        widths = [distance + other for other in distances if x not in symbols_of(distance + other)]
        yield distance / (widths[0] if widths else Integer(1) if far in INFINITIES or x in kernel.statistics else far)
