"""Finds the edit that makes a wrong formula right, and names the slip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, combinations, islice
from typing import Any

from sympy import Basic, Expr, Mul, S

from symbayes.algebra.calculus import Values
from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Answered,
    Factors,
    Fraction,
    Log,
    Named,
    Negated,
    Raised,
    Root,
    Terms,
    plain,
    rewritten,
)
from symbayes.errors import SymbayesError
from symbayes.kernels.products import depends, factors_of, inverse, product, tidied
from symbayes.model.model import Model
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate.formulas import effort_of
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.verify.claims import Reading
from symbayes.verify.formulas import holds_on
from symbayes.verify.proofs.field import OutOfReach, Ratio, factors, ratio
from symbayes.verify.proofs.normal_form import NormalForm
from symbayes.verify.slips.edits import TWO, Edit, complemented, edits, is_name, off_by_one, signs, sites, together
from symbayes.verify.trials.trial import Trial, agree
from symbayes.verify.wording import said

DIGITS = 9
MAX_EDITS = (700, 12, 6)  # by the cost of working one out
MAX_PAIRED_EDITS = 40
MAX_NAMES = 10
MAX_FACTOR_SIZE = 14
_SPREADS = {"sd": "the standard deviation", "var": "the variance", "precision": "the precision"}
Repair = tuple[Expr, Sentence | Edit]


class Repairer:
    """Tries formulas in place of the right side of a trial's link."""

    def __init__(self, trial: Trial, witness: Values | None) -> None:
        self.trial, self.domain = trial, trial.domain
        self.true, self.wrong = trial.link.left, trial.link.right
        self._true = Trial(trial.link._replace(right=self.true), self.domain)
        self._values: dict[Expr, Any] = {}  # at the first point
        self._points = chain(islice(trial.usual_points(), 3), [witness] if witness else [])

    def fits(self, formula: Expr) -> bool:
        """A wrong formula costs one evaluation."""
        try:
            return (
                self._first is not None
                and self._fits_at(formula, self._first, DIGITS)
                and all(self._fits_at(formula, reading, self.trial.quick_digits - 1) for reading in self._others)
                and holds_on(self.trial.link._replace(right=formula), self.domain)
            )
        except SymbayesError:
            return False

    @cached_property
    def _first(self) -> Reading | None:
        return next(filter(None, (self._true.read(point, self.trial.quick_digits) for point in self._points)), None)

    @cached_property
    def _others(self) -> list[Reading]:
        later = (self._true.read(point, self.trial.quick_digits) for point in self._points)
        return list(filter(None, (self._first, *later)))

    def small_edit(self, names: Sequence[Expr] = ()) -> Sentence | None:
        wrong, names = self.wrong, self._names(names)
        single = ((edit.result, edit) for edit in edits(wrong, names))
        repairs = chain(_throughout(wrong, self.domain.model), islice(single, MAX_EDITS[effort_of(wrong)]))
        if effort_of(wrong) == CLOSED:
            repairs = chain(repairs, _swaps(wrong), self._pairs())
        found = next((slip for formula, slip in repairs if self.fits(formula)), None)
        return _in_words(found, self.domain.model) if isinstance(found, Edit) else found

    def what_is_lacking(self) -> Sentence | None:
        """A short factor or term by which the sides differ."""
        facts = self.domain.facts
        try:
            true, wrong = (with_gammas_evaluated(facts.data.put_in(plain(side))) for side in (self.true, self.wrong))
            if 0 in (true, wrong) or size(true) + size(wrong) > 160:
                return None
            factor, term = self._factor(true, wrong), facts.tidy(true - wrong)
        except SymbayesError:
            return None
        limit = min(MAX_FACTOR_SIZE, max(0.7 * size(true), size(true) - size(wrong) + 0.5))
        is_term = self.trial.link.relation == "=" and size(term) < min(size(factor), limit)
        if is_term:
            is_extra = term.could_extract_minus_sign() and _is_in(-term, self.wrong)
            return said("an extra term, {}", -term) if is_extra else said("a missing term, {}", term)
        if (
            factor == 1
            or facts.side(factor) == -1
            or size(factor) > limit
            and not (factor.is_Rational and size(true) > 2)
        ):
            return None
        if _is_in(1 / factor, self.wrong) and not factor.is_Rational:
            return said("an extra factor, {}", 1 / factor)
        powers = wrong.as_powers_dict()
        if any((powers[base] * k).is_negative for base, k in factor.as_powers_dict().items() if symbols_of(base)):
            return None  # it would replace a factor, not add one
        return said("a missing factor, {}", factor)

    def _factor(self, true: Expr, wrong: Expr) -> Expr:
        facts = self.domain.facts
        parts = tidied(factors_of(facts.tidy(true), facts) + inverse(factors_of(facts.tidy(wrong), facts)), facts)
        if varying := self.trial.link.varying:
            parts = [part for part in parts if any(depends(part, name) for name in varying)]
        forms = [facts.tidy(product(parts))]
        with suppress(OutOfReach):  # the sides may share much that they write differently
            form = NormalForm(facts)
            quotient = form.flat(form.value(true).times(form.value(wrong).inverse()))
            if len(quotient.top) + len(quotient.bottom) < MAX_FACTOR_SIZE and not varying:
                forms.append(facts.tidy(_turned_positive(form, quotient)))
        return min(forms, key=size)

    def _pairs(self) -> Iterator[Repair]:
        """Two edits of one kind, whose effects on the value multiply or add up to what is needed."""
        if self._first is None or self.trial.link.relation != "=" or self.fits(self.wrong):
            return
        true, wrong = self._first.left, self._values.get(self.wrong)
        for kind in (signs, off_by_one) if wrong else ():
            single = (Edit(site, new, slip) for site in sites(self.wrong) for new, slip in kind(site))
            valued = [(e, self._values[e.result]) for e in islice(single, MAX_PAIRED_EDITS) if e.result in self._values]
            for (first, a), (second, b) in combinations(valued, 2):
                is_promising = agree(true * wrong, a * b, DIGITS - 2) or agree(true + wrong, a + b, DIGITS - 2)
                if is_promising and (formula := together(first, second)) is not None:
                    if kind is signs:
                        yield formula, said("a misplaced minus sign (it should be {})", formula)
                    else:
                        words = "off by one twice ({} should be {}, and {} should be {})"
                        yield formula, said(words, *first.in_context(), *second.in_context())

    def _fits_at(self, formula: Expr, reading: Reading, digits: int) -> bool:
        value = self.trial.value(formula, reading.point, digits)
        if reading is self._first:
            self._values[formula] = value
        if (other := reading.against) is None:
            return (
                agree(reading.left, value, digits)
                if self.trial.link.relation == "="
                else (value == 0) == (reading.left == 0)
            )
        return bool(value) and agree(
            reading.left * self.trial.value(formula, other.point, digits), other.left * value, digits
        )

    def _names(self, others: Sequence[Expr]) -> list[Expr]:
        """Those of the true side first, as a wrong symbol often leaves the right one out altogether."""
        found = [*_names_in(plain(self.true)), *_names_in(self.wrong), *others]
        known = self.domain.symbols - self.domain.data.symbols  # a given value would fit by accident
        usable = (name for name in dict.fromkeys(found) if symbols_of(name) <= known and not loose_elements(name))
        return list(usable)[:MAX_NAMES]


def _names_in(expr: Basic) -> Iterator[Expr]:
    if is_name(expr):
        yield expr
    elif not isinstance(expr, Answered):
        for arg in expr.args[2:] if isinstance(expr, Named) else expr.args:
            yield from _names_in(arg)


def _turned_positive(form: NormalForm, quotient: Ratio) -> Expr:
    """`1/(1 - x)`, not `-1/(x - 1)`."""
    number, parts = factors(quotient)
    meanings = [(form.polynomial_expression(factor), degree) for factor, degree in parts]
    sides = [form.facts.side(meaning) or 1 for meaning, _ in meanings]
    turned = (
        side**degree * (side * meaning) ** degree
        for side, (meaning, degree) in zip(map(S, sides), meanings, strict=True)
    )
    return Mul(form.expression(ratio(number)), *turned)


def _is_in(part: Expr, formula: Expr) -> bool:
    return any(site.node != formula and plain(site.node) == part for site in sites(formula)) or set(
        Mul.make_args(part)
    ) <= set(Mul.make_args(plain(formula)))


def _in_words(edit: Edit, model: Model) -> Sentence:
    slip, node = edit.slip, edit.site.node
    if slip.startswith("an extra") and isinstance(node, Terms | Factors):
        kept = Counter(edit.new.args if len(node.args) > 2 else [edit.new])
        return said(f"{slip}, {{}}", next(iter(Counter(node.args) - kept)))
    if edit.new == Raised(node, TWO) and _role(node, model) == "sd":
        slip = "the standard deviation for the variance"
    elif node == Raised(edit.new, TWO) and _role(edit.new, model) == "sd":
        slip = "the variance for the standard deviation"
    return said(f"{slip} ({{}} should be {{}})", *edit.in_context())


def _role(name: Expr, model: Model) -> str | None:
    """The parameter that a symbol stands for in the model, such as `rate` or `sd`."""
    for variable in model.variables.values():
        for label, value in variable.law.member.parameters.items() if variable.law.member else ():
            if value == name or label == "var" and value == name**2:
                return label if value == name else "sd"
    return None


def _throughout(wrong: Expr, model: Model) -> Iterator[Repair]:
    """The formula is right in another convention for one of the parameters."""
    for name in dict.fromkeys(name for name in _names_in(wrong) if name.is_symbol):
        role, flipped = _role(name, model), Fraction(S.One, name)
        meant: list[tuple[Expr, str]] = []
        if all(site.holder == Log(name) for site in sites(wrong) if site.node == name):
            continue  # that is a wrong sign or factor
        if role in ("rate", "scale"):
            meant = [(flipped, "as if it were the " + ("scale" if role == "rate" else "rate"))]
        elif role == "mean":
            meant = [(flipped, "as if it were the rate")]
        elif role in _SPREADS:
            ways = {
                "sd": {"var": Raised(name, TWO), "precision": Raised(flipped, TWO)},
                "var": {"sd": Root(name), "precision": flipped},
                "precision": {"var": flipped, "sd": Root(flipped)},
            }
            meant = [(value, f"as if it were {_SPREADS[other]}") for other, value in ways[role].items()]
        for value, mistake in meant:
            words = f"{_SPREADS.get(role or '', f'the {role}')} {{}} is used {mistake}"
            yield _replaced(wrong, {name: value}), said(words, name)


def _swaps(wrong: Expr) -> Iterator[Repair]:
    names = list(dict.fromkeys(_names_in(wrong)))
    for a, b in combinations(names, 2):
        yield _replaced(wrong, {a: b, b: a}), said("{} and {} are swapped", a, b)
    for name in names:
        for other in (Terms(name, S.One), Terms(name, Negated(S.One))):
            words = said("off by one ({} should be {} throughout)", name, other)
            yield _replaced(wrong, {name: other}), words
    for site in sites(wrong):
        if site.parent is None or isinstance(site.holder, Terms):
            yield from _complements(site.node, site.put, site.holder)


def _complements(term: Expr, put: Callable[[Expr], Expr], holder: Expr | None) -> Iterator[Repair]:
    """`p` for `1 - p` throughout the formula or one term of it: for one probability, or for all at once."""
    opposites = {inner: node for node in subexpressions(term) if (inner := complemented(node)) is not None}
    for chosen in [[name] for name in opposites] + ([list(opposites)] if len(opposites) > 1 else []):
        new = _replaced(term, {old: new for p in chosen for old, new in ((p, opposites[p]), (opposites[p], p))})
        if holder is not None and holder.args.count(term) > 1:
            words = said("a repeated term (one {} should be {})", term, new)
        else:
            words = said("a probability for its complement ({} should be {})", term, new)
        yield put(new), words


def _replaced(expr: Expr, values: dict[Any, Expr]) -> Expr:
    """Queries and names keep their meaning."""
    if expr in values:
        return values[expr]
    if not expr.args or isinstance(expr, Answered) or is_name(expr):
        return expr
    return (
        rewritten(expr, values)
        if isinstance(expr, Named)
        else expr.func(*(_replaced(arg, values) for arg in expr.args))
    )
