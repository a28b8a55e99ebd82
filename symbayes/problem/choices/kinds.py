"""For each kind of answer: its wrong options, how all of them are printed alike, and the test that two differ."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sympy import Expr, Integer, Tuple, exp

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import Cases, Extreme, Indicator, InRange, Stated
from symbayes.algebra.nodes import Label, contains, has_arrays, symbols_of
from symbayes.algebra.queries import Average, Ends, ProbabilityOf, Query, density_of
from symbayes.algebra.special import TABULATED
from symbayes.algebra.written import Answered, Approximate, Decimal, plain
from symbayes.derive.working.conclusion import as_answer, exact, exact_law, is_readable
from symbayes.errors import InputError, SymbayesError
from symbayes.kernels.products import varying_part
from symbayes.model.laws import Law, MemberLaw, MixtureLaw
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.rounding import significant
from symbayes.outcome import Math
from symbayes.problem.choices.balance import LAST_RESORT, Look
from symbayes.problem.choices.misreading import is_in_range, law_in_symbols
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.questions.law_derivation import DistributionDerivation
from symbayes.render.formulas.arranging import as_written
from symbayes.render.printer import Printer
from symbayes.verify.claims import REFUTED, LawClaim, Link
from symbayes.verify.judging import judge_claim
from symbayes.verify.rounding import kindred_numbers
from symbayes.verify.slips.edits import sites
from symbayes.verify.slips.making import Slipped, Student
from symbayes.verify.ties import by_a_tied_value
from symbayes.verify.wording import said

LEAST_GAP = 2  # in the last digit, so that rounding on the way does not lead to a wrong option
WIDEST_RATIO = 25
LONGEST_QUOTED = 48  # characters of a formula that feedback on a number may show
_DEEPEST = 8
_BY_CASES = (Cases, Extreme, Indicator)

Numbers = tuple[float, ...]


class Kind(ABC):
    """`right` is the answer, as a value of this kind."""

    right: Any

    def __init__(self, asked: Derivation, printer: Printer) -> None:
        self.asked, self.printer = asked, printer
        self.facts = asked.context.all_facts()
        model = asked.context.model
        counted = [each.symbol for each in model.variables.values() if each.law.is_discrete]
        counted += (test.args[0] for test in model.assumptions if isinstance(test, InRange))
        counted += (size for each in model.variables.values() for size in each.plates)
        self.student = Student(self._written, symbols_of(Tuple(*counted)))

    @abstractmethod
    def value_of(self, other: Derivation) -> Any:
        """The answer to another question, or None if it is not of this kind."""

    @abstractmethod
    def slips(self) -> Iterator[Slipped[Any]]:
        """Those made in the answer itself."""

    @abstractmethod
    def look(self, value: Any) -> Look | None:
        """None for a value that nobody would choose."""

    @abstractmethod
    def shown(self, values: Sequence[Any]) -> list[Math]: ...

    @abstractmethod
    def differ(self, first: Any, second: Any) -> bool: ...

    def is_wrong(self, value: Any) -> bool:
        return self.differ(self.right, value)

    def _written(self, expr: Expr, depth: int = _DEEPEST) -> Expr:
        """As it is printed, so that a slip is made in what the student sees."""
        is_arithmetic = expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, exp)
        whole = as_written(expr, self.printer.notation) if is_arithmetic else expr
        inner = {site.position for site in sites(whole) if site.parent and not site.parent.parent} if depth else ()
        parts = [self._written(part, depth - 1) if at in inner else part for at, part in enumerate(whole.args)]
        return whole.func(*parts) if inner else whole

    def _is_refuted(self, link: Link) -> bool:
        context = self.asked.whole_context
        return judge_claim(link, context, False).verdict == REFUTED and not by_a_tied_value(link, [link], context)


def kind_of(asked: Derivation, printer: Printer) -> Kind:
    if type(asked) is DistributionDerivation and not asked.law.shape and asked.law.variable.is_symbol:
        return Distributions(asked, printer) if asked.law.family else Densities(asked, printer)
    if type(asked) is Derivation and not has_arrays(asked.result):
        if _numbers(asked) is not None:
            return Values(asked, printer)
        if asked.value is None and not contains(asked.result, (Computed, Query, Ends, Tuple)):
            return Formulas(asked, printer)
    raise InputError("choices are for a number, a formula, an interval in numbers, or the distribution of one variable")


def _numbers(derivation: Derivation) -> Numbers | None:
    value = derivation.value if derivation.law is None else None
    parts: Sequence[Any] = value if value is not None and isinstance(derivation.result, Ends) else [value]
    return tuple(parts) if all(type(part) in (int, float) and math.isfinite(part) for part in parts) else None


class Values(Kind):
    """A number, or the two ends of an interval."""

    right: Numbers

    def __init__(self, asked: Derivation, printer: Printer) -> None:
        super().__init__(asked, printer)
        self.right = _numbers(asked) or ()
        self.query = asked.query.args[1] if isinstance(asked.query, Answered) else asked.query
        self.is_count = _are_whole(self.right) and not isinstance(self.query, Average)
        self.digits = printer.settings.digits
        if len(self.right) == 2 and (width := self.right[1] - self.right[0]):
            self.digits = max(self.digits, 2 + math.ceil(math.log10(max(map(abs, self.right)) / width)))

    def value_of(self, other: Derivation) -> Numbers | None:
        return found if (found := _numbers(other)) and len(found) == len(self.right) else None

    def slips(self) -> Iterator[Slipped[Numbers]]:
        if len(self.right) == 2:
            return
        (right,), formula = self.right, self.asked.formula
        is_short = is_readable(formula) and len(self.printer.math(formula).text) <= LONGEST_QUOTED
        if is_short and symbols_of(formula) and not contains(formula, (*TABULATED, *_BY_CASES)):
            for wrong, slips, weight in self.student.in_formula(formula):
                with suppress(SymbayesError):
                    number = float(evaluate(exact(wrong, self.facts), self.facts.data.values))
                    whole = () if wrong in slips[0].formulas else (said("that gives {}", wrong),)
                    if self._is_believable(number):
                        yield Slipped((number,), slips + whole, weight / 2)
        for step, words, weight in ((1, "one", 0.5), (2, "two", 0.1)) if _are_whole(self.right) else ():
            near = (number for number in (right + step, right - step) if number * right >= 0)
            slip = (Sentence(f"this is off by {words}"),)
            for number in near:
                yield Slipped((number,), slip, weight if self.is_count else LAST_RESORT)
        for number, words in kindred_numbers(right, "the right answer", shifts=1):
            if self._is_believable(float(number)):
                yield Slipped((float(number),), (Sentence(f"this {words}"),), LAST_RESORT)

    def opposite(self, value: Numbers) -> Slipped[Numbers] | None:
        """What the same question gives the other way round."""
        if isinstance(self.query, ProbabilityOf):
            return Slipped((1 - value[0],), (Sentence("this is the probability of the opposite event"),), 1)
        if getattr(self.query, "name", "") == "bayes_factor" and value[0]:
            return Slipped((1 / value[0],), (Sentence("the ratio is upside down"),), 2)
        return None

    def _is_believable(self, number: float) -> bool:
        (right,) = self.right
        return math.isfinite(number) and (not right or number * right > 0) and not 0 < right < 1 <= number

    def look(self, value: Numbers) -> Look | None:
        if self.is_count and not _are_whole(value):
            return None
        texts = self._texts(value, self.is_count)
        if value is not self.right and not self.differ(self.right, value):
            return None
        ratios = [a / b for a, b in zip(value, self.right, strict=True) if a * b > 0]
        is_far = any(not 1 / WIDEST_RATIO < ratio < WIDEST_RATIO for ratio in ratios)
        is_certain = isinstance(self.query, ProbabilityOf) and float(texts[0]) in (0, 1)
        return Look(", ".join(texts), value, LAST_RESORT if is_far or is_certain else 1)

    def _texts(self, value: Numbers, are_whole: bool) -> list[str]:
        return [str(round(number)) if are_whole else significant(number, self.digits) for number in value]

    def _printed(self, value: Numbers, are_whole: bool) -> list[Expr]:
        return [Integer(text) if are_whole else Decimal(text) for text in self._texts(value, are_whole)]

    def shown(self, values: Sequence[Numbers]) -> list[Math]:
        """All to the same digits, so that an exact answer does not stand out."""
        printed = (self._printed(value, all(map(_are_whole, values))) for value in values)
        return [self.printer.math(self.asked.result.func(*parts) if parts[1:] else parts[0]) for parts in printed]

    def differ(self, first: Numbers, second: Numbers) -> bool:
        if self.is_count:
            return first != second
        gaps = ((abs(a - b), max(abs(a), abs(b))) for a, b in zip(first, second, strict=True) if a != b)
        return any(gap >= LEAST_GAP * 10.0 ** (math.floor(math.log10(size)) + 1 - self.digits) for gap, size in gaps)

    def is_wrong(self, value: Numbers) -> bool:
        parts = self._printed(value, self.is_count)
        return self._is_refuted(Link(self.asked.query, "≈", Tuple(*parts) if parts[1:] else parts[0]))


def _are_whole(numbers: Numbers) -> bool:
    return all(number == round(number) and abs(number) < 10**12 for number in numbers)


class Formulas(Kind):
    def __init__(self, asked: Derivation, printer: Printer) -> None:
        super().__init__(asked, printer)
        self.right = self.value_of(asked)

    def value_of(self, other: Derivation) -> Expr | None:
        is_formula = type(other) is Derivation and not contains(other.result, (Computed, Query, Ends, Tuple))
        return other.formula if is_formula else None

    def slips(self) -> Iterator[Slipped[Expr]]:
        yield from self.student.in_formula(self.right if is_readable(self.right) else exact(self.right, self.facts))

    def look(self, value: Expr) -> Look | None:
        wrong, right = exact(value, self.facts), exact(self.right, self.facts)
        if not symbols_of(wrong) or not symbols_of(wrong) <= symbols_of(right) or wrong.is_infinite:
            return None
        if contains(wrong, _BY_CASES) and not contains(right, _BY_CASES):
            return None
        sides = self.facts.side(wrong), self.facts.side(right)
        if all(sides) and sides[0] != sides[1]:
            return None
        return Look(self.shown([value])[0].text, (), 1 if sides[0] == sides[1] else 0.3)

    def shown(self, values: Sequence[Expr]) -> list[Math]:
        return [self.printer.math(as_answer(plain(value), self.facts)) for value in values]

    def differ(self, first: Expr, second: Expr) -> bool:
        return self._is_refuted(Link(first, "=", second))

    def is_wrong(self, value: Expr) -> bool:
        return self.differ(self.asked.query, value)


class Densities(Formulas):
    """A law with no name, up to its constant."""

    asked: DistributionDerivation

    def __init__(self, asked: DistributionDerivation, printer: Printer) -> None:
        Kind.__init__(self, asked, printer)
        self.facts = asked.facts.within(asked.law.variable, asked.law.support)
        self.right = self.value_of(asked)

    def value_of(self, other: Derivation) -> Expr | None:
        law = other.law
        if law is None or law.atoms or law.variable != self.asked.law.variable:
            return None
        return varying_part(law.density, law.variable, self.facts)

    def look(self, value: Expr) -> Look | None:
        has_variable = self.asked.law.variable in symbols_of(plain(value))
        return Look(self.shown([value])[0].text, ()) if has_variable or value is self.right else None

    def shown(self, values: Sequence[Expr]) -> list[Math]:
        density = density_of(self.asked.asked.quantity, self.asked.asked.conditions)
        kernels = (varying_part(plain(it), self.asked.law.variable, self.facts) for it in values)
        return [self.printer.math(Stated(density, kernel, "∝")) for kernel in kernels]

    def differ(self, first: Expr, second: Expr) -> bool:
        law = self.asked.law
        link = Link(first, "∝", second, (law.variable,), (plain(law.support.condition(law.variable)),))
        context = self.asked.context
        return judge_claim(link, context.with_(data=context.data.without([law.variable])), False).verdict == REFUTED

    def is_wrong(self, value: Expr) -> bool:
        return self.differ(self.right, value)


class Distributions(Kind):
    asked: DistributionDerivation
    right: Law

    def __init__(self, asked: DistributionDerivation, printer: Printer) -> None:
        super().__init__(asked, printer)
        self.right, self.facts = asked.found.law, asked.facts
        quantity, conditions, context, *_ = asked.asked
        if conditions.fixed and asked.asked.found is None and asked.law.member:
            with suppress(SymbayesError):
                law, facts = law_in_symbols(quantity, conditions, context)
                if exact_law(law, facts).written() == asked.law.written():
                    self.right, self.facts = law, facts
        if self.right.family != asked.law.family:  # it has its family only at the given values
            self.right = asked.law

    def value_of(self, other: Derivation) -> Law | None:
        """Another family, or another convention, would stand out."""
        law, member = other.law, self.right.member
        if law is None or law.family != self.right.family:
            return None
        if type(law) is MemberLaw and member:
            return (
                MemberLaw(law.variable, law.member.in_form(member.form)) if law.member.family is member.family else None
            )
        return law

    def slips(self) -> Iterator[Slipped[Law]]:
        law, declared = self.right, self.asked.context.model.variables.get(self.right.variable)
        yield from self.student.in_law(law)
        prior = declared.law if declared else None
        if (
            isinstance(law, MixtureLaw)
            and isinstance(prior, MixtureLaw)
            and len(law.components) == len(prior.components)
        ):
            kept = [(weight, part) for (weight, _), (_, part) in zip(prior.components, law.components, strict=True)]
            yield Slipped(MixtureLaw(law.variable, kept), (Sentence("the weights are still those of the prior"),), 3)

    def look(self, value: Law) -> Look | None:
        if value is not self.right and not is_in_range(value, self.facts):
            return None
        law = exact_law(value, self.facts)
        if value is not self.right and not law.symbols <= self.asked.law.symbols:
            return None
        parts = list(law.member.parameters.values()) if law.member else [mass for _, mass in law.atoms[:2]]
        numbers = tuple(
            float(evaluate(part, self.facts.data.values)) for part in parts if self.facts.data.is_numeric(part)
        )
        return Look(self.shown([value])[0].text, numbers if len(numbers) == len(parts) else ())

    def shown(self, values: Sequence[Law]) -> list[Math]:
        laws = (exact_law(value, self.facts) for value in values)
        return [self.printer.math(law.mapped(self._in_decimals).written()) for law in laws]

    def _in_decimals(self, expr: Expr) -> Expr:
        is_number = self.facts.data.is_numeric(expr) and not contains(expr, Label) and not expr.is_infinite
        return Approximate(expr) if is_number and not expr.is_Integer and not self.asked.law.symbols else expr

    def differ(self, first: Law, second: Law) -> bool:
        context, first, second = self.asked.asked.context, exact_law(first, self.facts), exact_law(second, self.facts)
        claim = LawClaim(self.asked.query, first, second, tuple(second.member.conditions) if second.member else ())
        return judge_claim(claim, context.with_(data=context.data.without([first.variable])), False).verdict == REFUTED
