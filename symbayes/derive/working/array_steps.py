"""The lines of working that collect a kernel, or take an integral, where there are vectors or matrices."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.nodes import Identity
from symbayes.algebra.matrices.polynomials import is_nothing
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.written import Dotted, Exp, Factors, Negated, Transposed, plain
from symbayes.derive.working.wording import described, dotted, listed, side_by_side, sum_of
from symbayes.kernels.integrated import BY_WEIGHTS, Integrated
from symbayes.kernels.products import Factor, inverse
from symbayes.kernels.spaces.collect import Recognised
from symbayes.kernels.spaces.integrals import NormalisedArray
from symbayes.kernels.spaces.kernel import Completed, number_and_rest
from symbayes.kernels.spaces.powers import separated, shown, tidily_opened, varying_in
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw
from symbayes.model.working import Chain, Working


def show_square(chain: Chain, square: Completed) -> None:
    """Goes on from the sum of the terms, as an identity."""
    _show_centring(chain, square, sum_of, "=")
    free = [term for term in square.centred if square.x not in symbols_of(term)]
    if len(square.centred) - len(free) > 1 or square.remainder != Add(*free):
        constants = [*Add.make_args(square.constant), *free]
        chain.equals(
            sum_of([*_expanded(square), *filter(None, constants)]), "expand; collect the terms in {}", square.x
        )
    chain.equals(sum_of([square.square, *filter(None, Add.make_args(square.remainder))]), "complete the square")


def show_square_in_exponent(chain: Chain, square: Completed, wrap: Callable[[Expr], Expr]) -> None:
    """Goes on from a kernel that is the exponential of the terms. `wrap` makes that kernel from a sum."""
    _show_centring(chain, square, lambda terms: wrap(sum_of([t for t in terms if square.x in symbols_of(t)])), "∝")
    if (
        sum(square.x in symbols_of(term) for term in square.centred) > 1
        or square.remainder != 0
        and square.centred == square.terms
    ):
        chain.proportional(wrap(sum_of(_expanded(square))), "expand; drop terms free of {}", square.x)
        chain.proportional(wrap(square.square), "complete the square")


def _show_centring(chain: Chain, square: Completed, line: Callable[[list[Expr]], Expr], relation: str) -> None:
    if square.centred != square.terms:
        mean = next(node for node in subexpressions(Add(*square.centred)) if isinstance(node, nodes.ArrayMean))
        chain.then(relation, line(square.centred), "add and subtract {}; the cross terms sum to zero", mean)


def _expanded(square: Completed) -> list[Expr]:
    x = square.x
    second = _between(x, square.matrix, x)
    return [second] if is_nothing(square.linear) else [second, Negated(Factors(Integer(2), _between(x, square.linear)))]


def _between(x: Symbol, array: Expr, *last: Expr) -> Expr:
    number, rest = number_and_rest(array) if not isinstance(array, nodes.ArraySum) else (S.One, array)
    return side_by_side(number, Transposed(x), *([rest] if not isinstance(rest, Identity) else []), *last)


def show_completion(work: Working, square: Completed) -> None:
    """The identity that completes the square, on its own."""
    if not square.is_trivial:
        work.say("In the exponent, {} appears in", square.x)
        show_square(work.chain(sum_of(square.terms)), square)


def show_kernel(work: Working, chain: Chain, found: Recognised) -> None:
    """Carries a product on to the kernel, and names it."""
    collected, square = found.collected, found.collected.square
    if square and "square" in collected.kernel.statistics:
        show_square_in_exponent(chain, square, lambda inside: Exp(Negated(Factors(square.scale / 2, inside))))
    else:
        kernel = shown(collected.varying)
        reason = "collect exponents"
        if collected.kernel.x.space == nodes.DEFINITE and contains(plain(chain.last), nodes.Inner):
            reason = "a quadratic form is a trace; collect"
        elif square:
            reason = "matrix determinant lemma" if contains(chain.last, nodes.Det) else "take out the constant"
        if plain(kernel) != plain(chain.last) or isinstance(chain.last, Dotted):
            chain.proportional(kernel, reason)
    name = described(found.member)
    work.say(f"This is the kernel of {name.template}.", *name.formulas)


def as_kernel(factors: Sequence[Factor], names: Collection[Symbol] | None, facts: Facts) -> Expr:
    """The product as it is written; with `names`, only what depends on those."""
    whole = tidily_opened(factors, facts)
    return shown(whole if names is None else varying_in(whole, names))


def show_kernels(chain: Chain, terms: Iterable[Sequence[Factor]], varying: Sequence[Symbol], facts: Facts) -> None:
    """The whole densities of arrays are too long to be worth a line."""
    kernels = [kernel for factors in terms if (kernel := as_kernel(factors, varying, facts)) != 1]
    chain.proportional(dotted(kernels or [S.One]), f"leave out factors free of {listed(len(varying))}", *varying)


def show_law(work: Working, chain: Chain, normalised: NormalisedArray, law: Law) -> None:
    if isinstance(law, MixtureLaw):
        work.say(
            "Multiplied out, this is a sum of standard kernels. Each has a weight in proportion to its integral, so"
        )
    elif normalised.found is None:
        work.say("We leave the constant open, and give the density up to it:")
    else:
        show_kernel(work, chain, normalised.found)
        work.say("Hence")


def show_removal(work: Working, start: Expr, result: Integrated, left: Sequence[Symbol] | None, facts: Facts) -> Chain:
    """From `start`, a density that is this integral, to its kernel in the variables that are `left`, or its value."""
    x = result.variable
    if result.square:
        show_completion(work, result.square)
    if result.found:
        name = described(result.found.member)
        work.say(f"The factors in {{}} make up the kernel of {name.template}.", x, *name.formulas)
        work.say("Its integral over {} is the reciprocal of that density's constant, which leaves", x)
    elif result.method == "components":
        work.say("Each component of the mixture gives a standard kernel in {}. Adding up their integrals,", x)
    elif x is not None and x.is_Matrix:
        name = described(result.parts[0].found.member)  # type: ignore[union-attr]
        work.say(
            f"The integral over {{}} is a multiple of the mean of one entry under {name.template}, so",
            x,
            *name.formulas,
        )
    else:
        work.say("Summing over {}," if result.method == "listing" else "Integrating out {},", x)
    relation, chain = "=" if left is None else "∝", work.chain(start, varying=left or ())
    if result.method not in BY_WEIGHTS:
        outside, inside = separated(result.integrand, [x], facts)
        front, value = (as_kernel(part, left, facts) for part in (outside, [*result.factors, *inverse(outside)]))
        chain.then(relation, side_by_side(front, result.support.integral(as_kernel(inside, None, facts), x)))
        if 1 not in (front, value):
            chain.then(relation, Dotted(front, value))
    return chain.then(relation, as_kernel(result.factors, left, facts))
