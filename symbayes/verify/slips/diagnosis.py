"""The likely slip behind a refuted claim."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, permutations

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import IntegralOf, SumOf, Values
from symbayes.algebra.conditions import MIRRORED
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import DensityOf, DeviationOf, Ends, MeanOf, Pieces, Summary, VarianceOf
from symbayes.algebra.rational import same
from symbayes.algebra.written import Answered, Decimal, Factors, Fraction, Raised, Root, plain
from symbayes.derive.context import Context
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.working.wording import article
from symbayes.errors import SymbayesError
from symbayes.families import families_named
from symbayes.families.family import Member
from symbayes.kernels.products import factors_of, partitioned
from symbayes.model.data import Data
from symbayes.model.laws import MemberLaw, TruncatedLaw
from symbayes.model.relevance import needs_flattening
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate.formulas import effort_of
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.verify import formulas, laws
from symbayes.verify.claims import REFUTED, Claim, Finding, LawClaim, Link, formulas_of, is_query
from symbayes.verify.judging import is_multivariate, judge_claim
from symbayes.verify.rounding import is_printed
from symbayes.verify.slips.conventions import other_readings, place_of
from symbayes.verify.slips.edits import TWO
from symbayes.verify.slips.repairs import Repairer
from symbayes.verify.trials.trial import Trial
from symbayes.verify.wording import in_a_row, joined, said

Guess = Callable[[], Sentence | None]


def likely_slip(
    claim: Claim, finding: Finding, context: Context, names: Sequence[Expr], other_queries: Guess
) -> Sentence | None:
    """`names` are the user's own definitions. `other_queries` tries edits to what the claim asks."""
    if is_multivariate(claim) or any(
        isinstance(plain(side), Ends | Pieces | Tuple | Label) for side in formulas_of(claim)
    ):
        return None
    if (general := _without_data(claim, context)) is not None:
        with suppress(SymbayesError):
            if slip := likely_slip(claim, Finding(REFUTED), general, names, lambda: None):
                return slip
    point = finding.witness.point if finding.witness else None
    if isinstance(claim, LawClaim):
        guesses = _in_law(claim, point, context, names, other_queries)
    elif isinstance(claim, Link) and claim.relation in ("=", "∝"):
        guesses = _in_equation(claim, point, context, names, other_queries)
    elif isinstance(claim, Link) and claim.relation in MIRRORED and claim.relation != "!=":
        guesses = _in_inequality(claim, context)
    else:
        return None
    return next(filter(None, guesses), None)


def _without_data(claim: Claim, context: Context) -> Context | None:
    """A formula in symbols that have given values is repaired as a formula, if it can be."""
    parts = formulas_of(claim)
    is_symbolic = not is_query(parts[-1]) and symbols_of(parts[-1]) & context.data.symbols
    if not is_symbolic or any(effort_of(plain(formula)) != CLOSED for formula in parts):
        return None
    return context.with_(data=Data())


def _holds(claim: Claim, context: Context) -> bool:
    return judge_claim(claim, context, explained=False).holds


def _repairer(link: Link, point: Values | None, context: Context) -> Repairer:
    return _repairer_on(Trial(link, formulas.domain_of(link, context)), point)


def _repairer_on(trial: Trial, point: Values | None) -> Repairer:
    if needs_flattening((*trial.link[:3:2], *trial.domain.symbols), trial.domain.model):
        from symbayes.verify.slips.indexed import IndexedRepairer

        return IndexedRepairer(trial)
    return Repairer(trial, point)


def _in_inequality(link: Link, context: Context) -> Iterator[Sentence | None]:
    if link.left == link.right:
        yield Sentence("the same expression on both sides")
    if "=" not in link.relation and _holds(link._replace(relation=link.relation + "="), context):
        yield Sentence("a strict inequality where the sides can be equal")
    if _holds(link._replace(relation=MIRRORED[link.relation][0] + "="), context):
        yield Sentence("the inequality is the wrong way round")


def _in_equation(
    link: Link, point: Values | None, context: Context, names: Sequence[Expr], other_queries: Guess
) -> Iterator[Sentence | None]:
    if is_query(link.right) and not is_query(link.left) and not _integral_in(link.right):
        link = link._replace(left=link.right, right=link.left)
    if link.relation == "=" and is_printed(link.right) and not symbols_of(context.data.put_in(plain(link.left))):
        if contains(link.right, Decimal) and _holds(link._replace(relation="≈"), context):
            yield Sentence("= for ≈ (the number is right, but rounded)")
        return
    if (integrands := _integrands(link, context)) is not None:
        inner = _repairer(integrands, None, context)
        slip = inner.small_edit(names) or inner.what_is_lacking()
        yield slip and said("in the integrand, {}", slip)
    repairer, is_kernel = _repairer(link, point, context), _is_proportional(link, context)
    if is_kernel and not _has_constant(link, repairer):
        yield Sentence("= for ∝ (the normalising constant is missing)")
    yield from (slip for formula, slip in _other_quantities(link) if repairer.fits(formula))
    yield repairer.small_edit(names)
    if link.relation == "∝":
        yield _in_other_variable(link, context)
    yield other_queries()
    yield repairer.what_is_lacking()
    if is_kernel:
        yield Sentence("a wrong constant (the claim holds with ∝ for =)")
    if link.relation == "=" and not is_query(link.left):
        yield _repairer(link._replace(left=link.right, right=link.left), point, context).small_edit(names)


def _other_quantities(link: Link) -> Iterator[tuple[Expr, Sentence]]:
    """What the formula would become if it were the right one for a kindred quantity."""
    query, wrong = link.left.args[1] if isinstance(link.left, Answered) else None, link.right
    if isinstance(query, VarianceOf):
        yield Raised(wrong, TWO), Sentence("the standard deviation for the variance")
        yield Fraction(S.One, wrong), Sentence("the precision for the variance")
    elif isinstance(query, DeviationOf):
        yield Root(wrong), Sentence("the variance for the standard deviation")
    elif isinstance(query, Summary) and query.name in ("fisher", "observed_information"):
        square = query.subject.quantity
        if getattr(square, "name", "").endswith("^2"):  # information scales with the square of the derivative
            yield Fraction(wrong, 4 * square), said("this is the information about {}, not {}", Root(square), square)


def _density_variables(side: Expr) -> tuple[Symbol, ...]:
    query = side.args[1] if isinstance(side, Answered) else None
    return tuple(point.value for point in query.points if point.value.is_symbol) if isinstance(query, DensityOf) else ()


def _is_proportional(link: Link, context: Context) -> bool:
    varying = _density_variables(link.left)
    if link.relation != "=" or not varying or context.data.symbols.intersection(varying):
        return False
    return _holds(link._replace(relation="∝", varying=varying), context)


def _has_constant(link: Link, repairer: Repairer) -> bool:
    """Whether the author tried to normalise."""
    if isinstance(link.right, Factors) and all(map(is_query, link.right.args)):
        return False
    factors = factors_of(link.right, repairer.domain.facts)
    return any(all(partitioned([factor], x)[0] for x in _density_variables(link.left)) for factor in factors)


def _in_other_variable(link: Link, context: Context) -> Sentence | None:
    query = link.left.args[1] if isinstance(link.left, Answered) else None
    if isinstance(query, DensityOf):
        others = query.conditions.symbolic
        if others and others != link.varying and _holds(link._replace(varying=others), context):
            slip = "it is proportional as a function of {}, not of {} (for a likelihood, name it with `let`)"
            return said(slip, joined(others), joined(link.varying))
    return None


def _integral_in(side: Expr) -> Expr | None:
    return side.args[1] if isinstance(side, Answered) and isinstance(side.args[1], IntegralOf | SumOf) else None


def _integrands(link: Link, context: Context) -> Link | None:
    """Of an expectation that is written out as an integral over the support: the right integrand and the user's."""
    integral, mean = _integral_in(link.right), link.left.args[1] if isinstance(link.left, Answered) else None
    if integral is None or not isinstance(mean, MeanOf) or mean.bound != integral.bound or context.model.is_unspecified:
        return None
    law = law_of(integral.variable, mean.conditions, context.averaging(mean.conditions)).law
    if law.atoms or not all(same(plain(a), plain(b)) for a, b in zip(law.support[:2], integral.args[2:], strict=True)):
        return None
    inside = plain(law.support.condition(law.variable))
    return Link(Factors(mean.body, law.density), "=", integral.body, where=(*link.where, inside))


def _in_law(
    claim: LawClaim, point: Values | None, context: Context, names: Sequence[Expr], other_queries: Guess
) -> Iterator[Sentence | None]:
    true, stated = claim.law.member, claim.claimed.member if claim.claimed else None
    if stated is None or claim.law.atoms:
        return
    x = claim.law.variable
    whole = _repairer_on(Trial(laws.density_link(claim), laws.domain_of(claim, context, False)), point)
    for member, slip in _misread(stated, true):
        if whole.fits(MemberLaw(x, member).density_everywhere()):
            yield slip
    repairers = []
    if true is not None and true.family is stated.family:
        pairs = zip(stated.form.names, true.in_form(stated.form).arguments, stated.arguments, strict=True)
        for name, right, wrong in pairs:
            repairer = _repairer_on(Trial(Link(right, "=", wrong), whole.domain), point)
            repairers += [] if repairer.fits(wrong) else [(place_of(stated, name), repairer)]
        if isinstance(claim.law, TruncatedLaw) and not repairers:
            yield said("a wrong support (the distribution is restricted to {})", claim.law.support.condition(x))
    yield _in_arguments(repairers, lambda repairer: repairer.small_edit(names))
    yield other_queries()
    yield _in_arguments(repairers, lambda repairer: repairer.small_edit(names) or repairer.what_is_lacking())
    if len(repairers) == 1:
        place, repairer = repairers[0]
        moves_support = not all(map(same, map(plain, claim.law.support[:2]), stated.support[:2]))
        kind = "a wrong support" if moves_support else "one wrong argument"
        yield said(f"{kind} ({place} should be {{}})", repairer.domain.facts.tidy(plain(repairer.true)))


def _in_arguments(
    repairers: list[tuple[str, Repairer]], repair: Callable[[Repairer], Sentence | None]
) -> Sentence | None:
    slips = []
    for place, repairer in repairers:
        if (slip := repair(repairer)) is None:
            return None
        slips.append(said(f"in {place}, {{}}", slip))
    return in_a_row(slips, "; ") if slips else None


def _misread(stated: Member, true: Member | None) -> Iterator[tuple[Member, Sentence]]:
    """The same arguments under another convention, in another order, or in another family."""
    family, arguments = stated.family, stated.arguments
    for member, meant, written in other_readings(stated):
        yield member, Sentence(f"the claim gives the {meant} as the {written}")
    for order in islice(permutations(arguments), 1, 6):
        yield Member(family, order, stated.form), Sentence("the arguments are swapped")
    for variant in families_named(family.name):
        for option, choice in variant.options.items() if variant is not family else ():
            words = f"a wrong support (the variable {option} {choice}, not {family.options[option]})"
            yield Member(variant, arguments), Sentence(words)
    if true is not None and true.family.name != family.name:
        for form in (form for form in true.family.forms if len(form.names) == len(arguments)):
            words = f"a wrong family (it is {article(true.family.title)} distribution with these arguments)"
            yield Member(true.family, arguments, form), Sentence(words)
