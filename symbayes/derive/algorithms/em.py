"""One step of EM as formulas in the current values; and, with numbers, several steps or their limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import ne

from sympy import Add, Expr, ImmutableMatrix, S, Symbol, Tuple

from symbayes.algebra.conditions import Equal, InRange
from symbayes.algebra.moments import Carried, Expected, LogJoint, NextValues, Slope, Under, WhateverTheLaws, moments_in
from symbayes.algebra.nodes import Element, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Quoted, subject
from symbayes.algebra.samples import Aggregate, Total, ends_of, index_of
from symbayes.algebra.written import Factors, Fraction, Named, Negated, Subscripts, Terms, plain, substitute
from symbayes.derive.algorithms.assignments import along, put_in, samples_in, with_named_index
from symbayes.derive.algorithms.e_step import EStep
from symbayes.derive.algorithms.expectation import Expectation
from symbayes.derive.algorithms.log_joint import JointInLogs, as_one_condition, free_letter, general_member
from symbayes.derive.algorithms.log_terms import Piece, as_fraction, plus_constant, written_sum
from symbayes.derive.algorithms.m_step import Maximum, in_order
from symbayes.derive.context import Context, Mistake
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import InputError
from symbayes.model.data import Data
from symbayes.model.laws import TruncatedLaw
from symbayes.model.schemes import Assignment, Scheme
from symbayes.model.working import Sentence, Working


class Em:
    """In symbols. `context` has no given values, so the step holds for all data.

    `sizes` has the length of each listed sample of constants, for where the model does not show it. What is
    `asked` are the parameters, and perhaps formulas in them, such as a probability that is 1 less the others.
    """

    def __init__(
        self, asked: Sequence[Expr], sizes: Mapping[Symbol, Expr], conditions: Conditions, context: Context
    ) -> None:
        self.asked, self.conditions, self.context = asked, conditions, context
        self.listed = names = [part for part in asked if part.is_symbol]
        self.with_priors = [x for x in names if x in context.model.variables]
        for event in conditions.events:
            context.provide_whole(event)
        self.joint = joint = JointInLogs([], conditions.also(*self.with_priors), context)
        if not joint.unknown:  # then data that are declared but not seen are the missing ones
            unseen = [x for x, variable in context.model.variables.items() if self._holds(Tuple(*variable.law.symbols))]
            self.joint = joint = JointInLogs(unseen, conditions.also(*self.with_priors), context)
        if not joint.unknown:
            advice = "declare a mixture with its labels, as z[i] ~ Bernoulli(w); else ask for mle(...) or mode(...)"
            if any(isinstance(context.model.law_of(name), TruncatedLaw) for name in conditions.observed):
                advice = (
                    "declare how many draws the truncation discarded, as u[i] ~ Geometric(...); else ask for mle(...)"
                )
            raise InputError(f"nothing is latent here: {advice}")
        self.expectation = expectation = Expectation(joint, "")
        self.pieces = [piece.holding(self._holds) for piece in joint.pieces(joint.terms)]
        self.averaged = [self._varying(expectation.of_piece(piece)) for piece in self.pieces if piece.summands]
        self.maxima = [Maximum(x, *part, expectation, context) for x in names for part in self._members(x, sizes)]
        self.ordered = [(each, self._with_totals(formula)) for each, formula in in_order(self.maxima)]
        whole = Tuple(*(formula for _, formula in self.ordered))
        needed = [name for piece in self.averaged for name in moments_in(Tuple(piece.weight, *piece.summands))]
        self.e_step = EStep([*needed, *moments_in(whole)], expectation, context)

        self.updates: list[Assignment] = []  # in the moments and the data alone
        for each, formula in self.ordered:
            self.updates.append(Assignment(each.target, put_in(formula, self._by_member), each.ranges))
        self.scheme = Scheme(
            joint.model, joint.conditions, [joint.unknown], joint.model, (), self.updates, self.e_step.steps
        )
        self.general = WhateverTheLaws(Carried(self.scheme))

    @property
    def _by_member(self) -> list[Assignment]:
        return [each for each in self.updates if each.name.is_symbol]

    def _with_totals(self, formula: Expr) -> Expr:
        """Above and below the line apart, so that an update is a count over a total."""
        parts = formula.as_numer_denom()
        for counts in self.joint.counts.values():
            means = {cell: self.expectation.symbol_for(cell) for cell in counts.chances}
            parts = [counts.with_totals(part, means, self.joint.facts) for part in parts]
        return parts[0] / parts[1] if self.joint.counts else formula

    def _holds(self, expr: Expr) -> bool:
        return not samples_in(expr).isdisjoint(self.listed)

    def _varying(self, piece: Piece) -> Piece:
        """Beside a known variance, that of a latent value is a constant, and the E step can do without it."""

        def kept(summand: Expr) -> Expr:
            scale, own = summand.as_independent(*filter(self._holds, symbols_of(summand)), as_Add=False)
            return scale * Add(*filter(self._holds, own.args)) if own.is_Add else summand

        return piece if self._holds(piece.weight) else piece._replace(summands=tuple(map(kept, piece.summands)))

    def _members(self, x: Symbol, sizes: Mapping[Symbol, Expr]) -> list[tuple[Symbol, tuple[Expr, ...]]]:
        """Each apart, where the model calls them by their numbers, from 1 on."""
        used = symbols_of(Tuple(*(summand for piece in self.pieces for summand in piece.summands)))
        members = {name for name in used if x in samples_in(name)}
        numbered = [x.at(S(k)) for k in range(1, len(members) + 1)] if isinstance(x, Element) else []
        is_whole = x not in self.with_priors and sizes.get(x, x) in (len(members), *symbols_of(sizes.get(x, x)))
        return [(name, ()) for name in numbered] if is_whole and members == {*numbered} else [self._general(x, sizes)]

    def _general(self, x: Symbol, sizes: Mapping[Symbol, Expr]) -> tuple[Symbol, tuple[Expr, ...]]:
        """The general member of a sample, with the ranges of its letters."""
        if not isinstance(x, Element):
            return x, ()
        if x in self.with_priors:
            return general_member(self.joint.model.variables[x], self.context)
        for piece in self.pieces:
            plates = {index_of(plate): plate for plate in piece.plates}
            for member in (name for name in symbols_of(Tuple(*piece.summands)) if getattr(name, "sample", None) == x):
                if all(at in plates for at in member.indices):
                    letters: list[Symbol] = []
                    for at in member.indices:
                        letters.append(free_letter(self.context, *letters, wanted=at.name))
                    ranges = (InRange(k, *ends_of(plates[at])) for k, at in zip(letters, member.indices, strict=True))
                    return x.at(*letters), tuple(ranges)[::-1]
        letter = free_letter(self.context)
        return x.at(letter), (InRange(letter, S.One, sizes[x]),)

    def formula(self, data: Data) -> Expr:
        """The next values, in the current ones."""
        return self.as_asked(self._parts(self.updates, self.e_step.formulas, data))

    def as_asked(self, parts: Sequence[Expr]) -> Expr:
        """From the next value of each parameter."""
        values = dict(zip(self.listed, parts, strict=True))
        return together([values[part] if part in values else substitute(plain(part), values) for part in self.asked])

    def mistakes(self, data: Data) -> Iterator[Mistake]:
        expected, right = self.e_step.formulas, self._parts(self.updates, self.e_step.formulas, data)

        def mistake(words: Sentence, updates: Sequence[Assignment]) -> Mistake:
            wrong = dict(zip(right, self._parts(updates, expected, data), strict=True))
            return Mistake(words, lambda value: wrong.get(value, value))

        stale = [Assignment(each.target, each.formula, each.ranges) for each in self.maxima]
        yield mistake(Sentence("another parameter's current value is used, where the M step needs its new one"), stale)
        for words, wrong in self.expectation.plugged_in([each.name for each in expected]):
            yield mistake(words, [each._replace(formula=put_in(each.formula, wrong)) for each in self.updates])
        counted = []
        for each in self.updates:
            top, bottom = each.formula.as_numer_denom()
            sums = [node for node in subexpressions(bottom) if isinstance(node, Total) and moments_in(node)]
            counted.append(each._replace(formula=top / sums[0].size) if len(sums) == 1 else each)
        yield mistake(
            Sentence("the weighted sum is divided by the number of cases, not by the sum of the weights"), counted
        )

    def _parts(self, updates: Sequence[Assignment], expected: Sequence[Assignment], data: Data) -> list[Expr]:
        formulas = {name: put_in(formula, expected) for name, formula, _ in updates}
        return self.by_parameter(lambda each: _gathered(formulas[each.target], each.ranges, data))

    def by_parameter(self, part: Callable[[Maximum], Expr]) -> list[Expr]:
        """With the members that were taken apart put together again."""
        groups = ([part(each) for each in self.maxima if each.whole == x] for x in self.listed)
        return [Tuple(*parts, sympify=False) if parts[1:] else parts[0] for parts in groups]

    def query(self, formula: Expr, data: Data | None = None, **options: Expr) -> Expr:
        scheme = self.scheme if data is None else self.scheme._replace(data=data)
        about = subject(Tuple(*self.asked), self.conditions)
        carried = self.general.args[0] if data is None else Carried(scheme)
        return NextValues(
            formula, about, Under("", carried), *(Equal(symbol(name), at) for name, at in options.items())
        )

    def explain(self, work: Working) -> None:
        key = ("em", *self.updates, *self.e_step.formulas)
        if not work.is_new(key):
            if work.is_uncited(key):
                work.say("We use the E step and the M step from {}.", work.place_of(key))
            return
        self._show_complete(work)
        work.say("E step. Average over {}, given the data and the current values.", self._latent)
        is_of_counts = [*self.joint.counts] == self.joint.unknown  # then its steps too need counts with those totals
        with work.leaving_open(list(work.data.symbols)), work.provided([self.general] * is_of_counts):
            self.e_step.show(work)
        work.say("With these held fixed, the mean of {} is", self._complete(LogJoint()))
        q = Named(Expected(LogJoint(), ""), "Q", *map(Quoted, self.listed))
        work.chain(q, varying=self.listed, where=[self.general]).equals(plus_constant(written_sum(self.averaged)))
        work.say(f"M step. Maximise this over {listed(len(self.listed))}.", *map(Quoted, self.listed))
        for each, formula in self.ordered:
            self._show_maximum(work, each, formula)
        self._show_what_is_left(work)

    def _show_what_is_left(self, work: Working) -> None:
        """The author's name for 1 less the other probabilities has its update too."""
        numbers = {each.name: each.formula for each in self.updates if type(each.name) is Symbol}
        for meaning, name in work.shown.own_names.items():
            if meaning.is_Add and {*Add.make_args(1 - meaning)} <= numbers.keys() and len(meaning.args) > 2:
                work.say("Then")
                new = Named(substitute(meaning, numbers), f"{name.name}_hat")
                work.chain(new, where=[self.general], inline=True).equals(self._with_new(meaning)).box()

    @property
    def _latent(self) -> Expr:
        return Quoted(Tuple(*dict.fromkeys(getattr(x, "sample", x) for x in self.joint.unknown)))

    def _complete(self, meaning: Expr) -> Expr:
        return Named(meaning, "ell", *map(Quoted, self.listed))

    def _show_complete(self, work: Working) -> None:
        is_seen_in_part = self.conditions.events or not all(name.is_symbol for name in self.conditions.observed)
        laws = {x: self.context.model.law_of(x) for x in self.with_priors}
        flat = [x for x, law in laws.items() if not law.member and plain(law.density) == 1]
        is_likelihood = flat == self.with_priors
        what = "complete log likelihood would be" if is_likelihood else "log posterior would be, but for a constant,"
        work.say(f"If {{}} were observed {'in full' if is_seen_in_part else 'too'}, the {what}", self._latent)
        chain = work.chain(self._complete(LogJoint()), varying=self.listed, where=[self.general])
        terms = [term for term in self.joint.terms if not (term.variable and term.variable.symbol in flat)]
        chain.equals(Terms.of([*map(self.joint.logarithm, terms)]))
        chain.equals(plus_constant(written_sum(self.pieces)), "drop terms free of {}", Quoted(Tuple(*self.listed)))

    def _show_maximum(self, work: Working, each: Maximum, formula: Expr) -> None:
        where = [*as_one_condition(each.ranges), self.general]
        if each.multiplier is not None:
            letter = symbol(
                next(name for name in ("lambda", "eta", "kappa", "nu") if name not in self.context.names_taken())
            )
            whole = Terms(S.One, Negated(along(each.ranges[:1], each.target)))
            work.say(
                "The entries of {} add up to 1, so add {} to {}, with a Lagrange multiplier {}. Here",
                each.name,
                Factors(letter, whole),
                symbol("Q"),
                letter,
            )
            self._show_slope(work, each)
            work.say(
                "must equal {}, so {}. Summing over {} gives {}, and hence",
                letter,
                Equal(each.target, Fraction(each.count, letter)),
                each.ranges[0].args[0],
                Equal(letter, each.multiplier),
            )
        elif each.name.is_Matrix:
            work.say("The terms that hold {} are", each.name)
            work.chain(Named(Expected(LogJoint(), ""), "Q", each.name), varying=[each.name], where=where).equals(
                plus_constant(written_sum(each.pieces))
            )
            work.say("and their gradient vanishes at")
        else:
            self._show_slopes(work, each, formula)
        self.state(work, each, formula)

    def _show_slope(self, work: Working, each: Maximum) -> None:
        slope = Slope(Expected(LogJoint(), ""), each.target)
        work.chain(slope, where=[*as_one_condition(each.ranges), self.general]).equals(each.slope)

    def _show_slopes(self, work: Working, each: Maximum, formula: Expr) -> None:
        """Equations that are solved together are all stated first."""
        others = [
            other
            for other, _ in self.ordered
            if other.whole in samples_in(each.formula) and other.whole not in samples_in(formula)
        ]
        unstated = [it for it in (each, *others) if ("slope", it) not in work.stated]
        if not unstated:
            work.say("and")
            return
        for it in unstated:
            work.stated.add(("slope", it))
            work.say(
                "and for {}," if it is not unstated[0] else "For {}," if self.maxima[1:] else "Its derivative is",
                it.name,
            )
            self._show_slope(work, it)
        below = (moments_in(it.as_numer_denom()[1]) for it in (each.formula, formula))
        aside = ", and putting in the totals that were seen," if self.joint.counts and ne(*below) else ""
        work.say(f"Setting {'these to zero together' if others else 'this to zero'}{aside} gives")

    def state(self, work: Working, each: Maximum, formula: Expr) -> None:
        work.chain(self._new(each.target), where=[*as_one_condition(each.ranges), self.general]).equals(
            self._with_new(as_fraction(formula))
        ).box()

    def _new(self, target: Expr) -> Expr:
        """Such as `m̂[k]`, which stands for its formula."""
        x = getattr(target, "whole", target)
        marked = (hatted(getattr(x, "sample", x).name, mark) for mark in ("hat", "star", "prime", "new"))
        name = next(name for name in marked if name not in self.context.names_taken())
        places = [*getattr(x, "indices", ()), *(target.args[1:] if target is not x else ())]
        meaning = (
            put_in(target, self._by_member)
            if target is x
            else next(u.formula for u in self.updates if u.name == target)
        )
        return Named(meaning, name, *([Subscripts(*places)] if places else []))

    def _with_new(self, expr: Expr) -> Expr:
        if expr.is_symbol and self._holds(expr):
            return self._new(expr)
        if isinstance(expr, Aggregate) and self._holds(expr):
            body, plate = with_named_index(expr)
            return expr.func(self._with_new(body), plate)
        if not self._holds(expr):
            return expr
        return expr.func(*map(self._with_new, expr.args))


def together(parts: Sequence[Expr]) -> Expr:
    """A list; as a vector, if they are numbers."""
    if len(parts) == 1:
        return parts[0]
    if any(part.is_Matrix or isinstance(part, Tuple) for part in parts):
        return Tuple(*parts, sympify=False)
    return ImmutableMatrix(parts)


def _gathered(formula: Expr, ranges: Sequence[Expr], data: Data) -> Expr:
    """At every position, the outermost first; or for a general one, where their number is a symbol."""
    if not ranges:
        return formula
    letter, first, last = ranges[-1].args
    if (last := data.put_in(last)).is_Integer:
        parts = [_gathered(substitute(formula, {letter: S(at)}), ranges[:-1], data) for at in range(first, last + 1)]
        return together(parts) if parts[1:] else Tuple(*parts)
    if formula.is_Matrix or ranges[1:]:
        return _gathered(formula, ranges[:-1], data)
    from symbayes.algebra.matrices.nodes import Entrywise, J

    return Entrywise(substitute(formula, {letter: J}), last)
