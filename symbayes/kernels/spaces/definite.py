"""The kernel of a positive definite matrix: a power of its determinant, and a trace."""

from __future__ import annotations

from collections.abc import Collection

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, scaled_chain, terms_of, times, trace
from symbayes.algebra.matrices.nodes import ArraySymbol, Identity, ShortArray
from symbayes.algebra.matrices.polynomials import NotPolynomial, split_off
from symbayes.algebra.matrices.statistics import sample_total
from symbayes.algebra.matrices.words import expanded_chain, symmetrised
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.samples import Total
from symbayes.algebra.tidy import size
from symbayes.families.array_family import ArrayKernel
from symbayes.kernels.products import Factor
from symbayes.kernels.spaces.kernel import Collected, Singular, need_definite
from symbayes.model.facts import Facts

LONG_MATRIX = 32


def of_matrix(
    powers: list[Factor], terms: list[Expr], x: ArraySymbol, facts: Facts, unknown: Collection[Symbol]
) -> Collected:
    if any(base != nodes.Det(x) or x in symbols_of(exponent) for base, exponent in powers):
        raise NotPolynomial
    traces: dict[Expr, list[Expr]] = {}
    for term in sorted(terms, key=lambda term: _place_in_scale(term, x, unknown)):
        coefficient, core = split_off(-2 * term, x)
        for letter, partner in _partners(core, x):
            traces.setdefault(letter, []).append(times(coefficient, partner))
    if len(traces) != 1:
        raise NotPolynomial if traces else Singular("nothing bounds {}, so the integral over it is infinite", x)
    ((letter, parts),) = traces.items()
    matrix = _shortened(symmetrised(added(*parts)), letter != x, unknown)
    exponent = facts.tidy(Add(*(exponent for _, exponent in powers)))
    kernel = ArrayKernel(x, {"log_det": exponent, "linear" if letter == x else "inverse": matrix})
    varying = [(nodes.Det(x), exponent), (S.Exp1, -trace(times(matrix, letter)) / 2)]
    return Collected(kernel, varying, [], need_definite(matrix, x, facts))


def _place_in_scale(term: Expr, x: Symbol, unknown: Collection[Symbol]) -> tuple[bool, bool, int]:
    """The prior's scale comes first, then the data's."""
    core = split_off(term, x)[1]
    return (
        bool(symbols_of(core).intersection(unknown) - {x}),
        not isinstance(core, nodes.Trace),
        len(symbols_of(core)) + 9 * core.has(Total),
    )


def _partners(core: Expr, x: Symbol) -> list[tuple[Expr, Expr]]:
    """Each `(x or x^-1, A)` of a number that is a sum of traces of `A` times that."""
    if isinstance(core, Total):
        coefficient, inner = split_off(core.body, x)
        return [(letter, sample_total(times(coefficient, part), core.plate)) for letter, part in _partners(inner, x)]
    if not isinstance(core, nodes.Inner | nodes.Trace):
        raise NotPolynomial
    chain, found = core.args if isinstance(core, nodes.Inner) else scaled_chain(core.args[0])[1], []
    for coefficient, word in expanded_chain(chain, lambda part: x in symbols_of(part)):
        places = [k for k, letter in enumerate(word) if x in symbols_of(letter)]
        if len(places) != 1 or word[places[0]] not in (x, nodes.Inverse(x)) or x in symbols_of(coefficient):
            raise NotPolynomial
        k = places[0]
        found.append((word[k], times(coefficient, Identity(x.shape[0]), *word[k + 1 :], *word[:k])))
    return found


def _shortened(matrix: Expr, is_inverse: bool, unknown: Collection[Symbol]) -> Expr:
    """A name for the part of a long scale matrix that no unknown enters."""
    fixed = [term for term in terms_of(matrix) if not symbols_of(term).intersection(unknown)]
    others = [term for term in terms_of(matrix) if term not in fixed]
    if len(fixed) < 2 or size(matrix) < LONG_MATRIX and not others:
        return matrix
    return added(ShortArray(added(*fixed), "Psi_n" if is_inverse else "T_n").reduced(), *others)
