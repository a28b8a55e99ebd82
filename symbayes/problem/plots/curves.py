"""What each kind of query draws: a density, a shaded region, a marked estimate, an expected loss or a formula."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from math import inf, isfinite
from typing import Any, NamedTuple

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import Follows, Relation
from symbayes.algebra.nodes import Label, by_name, contains, symbol, symbols_of
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    Conditions,
    DensityOf,
    MeanOf,
    ProbabilityOf,
    Query,
    Summary,
    density_of,
)
from symbayes.algebra.written import Named, Negated, Terms, plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.decisions.by_search import expected_loss_function
from symbayes.derive.laws.distribution import law_or_improper_prior
from symbayes.derive.laws.joint import informs
from symbayes.derive.laws.likelihood import natural_range
from symbayes.derive.points.computed import numeric_law
from symbayes.derive.working.conclusion import exact, exact_law
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.products import varying_part
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Working
from symbayes.numeric.evaluate.values import evaluate, function_of, holds
from symbayes.outcome import Prose
from symbayes.problem.queries.catalogue import QUERIES
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.questions.law_derivation import DistributionDerivation
from symbayes.problem.questions.tables import Row
from symbayes.problem.showing.checking import Unchecked, check_working
from symbayes.render.figures.curves import Curve, Window, bulk
from symbayes.render.printer import Printer

DIGITS = 6
_INTERVALS = {name: query.shaded_as for name, query in QUERIES.items() if query.shaded_as}
_ESTIMATES = [name for name, query in QUERIES.items() if query.is_point]


class Drawn(NamedTuple):
    curve: Curve
    variable: Expr
    unit: Prose
    rows: list[Row]


class Sketch:
    """Collects the curves of one plot. Like any answer, each is tested by the checker before it is shown."""

    def __init__(self, printer: Printer, windows: dict[Symbol, Window]) -> None:
        self.printer, self.windows = printer, windows
        self.drawn: dict[Hashable, Drawn] = {}
        self.names: list[str] = []  # the labels of a table, which stand at 0, 1, 2 and so on
        self.unchecked = Unchecked()

    def check(self, answer: Derivation) -> None:
        self.check_working(answer.working(), answer.whole_context)

    def check_working(self, work: Working, context: Context) -> None:
        self.unchecked = self.unchecked.plus(check_working(work, context.model, context))

    def add(self, row: Row, shows_loss: bool) -> None:
        """With `shows_loss` an estimate is drawn as the minimum of its expected loss, else as a mark on the density."""
        answer, query = row.answer, row.answer.bare_query
        if answer.context.model.is_unspecified:
            raise CannotDerive("a posterior declared with `any` has no shape to plot")
        if isinstance(query, DensityOf) and (x := _argument_of_likelihood(query, answer.context)):
            self._likelihood(row, query, x)
            return
        self.check(answer)
        if isinstance(answer, DistributionDerivation):
            self._density(row, answer.asked.quantity, answer.asked.conditions, answer.found)
        elif answer.value is None:
            self._formula(row, query)
        elif isinstance(query, ProbabilityOf):
            self._probability(row, query)
        elif isinstance(query, MeanOf):
            self._mark(self._density(row, query.body, query.conditions), answer)
        elif isinstance(query, Summary) and query.name in _INTERVALS:
            self._interval(row, query)
        elif isinstance(query, Summary) and query.name == "estimate" and shows_loss:
            self._expected_loss(row, query)
        elif isinstance(query, Summary) and query.name in _ESTIMATES:
            self._mark(self._density(row, query.subject.quantity, query.conditions), answer)
        elif self.drawn and not isinstance(answer.value, str | list):
            self._mark(list(self.drawn.values())[-1].curve, answer)
        else:
            raise InputError("{} is one answer: plot it after a density, or for a range of some value", answer.query)

    def _density(self, row: Row, quantity: Expr, conditions: Conditions, found: Found | None = None) -> Curve:
        context = row.answer.whole_context
        law = exact_law((found or self._checked_law(quantity, conditions, context)).law, context.facts(conditions))
        refuse_unknowns(Tuple(*law.symbols), context)
        if law.shape:
            raise CannotDerive("{} has several components: plot one of them, or a pair", quantity)
        key = (quantity, conditions, law.density, law.support, tuple(law.atoms))
        if key not in self.drawn:
            curve = self._curve_of(law, context, self._density_label(quantity, conditions, law, context))
            if curve.role == "focus" and not conditions.args and not row.settings:
                curve.role = "background"
            unit = "probability" if law.is_discrete else "density or probability" if law.atoms else "density"
            self.drawn[key] = Drawn(curve, quantity, (unit,), [])
        if all(row.settings != other.settings for other in self.drawn[key].rows):
            self.drawn[key].rows.append(row)
        return self.drawn[key].curve

    def _checked_law(self, quantity: Expr, conditions: Conditions, context: Context) -> Found:
        found, work = law_or_improper_prior(quantity, conditions, context), Working()
        found.explain(work)
        self.check_working(work, context)
        return found

    def _curve_of(self, law: Law, context: Context, label: Prose) -> Curve:
        values = context.data.without([law.variable]).values
        if not law.normalised:
            curve = Curve(label, function_of(plain(law.density), [law.variable], values, DIGITS), None, "scaled")
            curve.support, curve.is_discrete = _support(law, context), law.is_discrete
            curve.window = curve.support if isfinite(curve.support[1] - curve.support[0]) else None
            return curve
        atoms = [(self._place(point, context), float(evaluate(plain(mass), values))) for point, mass in law.atoms]
        if law.density == 0:
            curve = Curve(label, None, (min(atoms)[0], max(atoms)[0]), "focus")
            curve.is_discrete = bool(self.names)
        else:
            numbers = numeric_law(law, values, DIGITS + 6)
            low, high = numbers.plot_range()
            curve = Curve(label, numbers.pdf, (float(low), float(high)), "focus")
            curve.is_discrete = law.is_discrete
            curve.support = _support(law, context) if law.is_discrete else curve.support
        curve.atoms = atoms
        return curve

    def _place(self, point: Expr, context: Context) -> float:
        if not isinstance(point, Label):
            return float(evaluate(plain(point), context.data.values))
        self.names += [point.text] if point.text not in self.names else []
        return self.names.index(point.text)

    def _density_label(self, quantity: Expr, conditions: Conditions, law: Law, context: Context) -> Prose:
        density = density_of(quantity, conditions)
        if not law.normalised:
            return self._say("improper prior {}, scaled", density)
        unknowns = context.unknown_in(plain(quantity), conditions)
        if any(informs(name, conditions, context) for name in unknowns):
            return self._say("posterior {}", density)
        if not conditions.args and law.member is not None:
            named = Follows(quantity, law.written())
            if len(self.printer.math(named).text) < 48:
                return self._say("{}", named)
        return self._say("{}", density)

    def _mark(self, curve: Curve, answer: Derivation) -> None:
        place = self.names.index(answer.value) if answer.value in self.names else answer.value
        curve.marks.append((self._mark_label(answer), place))
        curve.landmarks.append(place)

    def _mark_label(self, answer: Derivation) -> Prose:
        query = answer.bare_query
        if isinstance(query, Summary) and query.name == "estimate" and not isinstance(answer.query, Named):
            return self._say("estimate under {}", symbol(_written_loss(answer).name))
        return self._say("{}", answer.query)

    def _interval(self, row: Row, query: Summary) -> None:
        value = row.answer.value
        sides: dict[str, Any] = {"lower_bound": [value, inf], "upper_bound": [-inf, value]}
        ends = sides.get(query.name, value)
        pieces = ends if isinstance(ends[0], list) else [ends]
        name = _INTERVALS[query.name].replace("interval", "set" if pieces[1:] else "interval")
        if "level" in query.options:
            name = f"{percent(query.options['level'], row.answer.context)} {name}"
        curve = self._density(row, query.subject.quantity, query.conditions)
        curve.shades.append(((name,), lambda x: any(low <= x <= high for low, high in pieces)))
        curve.landmarks += [end for piece in pieces for end in piece]

    def _probability(self, row: Row, query: ProbabilityOf) -> None:
        """An event in several variables is shown on the density of the difference of its sides."""
        event, context = plain(query.body), row.answer.whole_context
        unknowns = context.unknown_in(event, query.conditions)
        if len(unknowns) == 1:
            quantity = variable = unknowns[0]
        elif isinstance(event, Relation) and unknowns:
            quantity, variable = Terms(event.left, Negated(event.right)), symbol("the difference")
            event = type(event)(variable, event.right * 0)
        else:
            raise CannotDerive("only an event in one variable, or one comparison of two, can be shaded")
        curve, values = self._density(row, quantity, query.conditions), context.data.values

        def region(x: float) -> bool:
            with suppress(DoesNotExist):
                return holds(event, {**values, variable: Label(self.names[int(x)]) if self.names else x}, 12)
            return False

        curve.shades.append((self._say("{}", row.answer.query), region))

    def _expected_loss(self, row: Row, query: Summary) -> None:
        context, conditions, loss = row.answer.whole_context, query.conditions, query.options["loss"]
        facts, (guess, truth) = context.facts(conditions), loss.variables
        law = exact_law(self._checked_law(query.subject.quantity, conditions, context).law, facts)
        if law.shape or isinstance(row.answer.value, str | list):
            raise CannotDerive("an expected loss can be plotted only against one number")
        data = context.data.without([law.variable])
        risk = expected_loss_function(data.put_in(substitute(loss.expr, {truth: law.variable})), law, facts)
        written = _written_loss(row.answer)
        label = self._say("expected loss under {}", written)
        height = function_of(risk, [guess], data.values, DIGITS)
        curve = Curve(label, height, self._curve_of(law, context, ()).window, "function")
        curve.support = _support(law, context)
        curve.marks, curve.landmarks = [(("minimum",), row.answer.value)], [row.answer.value]
        self.drawn[object()] = Drawn(curve, written.args[2], ("expected loss",), [row])

    def _formula(self, row: Row, query: Expr | None) -> None:
        answer, context = row.answer, row.answer.whole_context
        free = sorted(symbols_of(answer.result) - context.data.samples.keys(), key=by_name)
        if isinstance(query, DensityOf) and len(query.points) == 1 and free == [query.points[0].value]:
            self._density(row, query.points[0].variable, query.conditions)
            return
        along = [name for name in free if name in self.windows or name in context.model.variables] or free
        if len(free) != 1 or contains(answer.result, Query):
            refuse_unknowns(Tuple(*(name for name in free if name not in along[:1])), context)
            raise CannotDerive("{} is not a formula that can be plotted", answer.query)
        (x,) = free
        self._function(row, answer.result, x, self._say("{}", answer.query), NO_CONDITIONS)

    def _likelihood(self, row: Row, query: DensityOf, x: Symbol) -> None:
        """Factors free of the variable are dropped: summaries may not say what they are."""
        context, work = row.answer.whole_context, Working()
        work.vouch(query, "=", row.answer.formula)
        self.check_working(work, context)
        facts = context.all_facts()
        kernel = exact(varying_part(row.answer.formula, x, facts), facts)
        refuse_unknowns(Tuple(*(symbols_of(kernel) - {x})), context)
        seen = Conditions(*query.points, *(it for it in query.conditions.args if x not in symbols_of(it)))
        self._function(row, kernel, x, self._say("likelihood {}, scaled", query), seen)

    def _function(self, row: Row, formula: Expr, x: Symbol, label: Prose, seen: Conditions) -> None:
        """`seen` are the data, if the formula is their likelihood."""
        context = row.answer.whole_context
        height = function_of(formula, [x], context.data.values, DIGITS)
        curve = Curve(label, height, self.windows.get(x), "scaled" if seen.args else "function")
        if x in context.model.variables:
            self._fit_to_variable(curve, x, seen, context)
        self.drawn.setdefault((label, formula), Drawn(curve, x, label, [])).rows.append(row)

    def _fit_to_variable(self, curve: Curve, x: Symbol, seen: Conditions, context: Context) -> None:
        """A formula in a random variable is shown on its support, or where it is likely to be."""
        declared = context.model.variables[x].law
        curve.support, curve.is_discrete = _support(declared, context), declared.support.discrete
        if curve.role == "scaled" and x in self.windows:  # a likelihood goes on where the prior stops
            laws = [it.law for it in context.model.variables.values() if x in it.parents]
            if whole := natural_range(x, laws, context.facts()):
                curve.support = _support(Law(x, whole, S.One), context)
        if curve.window is None and not seen.args and isfinite(curve.support[1] - curve.support[0]):
            curve.window = curve.support
        with suppress(CannotDerive, DoesNotExist):
            if curve.window is None:
                law = exact_law(law_or_improper_prior(x, seen, context).law, context.facts(seen))
                start = self._curve_of(law, context, ()).window
                curve.window = bulk(curve, start) if start and seen.args else start

    def _say(self, template: str, *formulas: Expr) -> Prose:
        return self.printer.prose(Sentence(template, formulas))


def percent(level: Expr, context: Context) -> str:
    return f"{100 * float(evaluate(plain(level), context.data.values)):.10g}%"


def refuse_unknowns(expr: Expr, context: Context) -> None:
    if unknown := sorted(symbols_of(expr) - context.data.samples.keys(), key=by_name):
        raise InputError(f"a plot needs numbers: give a value to {', '.join(['{}'] * len(unknown))}", *unknown)


def _argument_of_likelihood(query: DensityOf, context: Context) -> Symbol | None:
    """The one condition without a value, in the density of data that have theirs."""
    known = context.data.symbols
    free = [name for name in query.conditions.symbolic if name not in known]
    return free[0] if len(free) == 1 and all(symbols_of(point.value) <= known for point in query.points) else None


def _written_loss(answer: Derivation) -> Named:
    """`K(t, theta)`, as the question defines it."""
    return answer.ask.formulas[-1].left  # type: ignore[no-any-return]


def _support(law: Law, context: Context) -> Window:
    """An end that depends on something unknown sets no limit."""
    ends = [-inf, inf]
    for side, end in enumerate(law.support[:2]):
        with suppress(CannotDerive):
            ends[side] = float(evaluate(plain(end), context.data.values))
    return ends[0], ends[1]
