"""The working for a chain: the recursion, then a table of its steps. With `t` a symbol, the recursion is the answer."""

from __future__ import annotations

from contextlib import suppress

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import AtLeast, Equal, InRange
from symbayes.algebra.nodes import At, contains, symbol
from symbayes.algebra.queries import Conditions, DensityOf, Query, Quoted, Slice, density_of, observed, subject
from symbayes.algebra.samples import index_of
from symbayes.algebra.written import Dotted, Named, Subscripts, plain, substitute
from symbayes.derive.context import Context, Found, nothing_to_show
from symbayes.derive.stepwise.question import Marginal, Question, question_of
from symbayes.derive.stepwise.recursion import Markov, Recursion, markov_of
from symbayes.derive.working.tables import alike, gap, shown_places
from symbayes.derive.working.wording import listed, state_law
from symbayes.errors import CannotDerive
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Step, Working

MAX_COLUMNS = 4  # of probabilities; a table that would have more leaves out the predictions


def law_by_recursion(name: Expr, conditions: Conditions, context: Context) -> Found | None:
    """`x[t] | y[1..t]`, or the state or the observation one step on, in terms of the step before."""
    found = markov_of(name, conditions, context) if isinstance(name, At) and len(name.indices) == 1 else None
    if found is None or context.data.put_in(t := name.indices[0]).is_Integer:
        return None
    (chain, last), model = found, context.model
    is_state, step = name.sample == chain.state.symbol, Recursion(found[0], t, context)
    if t - last not in ((0, 1) if is_state else (1,)):
        return None
    start = model.variables.get(chain.x(chain.first - 1))
    if start and not step.is_finite:
        step.parameters(start.law)  # the induction starts in the same family
    predicted = [plain(step.put(value, step.queries(t - 1, t - 1))) for value in step.predicted]
    facts = step.facts
    if t == last and t.as_coeff_Add()[0] < 0:  # the step before is what the recursion is in terms of
        _ = step.updated
        return Found(step.law(t, step.queries(t, t)), nothing_to_show)
    if is_state:
        law = step.law(t, [facts.tidy(plain(step.put(v, predicted))) for v in step.updated] if t == last else predicted)
    else:
        law = step.forecast.mapped(lambda part: plain(step.put(part, predicted)))
    is_alike = start and (
        not step.is_finite
        or start.law.support[:2] == chain.state.law.support[:2]
        and start.law.member
        and chain.state.law.member
    )
    if not context.facts().holds(need := AtLeast(t, chain.first + (0 if is_alike else 1))):
        context.provide([need])

    def explain(work: Working) -> None:
        if work.is_new(("recursion", chain, t)):
            step.show(work, ())
        if not is_state:
            step.show_forecast(work, ())
        if is_state and step.is_finite:
            step.show_states(work, is_updated=t == last)
        elif not work.ends_in(subject(name, conditions)):
            work.say("In terms of the step before,")
            state_law(work, name, conditions, law)

    return Found(law, explain)


class Filter:
    """The working of one question about a chain with data."""

    def __init__(self, chain: Markov, last: int, context: Context) -> None:
        self.chain, self.last, self.context = chain, last, context
        self.t = symbol(index_of(chain.state.plates[0]).name)
        self.step = Recursion(chain, self.t, context.fresh())
        _ = self.step.is_finite or (self.step.predicted, self.step.updated)

    @classmethod
    def of(cls, name: Symbol, question: Question) -> Filter | None:
        context = question.context
        found = markov_of(name, question.conditions, context)
        if found is None or not question.is_in_numbers or not (last := context.data.put_in(found[1])).is_Integer:
            return None
        if context.model.owner(found[0].x(S.One)) not in context.model.variables:
            return None
        try:
            return cls(found[0], int(last), context)
        except CannotDerive:
            return None

    def show_law(self, work: Working, name: At, marginal: Marginal, conditions: Conditions) -> bool:
        """False if the member is of a kind that the recursion says nothing of."""
        at, is_state = name.position, name.sample == self.chain.state.symbol
        if at < 1 or not self.last or at > self.last and 2 * len(self.step.transition.atoms) > MAX_COLUMNS:
            return False
        self.show_forward(work, at, with_forecast=not is_state)
        if at < self.last:
            self._show_backward(work, at, marginal, conditions)
        return True

    def show_evidence(self, work: Working) -> None:
        t, chain = self.t, self.chain
        self.show_forward(work, self.last, with_forecast=True, with_evidence=True)
        each = density_of(chain.y(t), chain.given(t - 1))
        work.say("The density of all the observations is the product of {} over the steps:", each)

    def show_forward(self, work: Working, end: int, with_forecast: bool, with_evidence: bool = False) -> None:
        chain, step, t = self.chain, self.step, self.t
        start = chain.first + 1 if self.last > chain.first else chain.first
        where = [InRange(t, start, S(max(self.last, start)))]
        if work.is_new(("recursion", chain, t)):
            step.show(work, where)
            if not step.is_finite:
                work.say(f"Its parameters are {listed(len(step.slots))}, for the next step.", *step.names(t, t))
        if with_forecast and work.is_new(("forecast", chain, t)):
            step.show_forecast(work, where)
        places = [None if k is None else k + 1 for k in shown_places(end)]
        keys = [("filter", chain, self.context.data, k, min(k, self.last), with_evidence) for k in places if k]
        if not list(filter(work.is_new, keys)):
            work.say("The steps up to {} are in the table above.", Equal(t, S(end)))
            return
        work.say("With the data, step by step" + (", and only predicting once they end:" if end > self.last else ":"))
        rows, claims = [], []
        for at in places:
            cells = self._row(S(at), with_evidence) if at else []
            claims += [Step(name, "=", value) for name, value in cells if value is not None]
            seen = self.context.data.put_in(chain.y(S(at))) if at and at <= self.last else None
            rows.append([S(at), seen, *(value for _, value in cells)] if at else [])
        header = [t, chain.y(t), *self._columns(t, t - 1, with_evidence)]
        work.grid(
            [Sentence("{}", (name,)) for name in header], [row or gap(len(header)) for row in alike(rows, 2)], claims
        )

    def _columns(self, at: Expr, before: Expr, with_evidence: bool) -> list[Expr]:
        step, chain = self.step, self.chain
        is_wide = step.is_finite and 2 * len(step.slots) + with_evidence > MAX_COLUMNS
        names = [] if is_wide else step.names(at, before)
        names += [step.gain_at(at)] if step.gain is not None else []
        return [*names, *step.names(at, at), *[density_of(chain.y(at), chain.given(before))] * with_evidence]

    def _row(self, at: Expr, with_evidence: bool) -> list[tuple[Expr, Expr | None]]:
        step, chain, before = self.step, self.chain, min(at - 1, S(self.last))
        values: dict[Expr, Expr] = {}
        for last in (before, at) if at <= self.last else (before,):
            with suppress(CannotDerive):  # under a flat prior, the first state has no prediction
                values |= zip(step.queries(at, last), step.parameters(self._law(chain.x(at), last)), strict=True)
        if with_evidence:
            now, earlier = (question_of(chain.given(last), self.context).evidence()[()] for last in (at, before))
            values[density_of(chain.y(at), chain.given(before))] = now / earlier
        names = self._columns(at, before, with_evidence)
        cells = [self.context.data.put_in(substitute(plain(name), values)) for name in names]
        count = len(step.slots) if at > self.last else len(names)  # with no observation there is only the prediction
        shown = [None if k >= count or contains(cell, Query) else cell for k, cell in enumerate(cells)]
        return list(zip(names, shown, strict=True))

    def _law(self, name: Symbol, last: Expr) -> Law:
        return question_of(self.chain.given(last), self.context).of_member(name).law

    def _message(self, at: Expr, value: Expr) -> Expr:
        """`β`, the density of the later observations given a state."""
        chain = self.chain
        later = [observed(chain.y(S(k))) for k in range(at + 1, self.last + 1)] if at.is_Integer else []
        meaning = DensityOf(Conditions(observed(chain.x(at), value), *chain.fixed), *later)
        return Named(meaning, self.step.free("beta", "gamma", "b"), value, Subscripts(at))

    def _show_backward(self, work: Working, at: int, marginal: Marginal, conditions: Conditions) -> None:
        chain, step, t = self.chain, self.step, self.t
        x, following = chain.x(t), chain.x(t + 1)
        if work.is_new(("backward", chain)):
            factors = Dotted(
                density_of(following, Conditions(observed(x))),
                density_of(chain.y(t + 1), Conditions(observed(following))),
                self._message(t + 1, following),
            )
            work.say("The later observations act through the backward message {},", self._message(t, x))
            work.say("their density given {}. It is 1 at the last step, and before that it is {}", x, factors)
            work.say(f"{'summed' if step.is_finite else 'integrated'} over {{}}:", following)
        else:
            work.say("The backward messages are:")
        points = [point for point, _ in step.transition.atoms]
        rows, claims = [], []
        for back in shown_places(self.last - at):
            if back is None:
                rows.append(gap(1 + max(len(points), 1)))
                continue
            k = S(self.last - 1 - back)
            later = Conditions(Slice(Quoted(chain.signal.symbol), k + 1, S(self.last)), *chain.fixed)
            found = Question(later, self.context).evidence([chain.x(k)], up_to_scale=not points)
            cells = [found.get((point,), S.Zero) for point in points] or [found[()]]
            rows.append([k, *cells])
            claims += [Step(self._message(k, point), "=", cell) for point, cell in zip(points, cells, strict=False)]
            claims += [Step(self._message(k, chain.x(k)), "∝", cells[0], varying=(chain.x(k),))] if not points else []
        header = [Sentence("{}", (self._message(t, point),)) for point in points]
        header = header or [Sentence("{}, up to a constant", (self._message(t, x),))]
        work.grid([Sentence("{}", (t,)), *header], alike(rows, 1), claims)
        own = chain.x(S(at))
        work.say("Multiplying the filtered distribution by the message,")
        both = Dotted(density_of(own, chain.given(S(at))), self._message(S(at), own))
        line = work.chain(density_of(own, conditions), varying=[own]).proportional(both)
        if marginal.kernel is not None:
            line.proportional(marginal.kernel)
