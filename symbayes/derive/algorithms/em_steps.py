"""EM at the given values: one step, several, or their limit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from sympy import Expr, ImmutableMatrix, S, Symbol, Tuple, exp, log

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Equal
from symbayes.algebra.moments import meaning_of, moments_in
from symbayes.algebra.nodes import At, Index, by_name, contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Quoted, has_parts
from symbayes.algebra.special import Special
from symbayes.algebra.written import Approximate, rewritten, substitute
from symbayes.derive.algorithms.em import Em
from symbayes.derive.algorithms.iteration import (
    LEAST_DIGITS,
    Iteration,
    State,
    Updates,
    as_exact,
    data_with,
    number_of,
    show_sweeps,
)
from symbayes.derive.context import Answer, Context
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.tables import gap, shown_places
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.model.data import Data
from symbayes.model.working import Sentence, Working

MOST_COLUMNS = 6
MOST_ROWS = 8  # of the table of an E step


def next_values(em: Em, steps: Expr, context: Context) -> tuple[Expr, Answer]:
    """The query and its answer. `steps` is a whole number, or infinite."""
    data = context.data
    for counts in em.joint.counts.values():
        context.provide(counts.open_conditions(context.all_facts()))
    formulas = Tuple(*(Tuple(each.formula, *each.ranges) for each in (*em.updates, *em.e_step.formulas)))
    if em.e_step.unlisted:
        formulas = Tuple(
            formulas, *(Tuple(*v.law.symbols) for v in em.joint.model.variables.values()), *em.conditions.symbolic
        )
    letters = {span.args[0] for each in (*em.updates, *em.e_step.formulas) for span in each.ranges}
    names = {name for name in symbols_of(formulas) - letters if not isinstance(name, Index) and not meaning_of(name)}
    names = {
        getattr(name, "sample", name) for name in names if not em.joint.is_unknown(name) and name not in data.symbols
    }
    missing = sorted((names | ({*em.listed} if steps != 1 else set())) - data.symbols, key=by_name)
    if missing and steps != 1:
        raise InputError("to repeat the step, give values to start from, and the data: {} has none", Quoted(missing[0]))
    is_rational = (
        not em.e_step.unlisted
        and not contains(formulas, (exp, log, Special, Binder))
        and not any(node.is_Pow and not node.exp.is_Integer for node in subexpressions(formulas))
    )
    if not missing and (steps != 1 or not is_rational or has_arrays(formulas)):
        return _Steps(em, steps, data).answer()
    query = em.query(value := em.formula(data))

    def explain(work: Working) -> None:
        em.explain(work)
        if not missing or is_readable(value) and not has_parts(value) and not moments_in(value):
            work.unbox()
        elif work.has_result:
            work.answered.add(query)
        else:
            for each, formula in em.ordered:
                em.state(work, each, formula)
            work.answered.add(query)

    return query, Answer(value, explain)


class _Steps:
    def __init__(self, em: Em, steps: Expr, data: Data) -> None:
        self.em, self.steps, self.given = em, steps, data
        self.fixed = data.without(em.listed)
        self.updates = Updates([em.e_step.formulas, em.updates], em.joint.model, self.fixed, pooled=True)
        expectations, self.maxima = self.updates.stages
        self.unlisted = sorted(
            {name for formula in self.maxima.values() for name in moments_in(formula)} - expectations.keys(), key=str
        )
        if self.unlisted:
            self.updates.source = self._of_chain
        start = {name: data.put_in(name) for name in self.maxima}
        start = {name: value for name, value in start.items() if not symbols_of(value)}
        sweeps = None if steps is S.Infinity else int(steps)
        self.run = Iteration(self.updates, start, list(self.maxima), sweeps, self._refuse_collapse)
        self.run.state(LEAST_DIGITS)

    def answer(self) -> tuple[Expr, Answer]:
        em, run = self.em, self.run
        value = self._gathered(run.number)
        before = -1 if run.sweeps is None else run.sweeps - 1
        data = self._data_at({name: as_exact(x) for name, x in run.history[before].items() if name in self.maxima})
        moments = {name: em.e_step.asked(name) for name in self.unlisted}
        expected = {name: rewritten(formula, moments) for name, formula in self.maxima.items()}
        options = {} if self.steps == 1 else {"steps": self.steps}
        query = em.query(self._gathered(expected.__getitem__) if moments else em.formula(self.given), data, **options)

        def explain(work: Working) -> None:
            em.explain(work)
            work.unbox()
            if self.steps == 1:
                self._show_expectations(work)
            else:
                work.say("From the given values, the steps go as follows.")
                show_sweeps(
                    work,
                    run,
                    [name for name in self.maxima if not name.is_Matrix][:MOST_COLUMNS] or list(self.maxima),
                    "step",
                )
            work.say("So the limit is" if run.sweeps is None else "So")
            work.chain(query, inline=True).then("≈", value).box()
            work.answered.add(query)

        return query, Answer(value, explain)

    def _show_expectations(self, work: Working) -> None:
        state = [*self.run.history[1], *self.updates.alike]
        members = [name for name in state if meaning_of(name) and not name.is_Matrix]
        rows = sorted({name.indices[0] for name in members if isinstance(name, At)})
        if not rows or not all(isinstance(name, At) for name in members):
            values = [Equal(name, Approximate(self.run.number(name))) for name in members[:MOST_COLUMNS]]
            if values:
                work.say(f"At the given values, {listed(len(values))}.", *values)
            return
        columns = list(dict.fromkeys((name.sample, *name.indices[1:]) for name in members))[:MOST_COLUMNS]
        letter = next((each.name.indices[0] for each in self.em.e_step.formulas), symbol("t"))
        header = [letter, *(sample.at(letter, *rest) for sample, *rest in columns)]

        def row(at: Expr) -> list[Expr | None]:
            names = (sample.at(at, *rest) for sample, *rest in columns)
            return [at, *(Approximate(self.run.number(name)) if name in state else None for name in names)]

        work.say("At the given values, the E step gives")
        table = [gap(len(header)) if k is None else row(rows[k]) for k in shown_places(len(rows), MOST_ROWS)]
        work.grid([Sentence("{}", (name,)) for name in header], table)

    def _gathered(self, number: Callable[[Expr], Expr]) -> Expr:
        def at(target: Expr, ranges: Sequence[Expr]) -> Expr:
            if not ranges:
                return number(target)
            letter, first, last = ranges[-1].args
            inner = (
                at(substitute(target, {letter: S(k)}), ranges[:-1]) for k in range(first, self.given.put_in(last) + 1)
            )
            return Tuple(*inner, sympify=False)

        return self.em.as_asked(self.em.by_parameter(lambda each: at(each.target, each.ranges)))

    def _data_at(self, values: Mapping[Expr, Expr]) -> Data:
        cells: dict[Symbol, list[Expr]] = defaultdict(list)
        for name in (name for name in values if not name.is_symbol):
            cells[name.whole].append(values[name])
        arrays = {name: ImmutableMatrix(column) / sum(column) for name, column in cells.items()}
        return data_with(self.fixed, {name: x for name, x in values.items() if name.is_symbol} | arrays)

    def _of_chain(self, state: State, digits: int) -> State:
        data = self._data_at({name: as_exact(state[name]) for name in self.maxima})
        return self.em.e_step.in_numbers(self.unlisted, data, digits)

    def _refuse_collapse(self, name: Expr, is_small: bool, step: int, state: State) -> None:
        """Q is at most the log likelihood if all that is latent is discrete, so both grow with `c log x`."""
        x = getattr(name, "whole", name)
        each = next(each for each in self.em.maxima if each.whole == getattr(x, "sample", x))
        places = dict(zip(getattr(each.name, "indices", ()), getattr(x, "indices", ()), strict=True))
        weight = number_of(self.updates.written_out(substitute(each.log_weight, places)), state, 6)
        if weight * (-1 if is_small else 1) < 0.01:
            return
        fate = "become singular" if x.is_Matrix else "shrunk to 0" if is_small else "grown without bound"
        what = f"by step {step}, {{}} has {fate}"
        if all(self.em.joint.model.law_of(latent).is_discrete for latent in self.em.joint.unknown):
            raise DoesNotExist(
                f"the likelihood is unbounded, so it has no maximum to reach from this start: {what}", name
            )
        raise CannotDerive(f"the iteration does not settle inside the range of the parameters: {what}", name)
