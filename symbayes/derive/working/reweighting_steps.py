"""The working of Bayes' theorem for a prior that is a table or a mixture."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, S, Tuple

from symbayes.algebra.conditions import Cases, Equal, Indicator
from symbayes.algebra.nodes import At, Label, contains, symbols_of
from symbayes.algebra.queries import density_of
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    LIKELIHOOD,
    Approximate,
    Dotted,
    Fraction,
    Named,
    Terms,
    folded,
    plain,
    rewritten,
    settled,
    substitute,
)
from symbayes.derive.laws.terms import Term
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.elimination_steps import show_elimination
from symbayes.derive.working.in_numbers import is_best_in_numbers, with_numbers
from symbayes.derive.working.lemmas import law_key
from symbayes.derive.working.numbers import is_from_a_table, readable
from symbayes.derive.working.posterior_steps import Bayes
from symbayes.derive.working.wording import dotted, side_by_side, state_law, sum_of
from symbayes.kernels.averages import listed_atoms
from symbayes.kernels.products import product, value_at
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw
from symbayes.model.working import Sentence, Step, Working

LONG_TOTAL = 8  # a sum of products that is named, and not repeated in each row
MAX_AVERAGED_ROWS = 4


def show_table(
    work: Working,
    bayes: Bayes,
    rows: Sequence[tuple[Expr, Expr | None]],
    likelihoods: Sequence[Expr],
    table: Law,
    law: Law,
) -> None:
    x, put_in = bayes.x, bayes.facts.data.put_in
    with_prior = rows[0][1] is not None
    products = [
        value if mass is None else plain(mass) * value for (_, mass), value in zip(rows, likelihoods, strict=True)
    ]
    _show_likelihood(work, bayes)
    if with_prior:
        start = len(work.blocks)
        _show_formula(work, bayes)
        if len(work.blocks) == start:
            _show_products(work, bayes, [point for point, _ in rows], likelihoods)
        _show_averages(work, bayes, [point for point, _ in rows], likelihoods)
    total = put_in(Add(*products))
    name = (
        Named(total, "Z")
        if not bayes.facts.data.is_numeric(total) and size(total) > LONG_TOTAL and "Z" not in work.shown.taken
        else None
    )
    work.say(
        "By Bayes' rule, multiply each prior probability by its likelihood, and divide by the sum of the products."
    )
    header = [Sentence("{}", (x,)), *map(Sentence, ["prior", "likelihood"] * with_prior + ["product", "posterior"])]
    body: list[list[Expr | None]] = []
    for (point, mass), likelihood, joint, (_, share) in zip(rows, likelihoods, products, table.atoms, strict=True):
        cells = [put_in(cell) for cell in ([plain(mass), likelihood, joint, share] if with_prior else [joint, share])]
        if name is not None and cells[-2] != 0:
            cells[-1] = cells[-2] / name
        body.append([point, *cells])
    body.append([Label("total"), *[S.One, None] * with_prior, total if name is None else Equal(name, total), S.One])
    claims = [Step(density_of(x, bayes.conditions, point), "=", share) for point, share in table.atoms]
    work.grid(header, body, claims)
    is_a_means = work.asked != law_key(x, bayes.conditions, law) and not symbols_of(put_in(Tuple(*products)))
    if (
        law is not table
        and not is_a_means
        and not (is_from_a_table(law.written()) and bayes.facts.data.values_in(law.written()))
    ):
        work.say("Hence")
        state_law(work, x, bayes.conditions, law)


def _show_formula(work: Working, bayes: Bayes) -> None:
    """The likelihood that the table's column is worked out from, unless the model lists its values."""
    x, data = bayes.x, bayes.facts.data.without([bayes.x])
    terms = [term for term in bayes.terms if not term.is_of(x)]
    laws = [term.variable and term.variable.law for term in terms]
    are_plain = all(law and law.normalised and not isinstance(law, MixtureLaw) for law in laws)
    if bayes.eliminations or bayes.has_arrays or not are_plain:
        return
    whole = product([factor for term in terms for factor in term.whole])
    if (
        not terms
        or contains(whole, (Cases, At, Label))
        or not is_readable(whole)
        or symbols_of(data.put_in(whole)) != {x}
    ):
        return
    is_single = not any(term.plates for term in terms)
    written = dotted([term.written for term in terms]) if is_single else whole
    work.say("The likelihood is")
    chain = work.chain(side_by_side(*dict.fromkeys(term.label for term in terms)), inline=True)
    chain.equals(written).equals(
        folded(with_numbers(written, data)) if is_single else exact(whole, Facts(bayes.facts.conditions, data))
    )


def _show_products(work: Working, bayes: Bayes, points: Sequence[Expr], likelihoods: Sequence[Expr]) -> None:
    """Row by row: of a few separate observations, such as two tests, or of one whose law goes by cases."""
    x, facts = bayes.x, bayes.facts
    terms = [term for term in bayes.terms if not term.is_of(x)]
    is_apart = all(term.variable and not term.plates and term.variable.parents == {x} for term in terms)
    if bayes.eliminations or bayes.has_arrays or not is_apart or not 0 < len(terms) <= MAX_AVERAGED_ROWS:
        return
    if len(points) > MAX_AVERAGED_ROWS or not all(facts.data.is_numeric(facts.data.put_in(it)) for it in likelihoods):
        return
    if not terms[1:]:
        _show_each_case(work, bayes, terms[0], points, likelihoods)
        return
    work.say("Given {}, the observations are independent, so their likelihoods multiply:", x)
    for point, likelihood in zip(points, likelihoods, strict=True):
        factors = [readable(exact(value_at(term.whole, {x: point}), facts)) for term in terms]
        chain = work.chain(Named(likelihood, LIKELIHOOD, point), inline=True)
        chain.equals(Dotted(*factors)).equals(readable(exact(likelihood, facts)))


def _show_each_case(
    work: Working, bayes: Bayes, term: Term, points: Sequence[Expr], likelihoods: Sequence[Expr]
) -> None:
    law, data = term.variable and term.variable.law, bayes.facts.data.without([bayes.x])
    if not isinstance(law, MemberLaw) or law.traits.is_binary or law.traits.space == "category" or law.shape:
        return
    formulas = [folded(with_numbers(settled(rewritten(term.written, {bayes.x: point})), data)) for point in points]
    if not all(is_readable(it) and not contains(it, (Cases, Indicator)) and not symbols_of(it) for it in formulas):
        return
    work.say("The likelihoods are")
    for point, formula, likelihood in zip(points, formulas, likelihoods, strict=True):
        chain = work.chain(Named(likelihood, LIKELIHOOD, point), inline=True)
        chain.equals(formula).then("≈", exact(likelihood, bayes.facts))


def _show_averages(work: Working, bayes: Bayes, points: Sequence[Expr], likelihoods: Sequence[Expr]) -> None:
    """The likelihoods that are averages over another variable with a few values."""
    x, facts = bayes.x, bayes.facts
    if len(bayes.eliminations) != 1 or bayes.has_arrays or len(points) > MAX_AVERAGED_ROWS:
        return
    other = bayes.eliminations[0].variable
    own = next(
        (t.variable.law for t in bayes.terms if t.variable and t.variable.symbol == other and not t.plates), None
    )
    atoms = listed_atoms(own, facts) if own and not own.symbols & bayes.conditions.fixed.keys() else []
    factors = [f for t in bayes.terms if not t.is_of(x, other) for f in t.whole]
    lead = "Averaging over {}, the likelihood is"
    for point, likelihood in zip(points, likelihoods, strict=True):
        given = [facts.tidy(value_at(factors, {x: point, other: plain(value)})) for value, _ in atoms]
        if len(set(given)) > 1:
            weights = (facts.tidy(substitute(plain(mass), {x: point})) for _, mass in atoms)
            work.say(lead, *[other] * lead.count("{}"))
            chain = work.chain(Named(likelihood, LIKELIHOOD, point), inline=True)
            chain.equals(Terms(*map(Dotted, weights, given))).equals(likelihood)
            lead = "and"


def show_mixture(
    work: Working,
    bayes: Bayes,
    evidences: Sequence[tuple[Expr, Law, Expr]],
    weights: Sequence[Expr],
    laws: Sequence[Law],
    law: Law,
) -> None:
    x, facts = bayes.x, bayes.facts
    _show_likelihood(work, bayes)
    is_relative = any(symbols_of(term.written) & facts.data.summarised for term in bayes.terms) and not bayes.has_arrays
    if is_relative:
        work.say("Factors of the likelihood that are free of {} cancel in the weights, so we leave them out.", x)
    work.say("Each component of the prior is updated by itself.")
    marginals = []
    numbers = [[facts.data.put_in(plain(part)) for part in (weight, evidence)] for weight, _, evidence in evidences]
    in_numbers = all(facts.data.is_numeric(number) for row in numbers for number in row)
    if in_numbers and all(is_best_in_numbers(part, facts.data) for part in laws if not part.atoms):
        work.numbers = (len(work.blocks), facts.data.without([x]))
    for k, ((_, prior, evidence), updated) in enumerate(zip(evidences, laws, strict=True), start=1):
        marginals.append(Named(evidence, f"m{k}"))
        if prior.written() is not None and updated.written() is not None and not prior.atoms:
            work.say("The component {} becomes {}, and", prior.written(), updated.written())
        else:
            work.say("The point mass stays where it is, and" if prior.atoms else "The next component")
        work.say("gives the data the marginal likelihood" + ", without those factors," * is_relative)
        chain = work.chain(marginals[-1])
        if not prior.atoms:
            chain.equals(prior.support.integral(Dotted(prior.density, product(bayes.factors)), x))
        chain.equals(evidence)
        if in_numbers and not evidence.is_Integer:
            chain.then("≈", facts.data.put_in(evidence))
    work.say("The new weights are proportional to the old ones times these:")
    shares = [Dotted(weight, marginal) for (weight, _, _), marginal in zip(evidences, marginals, strict=True)]
    letters = [Named(weight, f"w{k}") for k, weight in enumerate(weights, start=1)]
    products = [Dotted(readable(weight), Approximate(evidence)) for weight, evidence in numbers]
    for name, share, own, weight in zip(letters, shares, products, weights, strict=True):
        chain = work.chain(name, inline=True).equals(Fraction(share, sum_of(shares)))
        if in_numbers and name == letters[0]:  # the others go the same way
            chain.equals(Fraction(own, sum_of(products)))
        if facts.data.is_numeric(facts.data.put_in(weight)):
            chain.then("≈", facts.data.put_in(weight))
    work.say("Hence")
    if work.numbers:
        letters = [readable(facts.data.put_in(weight)) for weight in weights]
    state_law(work, x, bayes.conditions, MixtureLaw(x, list(zip(letters, laws, strict=True))) if len(laws) > 1 else law)


def _show_likelihood(work: Working, bayes: Bayes) -> None:
    """Where the likelihood of each row, or each component, comes from."""
    is_whole = len(bayes.eliminations) == 1 and not bayes.conditions.parts
    for step in bayes.eliminations if bayes.has_arrays else ():
        show_elimination(work, step if is_whole else step._replace(untouched=[]), bayes.facts, bayes.x)
