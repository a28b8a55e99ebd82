"""What a loss aims at, and so which values an estimate may take."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, Rational, S, Symbol, log

from symbayes.algebra.conditions import Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Label, contains, subexpressions, symbols_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import substitute
from symbayes.errors import DoesNotExist
from symbayes.kernels.equations import roots_of
from symbayes.kernels.inversion import invert
from symbayes.kernels.regions import as_cases, switches
from symbayes.model.facts import Facts

NEARBY = Rational(1, 10**12)
_DOMAINS = (Support(), Support(S.Zero), Support(S.Zero, S.One))  # of the estimate itself, its log and its logit


def aim_of(loss: Expr, t: Symbol, x: Symbol, facts: Facts) -> Expr:
    """`g(x)`, if the loss vanishes only at `t = g(x)`; otherwise `x`. `facts` place `x`, and leave `t` free."""
    if contains(loss, Label) or _value(loss, t, x, facts) == 0:
        return x
    zeros: list[Expr] = []
    for part, root in _candidates(loss, t, facts):
        for at, formula in ((root, loss.xreplace({part: S.Zero})), (-root, loss)):
            if _value(formula, t, at, facts) == 0 and not any(same(at, other) for other in zeros):
                zeros.append(at)
    if len(zeros) != 1 or x not in symbols_of(zeros[0]):
        return x
    beside = (_value(loss, t, zeros[0] + step, facts) for step in (NEARBY, -NEARBY))
    return x if any(_has_zero_case(value) for value in beside) else zeros[0]


def values_of(aim: Expr, x: Symbol, hull: Support, facts: Facts) -> Support:
    """An interval that holds the values of the aim: the smallest, if the aim is monotone."""
    if inverse := invert(aim, x, hull, facts):
        return Support(inverse.lower, inverse.upper)
    side = facts.side(aim)
    return Support(S.Zero if side == 1 else S.NegativeInfinity, S.Zero if side == -1 else S.Infinity)


def _candidates(loss: Expr, t: Symbol, facts: Facts) -> Iterator[tuple[Expr, Expr]]:
    """Each difference within the loss, with each estimate that makes it vanish."""
    for node in dict.fromkeys(subexpressions(loss)):
        if isinstance(node, Relation):
            part = node.left - node.right
        elif node.is_Add or node is loss or isinstance(node, log):
            part = node
        else:
            continue
        found = (roots_of(part, t, facts.within(t, domain)) for domain in _DOMAINS if t in symbols_of(part))
        yield from ((part, root) for root in next(filter(None, found), ()))


def _value(loss: Expr, t: Symbol, at: Expr, facts: Facts) -> Expr:
    try:
        return facts.tidy(facts.data.put_in(substitute(loss, {t: at})))
    except DoesNotExist:
        return S.NaN


def _has_zero_case(value: Expr) -> bool:
    switch = next((node for name in symbols_of(value) for node in switches(value, name)), None)
    if switch is None:
        return bool(value == 0)
    return any(_has_zero_case(value.xreplace({switch: case})) for case in as_cases(switch)[::2])
