"""Results as lemmas: derived the first time that an exercise needs them, and cited by their part after that."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from sympy import Abs, Basic, Expr, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import Cases, Equal, Extreme, Follows
from symbayes.algebra.nodes import Element, Label, contains, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, Ends, Observed, Query, has_parts, subject
from symbayes.algebra.rational import same
from symbayes.algebra.special import TABULATED, PhiInverse
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Approximate, Decimal, Filled, Named, plain, rewritten, substitute
from symbayes.derive.context import ITSELF, Answer, Found, nothing_to_show
from symbayes.derive.working.conclusion import conclude, exact, is_readable
from symbayes.derive.working.in_numbers import is_best_in_numbers, settle_numbers, with_numbers
from symbayes.derive.working.numbers import is_from_a_table, readable
from symbayes.derive.working.pruning import InBothForms, InEitherForm, abridge, as_in
from symbayes.derive.working.shorthand import LONG_TO_STATE
from symbayes.derive.working.wording import FamilyRecalled, article, in_short, lead_in, state_law, with_values
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.model.working import Chain, Citation, Explain, Sentence, Working, formulas_in


def lemma(query: Expr, answer: Answer, data: Data) -> Answer:
    """For an answer whose working ends in `query = value`, as a moment's does, and that another builds on."""

    def explain(work: Working) -> None:
        key = result_key(work, query, answer.value)
        in_numbers = _in_numbers(key, answer.value, data)
        if key in work.stated:
            return
        if key in work.shown:
            _quote(work, key, query, answer.value)
        elif in_numbers in work.shown:
            work.numbers = work.numbers or (len(work.blocks), data)
            _quote(work, in_numbers, query, with_numbers(plain(answer.value), data))
        else:
            start = len(work.blocks)
            answer.explain(work)
            if len(work.blocks) > start:
                work.shown.add(
                    key if not work.numbers and _shows_formula(work, start, answer.value, data) else in_numbers
                )
        work.stated.add(key)

    return answer._replace(explain=explain)


def is_shown(work: Working, query: Expr, value: Expr, data: Data) -> bool:
    """Whether this result can be cited, in letters or at the given values."""
    key = result_key(work, query, value)
    return key in work.shown or _in_numbers(key, value, data) in work.shown


def _quote(work: Working, key: Hashable, query: Expr, value: Expr) -> None:
    if isinstance(value, Approximate) or is_readable(value) and size(value) <= LONG_TO_STATE:
        work.quote(key, Equal(query, value))
    elif is_readable(value):
        lead_in(work, "From {},", work.place_of(key))
        work.chain(query).equals(value)
    else:
        work.say("We take {} from {}.", query, work.place_of(key))


def _in_numbers(key: Hashable, value: Expr, data: Data) -> Hashable:
    """The same result at the given values, which may have been shown without its formula."""
    return (
        "in numbers",
        key,
        frozenset(data.values_in(value).items()),
        data if symbols_of(data.put_in(plain(value))) & data.symbols else None,
    )


def show_result(work: Working, query: Expr, answer: Answer, facts: Facts, final: bool = False) -> None:
    """The working down to the number. Of a result that has been derived, only new numbers are put in."""
    value, data = answer.value, facts.data
    key = result_key(work, query, value, facts)
    in_numbers, is_number = _in_numbers(key, value, data), data.is_numeric(data.put_in(plain(value)))
    quoted, start = answer._replace(explain=nothing_to_show, via=None), len(work.blocks)
    if key in work.stated and in_numbers in work.shown and not final:
        return
    if (
        not final
        and key in work.shown
        and not data.values_in(value)
        and is_readable(value)
        and not answer.is_up_to_a_constant
    ):
        _quote(work, key, rewritten(answer.name or ITSELF, {ITSELF: query}), value)
        work.stated.add(key)
        return
    if in_numbers in work.shown and is_number:
        lead_in(work, "From {},", work.place_of(in_numbers))
        answer = quoted._replace(value=exact(value, facts))
    elif key in work.shown and is_readable(value) and not (is_number and contains(value, (*TABULATED, PhiInverse))):
        lead_in(work, "From {},", work.place_of(key))
        answer = quoted
        if answer.is_up_to_a_constant:
            work.chain(query, varying=[point.variable for point in query.points], inline=True).proportional(value)
    elif key in work.shown and is_number and answer.via is not None and not (is_readable(value) or has_parts(value)):
        lead_in(work, "From {},", work.place_of(key))
        answer = answer._replace(explain=nothing_to_show)
    elif key in work.shown and not (final or is_number):
        work.say("We take {} from {}.", rewritten(answer.name or ITSELF, {ITSELF: query}), work.place_of(key))
        return
    else:
        answer.explain(work)
    conclude(work, query, answer, facts, final)
    if not final and isinstance(answer.value, Computed):
        work.unbox()  # the equation that defines it is only a step here
    work.stated.add(key)
    work.shown.add(in_numbers)
    if _shows_formula(work, start, value, data):
        work.shown.add(key)


def _shows_formula(work: Working, start: int, value: Expr, data: Data) -> bool:
    """Whether the blocks from this one on give it in its letters. If not, only its number can be cited."""
    if not data.values_in(value):
        return True
    value, printed = plain(value), formulas_in(*work.blocks[start:])
    sides = (formula.right if isinstance(formula, Equal) else formula for formula in printed)
    in_letters = (
        side for side in sides if not (isinstance(side, Named) or contains(side, (Query, Filled, Approximate)))
    )
    return any(
        it == value or symbols_of(it) == symbols_of(value) and comes_to(it, value, None)
        for it in map(plain, in_letters)
    )


def result_key(work: Working, query: Expr, value: Expr, facts: Facts | None = None) -> Hashable:
    """A result is the same while the lines of the model that it rests on are, and its formula still comes to this."""
    about, formula = (plain(query), work.shown.footing(query).laws), plain(value)
    if contains(formula, Computed):  # each search is a node of its own
        return about, work.data
    earlier = work.shown.formulas.get(about)
    if earlier is None or earlier != formula and not comes_to(earlier, formula, facts):
        work.shown.formulas[about] = earlier = formula
    return about, earlier


def comes_to(earlier: Expr, formula: Expr, facts: Facts | None) -> bool:
    """By rearranging, or as the facts now decide a case."""
    if not all(
        is_readable(it) and not contains(it, (Label, Tuple, Ends)) and not has_arrays(it) for it in (earlier, formula)
    ):
        return False
    return same(facts.tidy(earlier) if facts and contains(earlier, (Extreme, Cases)) else earlier, formula)


def cited(quantity: Expr, conditions: Conditions, law: Law, derivation: Explain) -> Found:
    """A law whose derivation is shown once in an exercise."""

    def explain(work: Working) -> None:
        key, about = law_key(quantity, conditions, law), subject(quantity, conditions)
        values, here = _at_given_values(law, work.data)
        in_numbers = (
            "in numbers",
            key,
            frozenset(work.data.values_in(Tuple(*law.symbols)).items()) if here is None else here,
        )
        if key not in work.shown and in_numbers not in work.shown:
            is_in_numbers = _derive(work, about, law, _from_fewer(work, quantity, conditions, law) or derivation)
            if values and (last := work.ends_in(about)) and not work.data.values_in(last.last):
                is_in_numbers = True
            work.shown.add(in_numbers if is_in_numbers else key)
            if here is not None and not is_in_numbers and key != work.asked:
                opening = with_values(values)
                if is_from_a_table(law.written()):
                    work.say("So {}.", Follows(about, here))
                else:
                    work.say(f"{opening.template}, this is {{}}.", *opening.formulas, here)
        elif work.is_uncited(key):
            if here is None and key not in work.shown:
                work.say("We use the distribution of {} from {}.", about, work.place_of(in_numbers))
            else:
                _recall(work, quantity, conditions, law, None if key == work.asked else here)
        work.stated.add(key)
        work.shown.in_view.add(key)
        if here is not None:
            work.shown.add(in_numbers)

    return Found(law, explain)


def _from_fewer(work: Working, quantity: Expr, conditions: Conditions, law: Law) -> Explain | None:
    """Where the same law has been shown given less, as that of one of two independent groups has."""
    name, given, *form = law_key(quantity, conditions, law)
    earlier = next((key for key in work.shown.of_kind(name) if key[1] and key[1] < given and [*key[2:]] == form), None)
    extra = [part for part in conditions.args if earlier and part not in earlier[1]]
    if not (extra and law.member and all(isinstance(part, Observed) for part in extra)):
        return None

    def explain(work: Working) -> None:
        text = "By independence, knowing {} as well does not change the distribution from {}:"
        work.say(text, Conditions(*extra), work.place_of(earlier))
        state_law(work, quantity, conditions, law)

    return explain


def _recall(work: Working, quantity: Expr, conditions: Conditions, law: Law, here: Expr | None) -> None:
    """`here` is the law at the given values."""
    key, about = law_key(quantity, conditions, law), subject(quantity, conditions)
    is_short = law.member and _fit_in_a_sentence(Tuple(*law.member.parameters.values()))
    if (
        here is not None
        and ("in numbers", key, here) in work.shown
        and (is_best_in_numbers(law, work.data) or not is_short)
    ):
        work.quote(("in numbers", key, here), Follows(about, here))
    elif here is not None and is_short and not is_from_a_table(law.written()):
        formulas = work.place_of(key), Follows(about, law.written()), here
        kind = InEitherForm if ("in numbers", key, here) in work.shown else InBothForms
        work.blocks.append(kind("From {}, {}, which here is {}.", formulas))
    elif here is not None:
        opening = with_values(_at_given_values(law, work.data)[0])
        work.say(
            f"{opening.template}, the distribution from {{}} becomes {{}}.",
            *opening.formulas,
            work.place_of(key),
            Follows(about, here),
        )
    elif is_short:
        work.quote(key, Follows(about, law.written()))
    elif isinstance(law, TableLaw | MixtureLaw):
        work.say("We use the distribution of {} from {}.", about, work.place_of(key))
    elif isinstance(law, MemberLaw) and not law.shape and (short := in_short(work, law)) is not law:
        work.quote(key, Follows(about, short.written()))
    elif isinstance(law, MemberLaw) and not law.shape:
        title = article(law.member.family.title)
        work.blocks.append(FamilyRecalled(f"From {{}}, {{}} has {title} distribution.", (work.place_of(key), about)))
    else:
        if work.blocks and isinstance(last := work.blocks[-1], Citation) and last.formulas[0] == work.place_of(key):
            work.say("and")
        else:
            lead_in(work, "From {},", work.place_of(key))
        state_law(work, quantity, conditions, law)


def _fit_in_a_sentence(parameters: Tuple) -> bool:
    divisors = (
        node for node in subexpressions(parameters) if node.is_Pow and node.exp.is_negative and node.base.is_Add
    )
    return (
        sum(map(size, parameters)) <= LONG_TO_STATE
        and len(set(divisors)) < 2
        and size(parameters[0]) < LONG_TO_STATE * 0.7
    )


def show_asked_law(work: Working, quantity: Expr, conditions: Conditions, found: Found, data: Data) -> None:
    """A law that is itself the question, and whose numbers are left to the conclusion. It is not said twice."""
    key, law = law_key(quantity, conditions, found.law), found.law
    if key in work.stated:
        return
    values, here = _at_given_values(law, data)
    work.shown.in_view.discard(key)
    earlier = next((known for known in (("in numbers", key, here), key) if known in work.shown), None)
    if earlier is not None and (earlier != key or not values):
        lead_in(work, "From {},", work.place_of(earlier))
        is_in_letters = earlier == key and not isinstance(law, TableLaw)
        others = data.without([law.variable])
        state_law(work, quantity, conditions, law if is_in_letters else law.mapped(lambda it: with_numbers(it, others)))
        work.shown.in_view.add(key)
        return
    work.data, work.asked = data, key
    found.explain(work)
    work.data, work.asked = Data(), None


def _derive(work: Working, about: Expr, law: Law, derivation: Explain) -> bool:
    """Whether it was worked in numbers. Algebra that has been shown with other constants is not shown again."""
    settle_numbers(work)
    start = len(work.blocks)
    derivation(work)
    is_in_numbers = settle_numbers(work)
    first = next((at for at, block in enumerate(work.blocks[start:], start) if not isinstance(block, Sentence)), start)
    chain = work.blocks[first] if first > start else None
    if law.family and isinstance(chain, Chain) and len(chain.steps) > 2 and chain.steps[0].relation == "∝":
        given = tuple(about.conditions.observed), tuple(about.conditions.events), tuple(about.conditions.parts)
        pattern = ("pattern", plain(about.quantity), given, work.shown.footing(about).forms, law.family, law.support)
        alike = ("like steps", _shape(chain.steps[1].right, law.variable), law.family, law.support)
        keys = (pattern, alike) if _is_one_update(chain.steps[0].right) else (pattern,)
        if seen := [key for key in keys if not work.is_new(key)]:
            earlier = as_in(work.place_of(seen[0]))
            work.blocks[start:first] = [earlier._replace(template=f"The same steps {earlier.template} give")]
            abridge(chain)
    return is_in_numbers


def _is_one_update(labels: Expr) -> bool:
    """Whether they are `p(θ) p(x | θ)`, with no other parameter."""
    return [len(label.conditions.args) if isinstance(label, DensityOf) else None for label in labels.args] == [0, 1]


def _shape(formula: Basic, x: Expr) -> Hashable:
    """What is left of it when its constants and data go by any names, as those of two groups do."""
    if isinstance(formula, Decimal) or formula.is_Atom or formula.is_symbol:
        return formula == x, isinstance(formula, Element)
    return type(formula), *(_shape(part, x) for part in formula.args)


def _at_given_values(law: Law, data: Data) -> tuple[dict[Expr, Expr], Expr | None]:
    """The values that a named law's parameters take, and the law with them put in, if they all come out short."""
    data = data.without([law.variable])
    values = data.values_in(Tuple(*law.member.parameters.values())) if law.member else {}
    if not values:
        return {}, None
    numeric = law.mapped(lambda expr: data.put_in(plain(expr)))
    assert numeric.member is not None
    if not all(map(data.is_numeric, numeric.member.arguments)):
        return values, None
    return values, numeric.mapped(lambda part: readable(part) if data.is_numeric(part) else part).written()


def law_key(quantity: Expr, conditions: Conditions, law: Law) -> tuple[Any, ...]:
    form = (law.member.family, *law.member.standard.values()) if law.member and not law.shape else _unsigned(law)
    return (plain(quantity), frozenset(conditions.args), form, tuple(law.atoms), law.support)


def _unsigned(law: Law) -> Expr:
    """Its density, which is the same result whether or not a given value has since turned `|τ|` into `τ`."""
    density = plain(law.density)
    moduli = (node for node in density.atoms(Abs) if law.variable not in symbols_of(node))
    return substitute(density, {node: node.args[0] for node in moduli})
