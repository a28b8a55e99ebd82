"""What quadrature and simulation share: a query in numbers, and its approximation beside its exact answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Values, computed
from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import Label, by_name, symbols_of
from symbayes.algebra.queries import Average, Conditions, DeviationOf, Ends, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.written import Decimal, Named, Negated, plain, substitute
from symbayes.derive.context import Answer, Context, Found, called, nothing_to_show
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.working.conclusion import exact, exact_law
from symbayes.errors import InputError
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Explain, Sentence, Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.rounding import significant

AVERAGES = (MeanOf, VarianceOf, DeviationOf, ProbabilityOf)
_SURPRISING = 5  # standard errors


class Approximated(NamedTuple):
    """One number, or the two ends of an interval."""

    numbers: Sequence[Any]
    laws: Sequence[Found]
    explain: Explain
    standard_errors: Sequence[float] = ()
    caution: str = ""


class Exercise:
    """A query whose exact answer is known, and whose every symbol has a value."""

    def __init__(self, method: str, query: Expr, value: Expr, context: Context) -> None:
        self.method, self.query, self.context = method, query, context
        self.conditions: Conditions = query.conditions
        self.facts = context.facts(self.conditions)
        body = query.body if isinstance(query, Average) else query.subject.quantity
        self.written = Indicator(body) if isinstance(query, ProbabilityOf) else body
        self.lead: Explain = nothing_to_show
        g = plain(self.written)
        if any(name.is_Matrix for name in context.unknown_in(g, self.conditions)):
            from symbayes.derive.laws.of_arrays import as_numbers

            g, self.context, self.lead = as_numbers(g, self.conditions, context)
        self.body = self.facts.data.put_in(substitute(g, self.conditions.observed))
        self.unknowns = self.context.unknown_in(g, self.conditions)
        if not self.unknowns:
            raise InputError(f"{method} needs something random, but {{}} is not", body)
        self.exact = exact(value, context.all_facts())
        self.refuse_symbols(Tuple(self.exact, self.body))

    def refuse_symbols(self, expr: Expr, *variables: Symbol) -> None:
        known = {*self.facts.data.samples, *self.unknowns, *variables}
        if missing := sorted(symbols_of(expr) - known, key=by_name):
            raise InputError(f"{self.method} works with numbers: give a value to {{}} with a `given` line", missing[0])

    def law(self, quantity: Expr, *also: Symbol) -> Found:
        """With the values put in."""
        conditions, context = self.conditions.also(*also), self.context.fresh().averaging(self.conditions)
        found = law_of(quantity, conditions, context)
        if isinstance(found.law, UnspecifiedLaw) or any(isinstance(point, Label) for point, _ in found.law.atoms):
            raise InputError(f"{self.method} needs a numeric variable with a formula for its distribution")
        law = exact_law(found.law, context.facts(conditions))
        self.refuse_symbols(Tuple(*law.symbols))
        return found._replace(law=law)

    def exact_numbers(self) -> list[Any]:
        parts = self.exact.args if isinstance(self.exact, Ends) else [self.exact]
        return [evaluate(part, self.facts.data.values, 15) for part in parts]

    def answered(self, found: Approximated, effort: Expr) -> tuple[Expr, Answer]:
        """The query's node, and its answer. The numbers are fixed, as they were found at the given values."""
        nodes = [computed("estimate", (), partial(_fixed, number)) for number in found.numbers]
        value = Ends.of(nodes)
        node = Named(value, self.method, self.query, effort)

        def explain(work: Working) -> None:
            self.lead(work)
            for law in found.laws:
                law.explain(work)
            work.vouch(self.query, "=", self.exact)
            found.explain(work)
            work.say("This gives")
            work.remarks[node] = partial(self._show_errors, found)

        return node, Answer(value, explain, called("estimate"))

    def _show_errors(self, found: Approximated, work: Working) -> None:
        """With as many digits as tell the estimate from the exact value."""
        rows, is_interval, is_understated = [], len(found.numbers) > 1, False
        for position, (number, truth) in enumerate(zip(found.numbers, self.exact_numbers(), strict=True)):
            gap, errors = MP.chop(number - truth, abs(truth) * 1e-15), found.standard_errors[position:][:1]
            digits = min(max(4, 2 + int(MP.ceil(MP.log10(abs(truth / gap)))) if gap and truth else 12 * (not gap)), 15)
            cells = [decimal(number, digits), *(decimal(error, 2) for error in errors), decimal(truth, digits)]
            rows.append([*([Label(("lower", "upper")[position])] if is_interval else []), *cells, decimal(gap, 2)])
            is_understated |= any(abs(gap) > _SURPRISING * error for error in errors)
        titles = [
            *(["end"] if is_interval else []),
            "estimate",
            *(["standard error"] if found.standard_errors else []),
            "exact",
            "error",
        ]
        work.say("Beside the exact value of {}:", self.query)
        work.grid([Sentence(title) for title in titles], rows)
        if found.caution or is_understated:
            cause = found.caution or "Too few draws fall where they matter"
            work.say(f"{cause}, so the standard error is no guide to the error.")


def _fixed(number: Any, values: Values, digits: int) -> Any:
    return number


def decimal(number: Any, digits: int, trimmed: bool = False) -> Expr:
    """A rounded number, to be printed; `trimmed` drops its trailing zeros."""
    if MP.isinf(number):
        return S.Infinity if number > 0 else S.NegativeInfinity
    text = significant(MP.mpf(abs(number)), digits)
    if trimmed and "." in text:
        figures, mark, exponent = text.partition("e")
        text = figures.rstrip("0").rstrip(".") + mark + exponent
    size = S(int(text)) if text.isdigit() else Decimal(text)
    return size if number >= 0 else Negated(size)
