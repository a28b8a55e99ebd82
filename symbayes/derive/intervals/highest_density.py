"""The set of highest density: by the shape of the density where that can be read off, and otherwise numerically."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from sympy import Expr, Rational, S

from symbayes.algebra.calculus import Computed, DerivativeOf, Values
from symbayes.algebra.conditions import Cases, Equal, Extreme, Indicator, Less
from symbayes.algebra.nodes import contains, symbol
from symbayes.algebra.queries import ClosedEnds, Ends, Pieces
from symbayes.algebra.written import Decimal, Factors, Named, Negated, Terms, plain
from symbayes.derive.context import Answer, called, saying
from symbayes.derive.intervals.subject import IntervalSubject, SharedSearch, record, show_equations, signed_terms
from symbayes.derive.intervals.tails import central, equal_tails, show_coverage, show_quantiles, written_like
from symbayes.derive.points.computed import numeric_law
from symbayes.derive.working.wording import sum_of
from symbayes.errors import Undefined
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Step, Working
from symbayes.numeric.balls import MP, real
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.rounding import significant

if TYPE_CHECKING:
    from symbayes.numeric.laws.law import NumericLaw

_MOST_ROWS = 12
_COUNTS = {2: "two", 3: "three", 4: "four"}


class DensestSet(NamedTuple):
    pieces: list[tuple[Any, Any]]
    numbers: NumericLaw


def hpd(about: IntervalSubject, level: Expr) -> Answer:
    key = ("hpd", about.quantity, about.conditions, level)
    return about.context.remembered(key, lambda context: _derived(about, level, context.provided))


def _derived(about: IntervalSubject, level: Expr, provided: list[Expr]) -> Answer:
    shape = about.shape
    kind = shape.kind if shape else None
    search = SharedSearch(about, _search, [plain(level)])
    found = None if shape else search.at_given_values()
    if found and about.is_continuous:
        kind = found.numbers.shape()
    provided += shape.needs if shape else ()
    if kind in ("decreasing", "increasing") and not (found and _has_jumps(found)):
        return _one_sided(about, level, kind == "decreasing")
    if kind == "flat" and shape:
        tie = "The density is flat, so every set of probability {} is as short as any other. We give the central one."
        return _central(about, level).after(saying(tie, level))
    if kind == "unimodal" and about.centre is not None:
        return _symmetric(about, level)
    found = found or search.at_given_values()
    if found is None:
        return _in_general(about, level, search, provided)
    return _values(about, level, found) if about.law.is_discrete else _numerically(about, level, search, found, kind)


def _search(law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> DensestSet:
    numbers = numeric_law(law, values, digits)
    level = formulas[0] if formulas[0].is_Rational else evaluate(formulas[0], values, digits + 15)
    return DensestSet(numbers.hpd(level), numbers)


def _end(count: int, piece: int, side: int, found: DensestSet) -> Any:
    if len(found.pieces) != count:
        raise Undefined("at these values the set of highest density is in another number of pieces")
    return found.pieces[piece][side]


def _one_sided(about: IntervalSubject, level: Expr, falls: bool) -> Answer:
    p = level if falls else written_like(1 - plain(level), level)
    value = about.quantile(p, about.names[falls])
    ends = Ends(about.lower, value) if falls else Ends(value, about.upper)

    def explain(work: Working) -> None:
        course = "falls throughout" if falls else "rises throughout"
        if contains(plain(about.law.density), (Extreme, Cases, Indicator)):  # it may be level in places
            course = "never rises" if falls else "never falls"
        work.say(
            f"The density {course}, so it is highest at the"
            f" {'lower' if falls else 'upper'} end of the support. So the interval {{}} is one-sided, with {{}} and",
            Ends(*about.free_ends),
            Equal(about.free_ends[not falls], ends.args[not falls]),
        )
        show_quantiles(work, about, [(about.named(ends).args[falls], p)])

    return Answer(ends, explain, about.named(ends))


def _central(about: IntervalSubject, level: Expr) -> Answer:
    return central(about, *equal_tails(level))


def _symmetric(about: IntervalSubject, level: Expr) -> Answer:
    def explain(work: Working) -> None:
        if about.is_unspecified:
            _show_equal_heights(work, about, level)
            work.say("A symmetric density with one mode is equally high only at mirror images, so the tails are equal.")
        else:
            work.say(
                "The density is symmetric and has one mode, so the shortest interval {} is the one with equal tails.",
                Ends(*about.free_ends),
            )

    return _central(about, level).after(explain)


def _in_general(about: IntervalSubject, level: Expr, search: SharedSearch[DensestSet], provided: list[Expr]) -> Answer:
    """With no numbers to go by, the set is taken to be one interval; it has no value where it is not."""
    numbers = [search.number(name, partial(_end, 1, 0, side)) for side, name in enumerate(about.names)]
    if not about.is_continuous:
        run = ClosedEnds(*numbers)
        return Answer(run, partial(_show_ranking, level), about.named(run))
    ends = Ends(*numbers)
    lower, upper = about.named(ends).args
    inside = [Less(about.lower, numbers[0])] if about.lower is not S.NegativeInfinity else []
    provided += inside + ([Less(numbers[1], about.upper)] if about.upper is not S.Infinity else [])
    _record(about, level, [ends], numbers)

    def explain(work: Working) -> None:
        _show_equal_heights(work, about, level)
        work.say(
            "The density has one mode, so the ends solve"
            if about.shape
            else "So where the set of highest density is one interval, as it is if there is one mode, its ends solve"
        )
        heights = Equal(about.density(lower), about.density(upper))
        show_equations(work, [heights, Equal(_mass(about, [Ends(lower, upper)]), level)], boxed=True)

    return Answer(ends, explain, about.named(ends))


def _numerically(
    about: IntervalSubject, level: Expr, search: SharedSearch[DensestSet], found: DensestSet, kind: str | None
) -> Answer:
    count = len(found.pieces)
    pieces, shown, free, heights = [], [], [], []
    for index, piece in enumerate(found.pieces):
        names = [f"{name}{index + 1}" if count > 1 else name for name in about.names]
        ends = [about.exactly(at) for at in piece]
        for side, at in enumerate(piece):
            if ends[side] is None:
                ends[side] = search.number(names[side], partial(_end, count, index, side))
                free.append(Named(ends[side], names[side]))
                heights.append(found.numbers.pdf(at))
        pieces.append((ClosedEnds if ends[0] == ends[1] else Ends)(*ends))
        shown.append(
            pieces[-1].func(*(Named(e, n) if isinstance(e, Computed) else e for e, n in zip(ends, names, strict=True)))
        )
    is_level = not _has_jumps(found) and all(MP.almosteq(a, b, 1e-9, 0) for a, b in pairwise(heights))
    if about.is_continuous:
        _record(about, level, pieces, [plain(point) for point in free] if is_level else [])
    is_interior = count == 1 and len(free) == 2 and is_level and about.is_continuous

    def explain(work: Working) -> None:
        if is_interior:
            _show_equal_heights(work, about, level)
            work.say(
                "The density has one mode, inside its support, so we solve"
                if kind == "unimodal"
                else "At this level the highest points form one interval, so we solve"
            )
        else:
            _show_threshold(work, about, level, kind, shown, is_level)
        if not about.is_continuous:
            work.say("Lowering the threshold numerically until the level is reached gives")
            return
        equal = [Equal(about.density(a), about.density(b)) for a, b in pairwise(free)] if is_level else []
        total = Equal(_mass(about, shown), level)
        if not is_interior:
            work.say("The density is equally high at the ends inside the support, so we solve" if equal else "We solve")
        if len(equal) > 1:
            chain = work.chain(about.density(free[0]), inline=True)
            for point in free[1:]:
                chain.equals(about.density(point))
        show_equations(work, [total] if len(equal) > 1 else [*equal, total])
        work.say("numerically, which gives")

    value = pieces[0] if count == 1 else Pieces(*pieces)
    return Answer(value, explain, about.named(value) if count == 1 else called(about.letter("C", "H")))


def _show_threshold(
    work: Working, about: IntervalSubject, level: Expr, kind: str | None, pieces: list[Expr], is_level: bool
) -> None:
    work.say(
        "The smallest set of probability {} holds the points where the density exceeds some threshold.",
        level,
    )
    if not about.is_continuous:
        work.say("A point with positive probability takes no room, and so comes first.")
    elif len(pieces) > 1:
        shape = "is U-shaped" if kind == "u-shaped" else "has several modes"
        count = _COUNTS.get(len(pieces), len(pieces))
        whole = Equal(symbol(about.letter("C", "H")), Pieces(*pieces))
        work.say(f"The density {shape}, and the set is in {count} pieces, {{}}.", whole)
    elif is_level:
        side = int(not isinstance(pieces[0].args[1], Named))
        work.say(
            "Here it is an interval {} that reaches the end of the support, where the density is still above the"
            " threshold. So {}, and the heights at the two ends differ.",
            Ends(*about.free_ends),
            Equal(about.free_ends[side], pieces[0].args[side]),
        )
    else:
        ends = (
            name if isinstance(end, Named) else end for name, end in zip(about.free_ends, pieces[0].args, strict=True)
        )
        work.say("Here it is an interval {}.", Ends(*ends))
    if about.is_continuous and not is_level:
        work.say("At an end the density jumps or is flat; of a flat stretch, any part would do as well as another.")


def _show_equal_heights(work: Working, about: IntervalSubject, level: Expr) -> None:
    """The condition is proved only where the density is a general one, as it is then the exercise."""
    lower, upper = about.free_ends
    if not about.is_unspecified:
        work.say(
            "The shortest interval {} of probability {} has the same density at both ends.", Ends(lower, upper), level
        )
        return
    if not work.is_new(key := "equal heights"):
        work.say(
            "From {}, the shortest interval {} has the same density at both ends.",
            work.place_of(key),
            Ends(lower, upper),
        )
        return
    multiplier = symbol(about.letter("lambda", "kappa", "eta"))
    surplus = Terms(about.cdf(upper), Negated(about.cdf(lower)), Negated(level))
    lagrangian = Terms(upper, Negated(lower), Negated(Factors(multiplier, surplus)))
    slopes = [plain(lagrangian).diff(end) for end in (lower, upper)]
    name = Named(lagrangian, about.letter("L", "G") if "L" not in about.names else "G", lower, upper)
    work.say(
        "The set of highest density is the shortest of probability {}. For an interval {}, minimise its length"
        " under that constraint, with a Lagrange multiplier {}:",
        level,
        Ends(lower, upper),
        multiplier,
    )
    work.chain(name).equals(lagrangian)
    work.say("At a minimum with both ends inside the support, both derivatives vanish:")
    inside = [about.law.support.condition(end) for end in (lower, upper)]
    for end, slope in zip((lower, upper), slopes, strict=True):
        work.chain(DerivativeOf(name, end, S.One), where=inside).equals(sum_of(signed_terms(slope)))
    work.say("Then {} and {}: the density is the same at both ends.", *map(_balanced, slopes))


def _balanced(slope: Expr) -> Expr:
    """`slope = 0`, with its constant moved across."""
    constant, rest = slope.as_coeff_Add()
    return Equal(rest, -constant) if constant < 0 else Equal(-rest, constant)


def _mass(about: IntervalSubject, pieces: Sequence[Expr]) -> Expr:
    terms = []
    for piece in pieces:
        lower, upper = piece.args
        terms += [S.One if upper == about.upper else about.cdf(upper)]
        terms += [Negated(about.cdf(lower))] if lower != about.lower else []
    return Terms.of(terms)


def _record(about: IntervalSubject, level: Expr, pieces: Sequence[Expr], level_ends: Sequence[Expr]) -> None:
    def cdf(at: Expr) -> Expr:
        return S.Zero if at == about.lower else S.One if at == about.upper else about.cdf_formula(at)

    mass = Terms(*(term for piece in pieces for term in (cdf(piece.args[1]), Negated(cdf(piece.args[0])))))
    heights = [Equal(*pair) for pair in pairwise(map(about.density_formula, level_ends))]
    record(Pieces(*pieces), [*heights, Equal(mass, level), *(Less(*piece.args) for piece in pieces)])


def _has_jumps(found: DensestSet) -> bool:
    """Whether the density jumps, or is flat, at an end of the set that is inside the support."""
    return any(found.numbers.is_irregular_at(end) for piece in found.pieces for end in piece)


def _values(about: IntervalSubject, level: Expr, found: DensestSet) -> Answer:
    runs = [ClosedEnds(*map(about.exactly, piece)) for piece in found.pieces]

    def explain(work: Working) -> None:
        _show_ranking(level, work)
        if (rows := _ranked(about, found)) is not None:
            x = about.law.variable
            work.grid([Sentence("{}", (x,)), Sentence("{}", (about.density(x),)), Sentence("total")], *rows)
            return
        work.say("Together they have probability")
        show_coverage(work, about, [about.facts.data.put_in(run) for run in runs])

    return Answer(Pieces.of(runs), explain, called(about.letter("C", "H")))


def _ranked(about: IntervalSubject, found: DensestSet) -> tuple[list[list[Expr]], list[Step]] | None:
    """If the set has few values: each with its mass and the running total, and the claims that these rows make."""
    if found.numbers.discrete and sum(upper - lower + 1 for lower, upper in found.pieces) > _MOST_ROWS:
        return None
    points = [real(point) for point in found.numbers.atoms.points]
    if found.numbers.discrete:
        points = [MP.mpf(k) for lower, upper in found.pieces for k in range(int(lower), int(upper) + 1)]
    inside = [point for point in points if any(lower <= point <= upper for lower, upper in found.pieces)]
    if len(inside) > _MOST_ROWS:
        return None
    pairs = sorted(((float(found.numbers.pdf(x)), about.exactly(x)) for x in inside), key=lambda pair: -pair[0])
    totals = accumulate(mass for mass, _ in pairs)
    rows = [
        [x, *(Decimal(significant(k, 4)) for k in (mass, total))]
        for (mass, x), total in zip(pairs, totals, strict=True)
    ]
    return rows, [Step(about.density(x), "≈", Rational(mass)) for mass, x in pairs]


def _show_ranking(level: Expr, work: Working) -> None:
    work.say(
        "Take the values in order of their probability, with tied ones together, until the total reaches {}.", level
    )
