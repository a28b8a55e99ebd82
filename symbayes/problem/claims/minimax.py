"""`check minimax(RULE | theta, loss=K)`: proved by a Bayes risk that meets the rule's largest, refuted by a rival."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sympy import Expr, S, Tuple

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Equal, Follows, Indicator, Largest
from symbayes.algebra.nodes import Element, by_name, contains, subexpressions, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, MeanOf, Quoted, density_of
from symbayes.algebra.rational import same
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.special import Special
from symbayes.algebra.written import Answered, Named, plain, rewritten, substitute
from symbayes.derive.context import ITSELF, Answer, Context, called, nothing_to_show
from symbayes.derive.decisions.minimax import Bound, Priors, drawn_in, in_the_limit, with_constant_risk, with_free_prior
from symbayes.derive.formulas.extrema import allowed_ranges, allowed_values, over_ranges
from symbayes.derive.formulas.shifts import are_mirror_images, in_exponentials
from symbayes.derive.moments.expectation import asked
from symbayes.derive.moments.means import mean
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.tails import plainest
from symbayes.model.laws import TableLaw
from symbayes.model.working import Explain, Sentence, Working
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.outcome import Outcome
from symbayes.problem.claims.outcomes import Wording, verdict_outcome
from symbayes.problem.claims.reading import read_ranges
from symbayes.problem.queries.estimates import Loss
from symbayes.problem.queries.theory import parameters_after_bar
from symbayes.problem.questions.calls import Asking, QueryCall, Reply
from symbayes.problem.showing.presenter import Presenter
from symbayes.problem.workspace import Workspace
from symbayes.verify.claims import PROVED, REFUTED, UNDECIDED, Finding, Link
from symbayes.verify.formulas import judge_link
from symbayes.verify.reporting import scope_of
from symbayes.verify.wording import joined, said

_LEAST_FAVOURABLE = "the prior is least favourable"
_USAGE = "minimax(RULE | theta, loss=K)"


class Worst(NamedTuple):
    """A rule's risk function, and its largest value."""

    rule: Expr
    query: Expr
    risk: Answer
    peak: Expr
    largest: Answer


class Verdict(NamedTuple):
    finding: Finding
    explain: Explain = nothing_to_show


class Contest:
    """Between the rule and all others that use the same data."""

    def __init__(self, call: QueryCall) -> None:
        self.call, self.rule = call, call.subject(needs_random=False).quantity
        self.theta, *others = parameters_after_bar(call, _USAGE)
        self.loss = Loss(call, self.theta)
        call.refuse_unread_options()
        model, theta = call.context.model, self.theta
        if others or not any(theta in variable.law.symbols for variable in model.variables.values()):
            raise InputError(f"write {_USAGE}, with one parameter of the model after the bar")
        if theta in symbols_of(plain(self.rule)):
            raise InputError("a rule is a function of the data, so it cannot use {}", theta)
        if theta.is_Matrix or isinstance(theta, Element) or loose_elements(plain(self.rule)):
            raise CannotDerive("minimax is for one number at a time")
        if theta not in model.variables:
            model = model.with_parameter(theta, allowed_values(theta, S.Zero, call.context))
        below = [name for name, variable in model.variables.items() if theta in variable.parents]
        self.data = [*dict.fromkeys(map(model.owner, model.random_in(plain(self.rule))))] or below
        self.given = NO_CONDITIONS.also(theta)
        self.context = call.context.with_(model, call.context.data.without(model.variables))
        if any(model.variables[name].parents != {theta} for name in self.data):
            raise CannotDerive("minimax needs data whose distribution has {} as its only unknown", theta)
        self.declared, law = self.context, model.law_of(theta)
        self.support = law.support.plain
        self.points = [plain(point) for point, _ in law.atoms] if isinstance(law, TableLaw) else []
        has_gaps = not self.points and contains(plain(law.density), Indicator)
        self.ranges = allowed_ranges(theta, S.Zero, self.context) if has_gaps else [self.support]

    def worst(self, rule: Expr, letter: str, context: Context) -> Worst:
        body, theta = self.loss.of(rule, self.theta), self.theta
        risk, query = mean(body, self.given, context), asked(MeanOf, body, self.given, context)
        named = risk._replace(name=called(letter, theta))
        if self.points:
            values = [substitute(risk.value, {theta: point}) for point in self.points]
            peak = Largest(*(Named(value, letter, point) for value, point in zip(values, self.points, strict=True)))
            return Worst(rule, query, named, peak, Answer(context.all_facts().tidy(plain(peak)), nothing_to_show))
        function = Named(Answered(risk.value, query), letter, theta)
        return Worst(rule, query, named, *over_ranges("maximum", function, theta, self.ranges, context, letter))

    def verdict(self, priors: Priors) -> Verdict | None:
        """None if there are no such priors to try."""
        fixed = Tuple(self.rule, self.loss.written)
        context = with_free_prior(self.theta, self.ranges, self.data, fixed, self.context, priors)
        if context is None:
            return None
        self.context, self.own = context, self.worst(self.rule, "R", self.declared)
        try:
            bounds = self._bounds()
        except (CannotDerive, DoesNotExist) as error:
            why = said("The Bayes risks could not be found: {}.", Sentence(error.message, error.formulas))
            return Verdict(Finding(UNDECIDED, evidence=why), partial(self._show, self.own))
        largest = self.own.largest.value
        for bound in bounds:
            if self._is_bayes_where_worst(bound):
                return Verdict(Finding(PROVED), partial(self._show_proof, bound))
            if (found := self._judged(largest, "=", bound.value)).holds:
                return Verdict(found, partial(self._show_proof, bound))
        for rival in self._rivals(bounds):
            if verdict := self._against(rival):
                return verdict
        doubt = "Its largest risk is {}. No Bayes risk was found that reaches this, and no rule that does better."
        return Verdict(Finding(UNDECIDED, evidence=said(doubt, largest)), partial(self._show, self.own))

    def _judged(self, left: Expr, relation: str, right: Expr) -> Finding:
        if left == right:
            return Finding(PROVED)
        try:
            return judge_link(Link(left, relation, right), self.context, names=("the first", "the second"))
        except DoesNotExist:
            return Finding(UNDECIDED)

    def _asked(self, name: str, context: Context) -> Reply:
        """A query about the parameter given the data, under the same loss."""
        node, lowering = self.call.node, self.call.lowering
        data = [tree.Name(name.name, node.span) for name in self.data]
        question = node._replace(name=name, arguments=node.conditions[:1], conditions=(*data, *node.conditions[1:]))
        asking = Asking(context)
        reply = lowering.scope.queries[name].reply
        assert reply is not None
        return reply(QueryCall(question, lowering.asking_within(asking), asking))

    def _bounds(self) -> list[Bound]:
        """The simplest first. What the Bayes risk needs of the prior narrows the family; the rest is a proviso."""
        context, theta, apart = self.context, self.theta, self.context.fresh()
        self.bayes = self._asked("bayes_risk", apart)
        rest = Tuple(self.own.query, self.own.risk.value, *context.model.law_of(theta).support[:2])
        free = sorted(context.model.law_of(theta).symbols - symbols_of(rest), key=by_name)
        context.provide(need for need in apart.provided if symbols_of(need).isdisjoint(free))
        context.within += [need for need in apart.provided if not symbols_of(need).isdisjoint(free)]
        narrowed = context.assuming(*context.within)
        self.best = self._asked("estimate", narrowed.fresh().assuming(*context.within))
        risk, rule = self.bayes.answer.value, self.best.answer.value
        bounds = sorted(in_the_limit(risk, rule, free, narrowed), key=lambda bound: len(bound.steps))
        if not any(bound.value == self.own.largest.value for bound in bounds):
            with suppress(CannotDerive, DoesNotExist):
                profile = self._risk(rule, context.fresh())
                bounds[:0] = with_constant_risk(risk, rule, profile, theta, free, narrowed)
        return bounds

    def _rivals(self, bounds: Sequence[Bound]) -> Iterator[Expr]:
        """The Bayes rules, but for those whose risk would take a search over integrals of special functions."""
        rules = (bound.rule for bound in bounds if bound.rule is not None and not bound.value.is_infinite)
        for rule in rules:
            with suppress(CannotDerive, DoesNotExist):
                if not (contains(rule, Special) and contains(self._risk(rule, self.declared.fresh()), Binder)):
                    yield rule
        if not self.support.discrete and not any(end.is_infinite for end in self.support[:2]):
            with suppress(CannotDerive, DoesNotExist):
                if (shrunk := drawn_in(self.rule, self._risk, self.theta, self.support, self.declared)) is not None:
                    yield shrunk

    def _risk(self, rule: Expr, context: Context) -> Expr:
        return mean(self.loss.of(rule, self.theta), self.given, context).value

    def _against(self, rule: Expr) -> Verdict | None:
        apart = self.declared.fresh()
        try:
            rival = self.worst(rule, "R_star", apart)
        except (CannotDerive, DoesNotExist):
            return None
        largest, smaller = self.own.largest.value, rival.largest.value
        found = self._judged(largest, "<=", smaller)
        if found.verdict != REFUTED or not all(map(self.context.all_facts().holds, apart.provided)):
            return None
        why = said("Its largest risk is {}, but that of the rule {} is {}.", largest, rival.rule, smaller)
        if found.evidence and not self._judged(smaller, "<", largest).holds:
            why = said("{} {}", why, found.evidence)

        def explain(work: Working) -> None:
            self._show(self.own, work)
            work.say("Compare it with the rule {}.", rival.rule)
            self._show(rival, work)

        return Verdict(Finding(REFUTED, evidence=why), explain)

    def _show(self, worst: Worst, work: Working) -> None:
        facts = self.context.all_facts()
        work.say("The risk of {} is {}.", worst.rule, Equal(rewritten(worst.risk.name, {ITSELF: S.One}), worst.query))
        show_result(work, worst.query, worst.risk._replace(name=None), facts)
        show_result(work, worst.peak, worst.largest, facts)

    def _show_proof(self, bound: Bound, work: Working) -> None:
        self._show(self.own, work)
        law, facts = self.context.model.law_of(self.theta), self.context.all_facts()
        prior = (
            Follows(self.theta, law.written())
            if law.family
            else Equal(density_of(self.theta, NO_CONDITIONS), law.density)
        )
        work.say("No rule can have a largest risk below the Bayes risk of any prior, which is a least average risk.")
        needs = self._narrowing
        work.say("Take {}" + (f", with {listed(len(needs))}." if needs else "."), prior, *needs)
        start = len(work.blocks)
        if self._is_equaliser(bound) or self._is_bayes_where_worst(bound):
            self._show_as_bayes_rule(bound, work)
            work.map_from(start, _with_loss_renamed)
            return
        show_result(work, self.bayes.query, self.bayes.answer, facts)
        work.map_from(start, _with_loss_renamed)
        if bound.steps:
            values = [Equal(*step) for step in bound.steps]
            work.say(
                "In the limit," if bound.is_limit else f"With {listed(len(values))},", *values * (not bound.is_limit)
            )
            risk = bound.of(self.bayes.answer.value)
            chain = work.chain(risk if bound.is_limit else Named(risk, "r"), inline=True).equals(risk)
            chain.equals(self.own.largest.value)
        if bound.value.is_infinite:
            work.say("So every rule has an infinite largest risk, and none does better than this one.")
        else:
            worst = (
                "these priors are least favourable in the limit"
                if bound.is_limit and bound.steps
                else _LEAST_FAVOURABLE
            )
            work.say(f"That is the rule's own largest risk, so no rule does better, and {worst}.")

    def _is_equaliser(self, bound: Bound) -> bool:
        """Whether the rule has a constant risk, and is itself the Bayes rule of one of the priors."""
        if bound.is_limit or bound.rule is None or self.theta in symbols_of(self.own.risk.value):
            return False
        return same(bound.rule, plain(self.rule))

    def _is_bayes_where_worst(self, bound: Bound) -> bool:
        """Whether it is the Bayes rule of a prior on points where its risk is largest, and that has no closed form."""
        law, largest, facts = self.context.model.law_of(self.theta), self.own.largest.value, self.context.all_facts()
        if bound.steps or bound.rule is None or not isinstance(law, TableLaw) or not contains(largest, Binder):
            return False
        at = (facts.tidy(substitute(self.own.risk.value, {self.theta: plain(point)})) for point, _ in law.atoms)
        is_worst = all(risk == largest or are_mirror_images(risk, largest, facts) for risk in at)
        return is_worst and same(*(facts.tidy(in_exponentials(rule)) for rule in (bound.rule, plain(self.rule))))

    def _show_as_bayes_rule(self, bound: Bound, work: Working) -> None:
        show_result(work, self.best.query, self.best.answer, self.context.all_facts())
        if values := [Equal(*step) for step in bound.steps]:
            work.say(f"With {listed(len(values))}, this is the rule in question:", *values)
            work.chain(bound.of(self.best.answer.value), inline=True).equals(self.rule)
        if self._is_equaliser(bound):
            work.say("Its risk is constant, so that is also the Bayes risk of this prior.")
        else:
            work.say("This is {}.", self.rule)
            work.say("Its risk is at its largest wherever this prior has mass, so that is also the Bayes risk.")
            work.vouch(self.best.answer.value, "=", self.rule)
        work.say(f"So no rule does better, and {_LEAST_FAVOURABLE}.")

    @property
    def _narrowing(self) -> list[Expr]:
        return plainest(self.context.within, self.context.facts())


def _with_loss_renamed(formula: Expr) -> Expr:
    """Here R is the risk, so the posterior expected loss takes another letter."""
    named = (node for node in subexpressions(formula) if isinstance(node, Named) and node.name.rstrip("'") == "R")
    return rewritten(formula, {node: Named(node.args[0], f"rho{node.name[1:]}", *node.args[2:]) for node in named})


def _decided(node: tree.Call, statement: Statement, workspace: Workspace) -> tuple[Contest, Verdict]:
    """The author's own prior comes first, as earlier parts have its Bayes risk."""
    doubts = []
    for priors in Priors:
        lowering = workspace.lowering(statement)
        assert lowering.asking is not None
        lowering.asking.context.provide(read_ranges(statement, lowering))
        contest = Contest(QueryCall(node, lowering, lowering.asking))
        if (verdict := contest.verdict(priors)) is not None:
            if verdict.finding.verdict != UNDECIDED:
                return contest, verdict
            doubts.append((contest, verdict))
    return doubts[0]


def run_minimax(node: tree.Call, statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    contest, (finding, explain) = _decided(node, statement, workspace)
    context = contest.context
    work = Working(presenter.ledger(context))
    work.data = context.data
    explain(work)
    if presenter.settings.detail == "answer":
        work.unprinted, work.blocks, work.shown = list(work.steps()), [], presenter.ledger(context)
    finding = finding._replace(provided=(*context.provided, *finding.provided))
    scope = scope_of(finding, [Link(contest.own.risk.value, "=", S.Zero)], context)
    evidence = [finding.evidence] if finding.evidence else []
    headline = "So the claim is proved" if finding.verdict == PROVED and work.blocks else finding.verdict.capitalize()
    claim = said(
        "{} is minimax for {} under the loss {}, among the rules based on {}",
        *(contest.rule, contest.theta, contest.loss.definition, joined(list(map(Quoted, contest.data)))),
    )
    words = Wording(claim, headline, scope, evidence)
    return verdict_outcome(finding.verdict, words, work, context, statement, presenter)
