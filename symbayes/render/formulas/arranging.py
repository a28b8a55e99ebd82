"""From SymPy's sums, products and powers back up to the form in which a person would write them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Abs, Add, Expr, Integer, Mul, Pow, Rational, S, exp

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import AtMost, Cases, Indicator
from symbayes.algebra.nodes import At, contains
from symbayes.algebra.queries import Query
from symbayes.algebra.samples import Aggregate, Mean, ProductOver, Total, loose_elements
from symbayes.algebra.special import Choose
from symbayes.algebra.written import Decimal, Exp, Factors, Fraction, Log, Negated, Raised, Root, Terms
from symbayes.render.formulas.numbers import decimal_text
from symbayes.render.formulas.ordering import (
    Rank,
    is_name,
    is_negative,
    loose_names,
    names_in,
    ordered_terms,
    ranks,
    size,
)
from symbayes.render.formulas.regrouping import (
    with_differences_of_squares,
    with_incomplete_gammas,
    with_scales_under_roots,
)
from symbayes.render.formulas.typed import in_typed_scale, is_like_typed, typed_divisor
from symbayes.render.notation import Notation

# The places in a product, from left to right.
NUMBER, CONSTANT, CHOICE, LETTER, SURD, BRACKET, FUNCTION, VARIABLE, EXPONENTIAL, QUERY, LOGARITHM, SWITCH, OPERATOR = (
    range(13)
)
_OPERATORS = (Total, ProductOver, Binder)
_SHORT_KERNEL = 9  # nodes


class Power(NamedTuple):
    base: Expr
    exponent: Expr

    def written(self) -> Expr:
        if self.base is S.Exp1:
            return Exp(self.exponent) if self.exponent is not S.One else self.base
        if self.exponent is S.One:
            return self.base
        return Root(self.base) if self.exponent is S.Half else Raised(self.base, self.exponent)


def as_written(expr: Expr, notation: Notation, inline: bool = False) -> Expr:
    """The outermost sum, product or power in written nodes. `inline` is for an exponent, where fractions are flat."""
    if expr in notation.typed:
        typed = notation.typed[expr]
        return as_written(typed, notation, inline) if typed.is_Mul and typed != expr else typed
    if expr.is_Add:
        return _sum(expr, notation, inline)
    return _term(expr, notation, inline)


def is_square(expr: Expr) -> bool:
    """Whether it is a variable declared as a square, like `sigma^2`."""
    return bool(expr.is_Symbol and expr.name.endswith("^2"))


def _sum(expr: Expr, notation: Notation, inline: bool) -> Expr:
    terms = [term for _, term in ordered_terms([(_is_subtracted(term), term) for term in expr.args], notation)]
    denominators = [_spread_denominator(term, inline) for term in terms]
    coefficients = [abs(term.args[0]) for term in terms if term.is_Mul and term.args[0].is_Rational]
    has_typed_constant = any(term.is_Rational and is_like_typed(term, notation) for term in terms)
    in_decimals = all(10**6 % number.q == 0 for number in coefficients)
    if has_typed_constant or in_decimals and any(_decimal_coefficient(number, notation) for number in coefficients):
        denominators = [1] * len(terms)
    # SymPy spreads the 2 of `(a + b)/2` over the terms. Other denominators are gathered only if every term has them.
    is_whole = all(denominator > 1 and max(denominators) % denominator == 0 for denominator in denominators)
    shared = max(denominators) if is_whole else 2
    sharing = [term for term, denominator in zip(terms, denominators, strict=True) if is_whole or denominator == 2]
    if len(sharing) < 2:
        return Terms(*(_term(term, notation, inline) for term in terms))
    if is_whole and (scale := shared / typed_divisor(shared * expr, notation)) != shared:
        return (
            Fraction(scale * expr, scale) if scale != 1 else Terms(*(_term(term, notation, inline) for term in terms))
        )
    if is_whole and not all(map(_is_subtracted, terms)):
        common, rest = (shared * expr).primitive()
        return Fraction(rest if common == 1 else Factors(common, rest), Integer(shared))
    sharing.sort(key=_is_subtracted)
    negative = all(map(_is_subtracted, sharing))
    numerator = Terms(*(_term(term, notation, inline, -shared if negative else shared) for term in sharing))
    fraction = Negated(Fraction(numerator, Integer(shared))) if negative else Fraction(numerator, Integer(shared))
    kept = [term for term in terms if term is sharing[0] or term not in sharing]
    written = [fraction if term is sharing[0] else _term(term, notation, inline) for term in kept]
    return Terms(*written) if len(written) > 1 else fraction


def _term(term: Expr, notation: Notation, inline: bool, scale: int = 1) -> Expr:
    subtracted, product = _product(term, notation, inline, scale)
    return Negated(product) if subtracted else product


def _is_subtracted(term: Expr) -> bool:
    flips = sum(map(is_all_negative, term.args)) if term.is_Mul else 0
    return is_negative(term) != bool(flips % 2)


def is_all_negative(expr: Expr) -> bool:
    return bool(expr.is_Add and all(map(is_negative, expr.args)))


def _spread_denominator(term: Expr, inline: bool) -> int:
    """The denominator of a small term that is otherwise no fraction, else 1."""
    number, *_ = factors = Mul.make_args(term)
    if not number.is_Rational or number.q == 1 or size(term) > 12 or not inline and contains(term, _OPERATORS):
        return 1
    is_fraction = any(factor.is_Pow and is_negative(factor.exp) for factor in factors)
    return 1 if is_fraction else int(number.q)


def _decimal_coefficient(
    number: Rational, notation: Notation, powers: Sequence[Power] = (), inline: bool = False
) -> str | None:
    """Among decimals, a letter is divided only by a number that was typed: `0.04 n`, but `x/5`."""
    letter = powers[0].base if len(powers) == 1 and powers[0].base.is_Symbol and powers[0].exponent == 1 else None
    is_typed, is_divisor = number in notation.decimals, letter is None or number.q in notation.whole_numbers
    is_rate = is_typed and inline and letter is not None and letter.name in notation.random - notation.data
    simple = number.q <= 2 and number.p < 4 and not is_rate or number.p == 1 and is_divisor and not is_typed
    return None if simple or number.q == 1 else decimal_text(number, notation)


def _product(expr: Expr, notation: Notation, inline: bool, scale: int = 1) -> tuple[bool, Expr]:
    """Whether the product is negative, and the product without its sign."""
    factors = with_incomplete_gammas(in_typed_scale(expr, notation), notation)
    factors = with_differences_of_squares(with_scales_under_roots(factors, notation))
    number = factors.pop(0) if factors[0].is_Rational else S.One
    top, bottom = number.p * scale, number.q
    if not factors:
        magnitude = Rational(abs(top), bottom)
        is_half = magnitude is S.Half and magnitude not in notation.decimals
        return top < 0, Fraction(S.One, Integer(2)) if is_half else magnitude
    if len(factors) == 1 and abs(top) == bottom == 1 and not (factors[0].is_Pow or factors[0].is_Add):
        return top < 0, factors[0]
    powers = []
    for factor in factors:
        base, exponent = _as_power(factor)
        if base.is_Add and exponent.is_Integer and _reads_better_negated(base, exponent.p, top < 0, notation):
            base, top = -base, -top if exponent.p % 2 else top
        if base.is_Add and exponent in (1, -1) and _is_half_of_sum(base):
            base = 2 * base
            top, bottom = (top, 2 * bottom) if exponent is S.One else (2 * top, bottom)
        powers.append(Power(base, exponent))
    return top < 0, _fraction(Rational(abs(top), bottom), powers, notation, inline)


def _is_half_of_sum(terms: Expr) -> bool:
    return all(_spread_denominator(term, inline=True) == 2 for term in terms.args)


def _as_power(factor: Expr) -> Power:
    if isinstance(factor, exp):
        return Power(S.Exp1, factor.args[0])
    if not factor.is_Pow:
        return Power(factor, S.One)
    base, exponent = factor.args
    if isinstance(base, Abs) and base.args[0].is_Symbol and not exponent.is_Number:
        return Power(base.args[0] ** 2, exponent / 2)  # as the variance was written
    inner = Mul.make_args(base)
    if exponent.is_Rational and all(part.is_Pow and part.exp.is_Integer and part.exp.p < 0 for part in inner):
        return Power(Mul(*(Pow(part.base, -part.exp) for part in inner)), -exponent)
    is_quotient = len(inner) > 1 and any(part.is_Pow and part.exp == -1 for part in inner)
    if is_quotient and not exponent.is_Number and exponent.is_Mul and exponent.args[0].is_negative:
        return Power(1 / base, -exponent)
    return Power(base, exponent)


def _reads_better_negated(terms: Expr, exponent: int, has_sign: bool, notation: Notation) -> bool:
    """`-a - 1` gives up its sign, `theta - 1` takes one in, and `(mu - x)^2` puts the observation first."""
    if is_all_negative(terms):
        return True
    if exponent % 2:
        is_complement = len(terms.args) == 2 and terms.args[0] is S.NegativeOne
        is_mostly_negative = 2 * sum(map(is_negative, terms.args)) > len(terms.args)
        is_unknown = names_in(terms) & notation.random - notation.data
        return bool(has_sign and (is_complement and is_unknown or is_mostly_negative and exponent > 0))
    if terms.args[0] is S.NegativeOne and len(terms.args) == 2 and terms.args[1].is_Symbol:
        return bool(terms.args[1].name in notation.random and notation.holds(AtMost(terms.args[1], S.One)))
    if contains(terms, At) and (outcome := _outcome(terms, notation)) is not None:
        return is_negative(outcome)
    subtracted = [term for term in terms.args if is_negative(term)]
    if len(subtracted) != 1:
        return False
    if names_in(terms) & notation.random <= notation.data and _is_a_distance_to_a_bound(terms, notation):
        return False
    taken, kept = -subtracted[0], Terms(*(term for term in terms.args if term is not subtracted[0]))
    observations = notation.random & notation.data
    if not (taken.is_Symbol or loose_elements(taken)) or not names_in(kept) or not names_in(taken) <= observations:
        return False
    rivals = {member.name for member in loose_elements(kept)} if loose_elements(taken) else names_in(kept)
    return observations.isdisjoint(rivals)


def _is_a_distance_to_a_bound(terms: Expr, notation: Notation) -> bool:
    """Whether the model makes it positive, as it does `c - x` for an observation below `c`."""
    is_open = len(terms.args) == 2 and not any(name in notation.values for name in terms.free_symbols)
    return bool(is_open and not loose_elements(terms) and notation.holds(AtMost(S.Zero, terms)))


def _outcome(terms: Expr, notation: Notation) -> Expr | None:
    """The term of a deviation that the others predict: the variable declared last, at its latest position."""

    def lateness(term: Expr) -> tuple[int, Expr]:
        name = term.as_coeff_Mul()[1]
        member = name.body if isinstance(name, Mean) else name
        if not member.is_Symbol or (owner := member.name.partition("[")[0]) not in notation.random:
            return -1, S.Zero
        offset = member.indices[0].as_coeff_Add()[0] if isinstance(member, At) else S.Zero
        return notation.order.get(owner, -1), offset if member is name else S.NegativeInfinity

    latest = max(terms.args, key=lateness)
    return latest if lateness(latest)[0] >= 0 else None


def _fraction(number: Rational, powers: list[Power], notation: Notation, inline: bool) -> Expr:
    parts = [part for power in powers for part in power]
    unknowns = frozenset().union(*map(names_in, parts)) & notation.random - notation.data
    is_density = not all(exponent.is_Rational for _, exponent in powers)
    observed = frozenset().union(*map(loose_names, parts if is_density else ())) & notation.random
    variables = unknowns or observed
    has_kernel = any(base is S.Exp1 and names_in(exponent) & variables for base, exponent in powers)
    lowerable = [power for power in powers if _may_go_below(power, unknowns, has_kernel, notation)]
    if number.q == 1 and all(_is_happy_above(power) for power in lowerable):
        lowerable = []
    above = [power for power in powers if power not in lowerable]
    below = [Power(base, -exponent) for base, exponent in lowerable]
    number = _with_surd_below(number, above, below)
    if text := _decimal_coefficient(number, notation, powers, inline):
        above.append(Power(Decimal(text), S.One))
    else:
        above += [Power(Integer(number.p), S.One)] if number.p != 1 else []
        below += [Power(Integer(number.q), S.One)] if number.q != 1 else []
    top, bottom = (_placed(side, variables, notation) for side in (above, below))
    if not bottom:
        return _side_by_side(top)
    before, top, after = ([], top, []) if inline else _beside_fraction(top, bottom)
    if len(top) == len(bottom) == 1 and all(_is_plain_root(side[0][1]) for side in (top, bottom)):
        fraction = Root(Fraction(top[0][1].base, bottom[0][1].base))
    else:
        fraction = Fraction(_side_by_side(top), _side_by_side(bottom))
    return _side_by_side([*before, (0, Power(fraction, S.One)), *after])


def _is_plain_root(power: Power) -> bool:
    return power.exponent is S.Half and power.base is not S.Exp1 and not is_square(power.base)


def _may_go_below(power: Power, unknowns: frozenset[str], has_kernel: bool, notation: Notation) -> bool:
    """A kernel keeps its powers on the line, as in `theta^-3 exp(-2/theta)`."""
    base, exponent = power
    if base is S.Exp1 or not (is_negative(exponent) or is_all_negative(exponent)):
        return False
    is_variable = base.is_Symbol and base.name in notation.random
    if exponent.is_Rational:
        return not (has_kernel and is_variable and -exponent.p > 2 * exponent.q)
    return not (is_variable or names_in(base) & unknowns or _is_quotient(base))


def _is_happy_above(power: Power) -> bool:
    """Whether a negative power, like `(2 pi)^(-n/2)`, is not worth a fraction of its own."""
    return _is_halved(power.exponent) or is_square(power.base) and not power.exponent.is_Rational


def _is_halved(exponent: Expr) -> bool:
    numbers = [term.args[0] for term in Add.make_args(exponent) if term.is_Mul]
    return any(number.is_Rational and number.q > 1 for number in numbers)


def _with_surd_below(number: Rational, above: list[Power], below: list[Power]) -> Rational:
    """SymPy writes `1/sqrt(2 pi)` as `sqrt(2)/(2 sqrt(pi))`."""
    for power in above:
        if power.base.is_Integer and power.exponent is S.Half and number.q % power.base.p == 0:
            if any(other.exponent is S.Half for other in below) or number.q == power.base.p:
                above.remove(power)
                below.append(power)
                return number * power.base
            break
    return number


Placed = list[tuple[int, Power]]


def _placed(powers: list[Power], variables: frozenset[str], notation: Notation) -> Placed:
    def key(placed: tuple[int, Power]) -> tuple[int, bool, bool, list[Rank], list[Rank]]:
        place, (base, exponent) = placed
        subject = exponent if base is S.Exp1 else base
        is_later = base is S.Pi or isinstance(base, Decimal) and place == NUMBER
        is_later = is_later or place == VARIABLE and not base.is_Symbol and not base.is_Number
        is_count = place == LETTER and base.is_Symbol and base.name == "n" and exponent is S.One
        return place, is_later, not is_count, ranks(subject, notation), ranks(exponent, notation)

    # The y of `y x^(y - 1)` is a parameter there, even if it is random.
    in_exponents = {name for base, exponent in powers if base.is_Symbol for name in loose_names(exponent)}
    letters = [power for power in powers if power.base.is_Symbol and power.base.name in in_exponents]
    places = (LETTER if power in letters and power.exponent is S.One else _place(power, variables) for power in powers)
    placed = sorted(zip(places, powers, strict=True), key=key)
    return sorted(_merged(placed), key=lambda pair: pair[0])


def _merged(placed: Placed) -> Placed:
    """Roots share one sign, and `2^(n/2) pi^(n/2) v^(n/2)` is `(2 pi v)^(n/2)`."""
    groups: dict[object, Placed] = {}
    for position, (place, power) in enumerate(placed):
        is_constant = place == CONSTANT and power.base is not S.Exp1 and not power.exponent.is_Integer
        shares = _is_plain_root(power) or is_constant or place == LETTER and _is_halved(power.exponent)
        groups.setdefault(power.exponent if shares else (position,), []).append((place, power))
    merged = []
    for members in groups.values():
        bases = [power.base for _, power in members]
        bases.sort(key=lambda base: (bool(names_in(base)), base is S.Pi))
        is_one_fraction = any(base.is_Mul and _is_quotient(base) for base in bases)
        base = bases[0] if len(bases) == 1 else Mul(*bases) if is_one_fraction else Factors(*bases)
        merged.append((max(place for place, _ in members), Power(base, members[0][1].exponent)))
    return merged


def _place(power: Power, variables: frozenset[str]) -> int:
    base, exponent = power
    if base is S.Exp1:
        return EXPONENTIAL if exponent is not S.One else CONSTANT
    if isinstance(base, _OPERATORS):
        return OPERATOR if exponent.is_Rational or not isinstance(base, Total) else BRACKET
    if isinstance(base, Indicator | Cases):
        return SWITCH
    if isinstance(base, Query):
        return QUERY
    if isinstance(base, Log) or base.is_Function:
        return LOGARITHM
    if isinstance(base, Choose):
        return CHOICE
    is_simple = base.is_Symbol or base.is_Add or base.is_Mul
    if is_simple and loose_names(base) & variables or not exponent.is_Rational and _is_quotient(base):
        return VARIABLE
    if exponent is S.Half and not is_square(base):
        return SURD
    if base.is_Number or isinstance(base, Decimal):
        return NUMBER if exponent is S.One else VARIABLE if names_in(exponent) & variables else CONSTANT
    if is_name(base) or isinstance(base, Aggregate):
        return LETTER
    if base is S.Pi or base.is_Mul and not names_in(base):
        return CONSTANT
    return BRACKET if base.is_Add or base.is_Mul else FUNCTION


def _is_quotient(expr: Expr) -> bool:
    factors = (factor for term in Add.make_args(expr) for factor in Mul.make_args(term))
    return any(factor.is_Pow and is_negative(factor.exp) or factor.is_Rational and factor.q > 1 for factor in factors)


def _beside_fraction(top: Placed, bottom: Placed) -> tuple[Placed, Placed, Placed]:
    """The numerator's factors that go before the fraction, that stay in it, and that follow it."""
    before = [pair for pair in top if pair[0] == CHOICE and all(place != CHOICE for place, _ in bottom)]
    top = [pair for pair in top if pair not in before]
    kernel = [power for place, power in top if place in (VARIABLE, EXPONENTIAL)]
    is_density = any(not (power.exponent.is_Rational or power.base.is_Number) for power in kernel)
    is_long = len(kernel) < len(top) or sum(size(part) for power in kernel for part in power) > _SHORT_KERNEL
    is_constant = all(place < VARIABLE for place, _ in bottom)
    if top and _is_plain_total(top[-1][1]) and any(names_in(power.base) for _, power in bottom) and not kernel:
        return before, top, []
    if is_density and is_long and (is_constant or any(power.base is S.Exp1 for power in kernel)):
        first = VARIABLE if is_constant else EXPONENTIAL
    elif bottom[-1][0] in (OPERATOR, QUERY, LOGARITHM, EXPONENTIAL):
        return before, top, []
    else:
        first = LOGARITHM if any(place == LOGARITHM and size(power.base) > 5 for place, power in top) else SWITCH
    if bottom[-1][0] == EXPONENTIAL or any(contains(power.base, exp) for _, power in bottom):
        first = SWITCH
    return before, [pair for pair in top if pair[0] < first], [pair for pair in top if pair[0] >= first]


def _is_plain_total(power: Power) -> bool:
    """Such as `Σ x` or `Σ x²`, which is short enough for a numerator."""
    return isinstance(power.base, Total) and power.exponent is S.One and power.base.body.as_base_exp()[0].is_Symbol


def _side_by_side(placed: Placed) -> Expr:
    factors = [power.written() for _, power in placed]
    return Factors.of(factors)
