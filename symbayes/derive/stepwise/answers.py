"""Laws, means and densities member by member, and when that way is taken."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import Condition, Equal, Follows, Indicator, Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, density_of, observed, subject
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import Named, plain, substitute
from symbayes.derive.context import Answer, Context, Found, nothing_to_show
from symbayes.derive.laws.transformation import transformed
from symbayes.derive.moments.expectation import against
from symbayes.derive.stepwise.arithmetic import placeholders
from symbayes.derive.stepwise.filtering import Filter, law_by_recursion
from symbayes.derive.stepwise.pieces import X
from symbayes.derive.stepwise.question import Marginal, Question, as_number, in_decimals, question_of
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.numbers import is_awkward
from symbayes.derive.working.tables import alike, gap, shown_places
from symbayes.derive.working.wording import in_a_list, state_law
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.grounding import SizeUnknown
from symbayes.model.laws import MemberLaw, MixtureLaw, TableLaw
from symbayes.model.working import Chain, Sentence, Step, Working
from symbayes.numeric.evaluate.values import evaluate

MAX_CASES = 12  # rows of a table of probabilities


def law_stepwise(quantity: Expr, letter: Symbol, conditions: Conditions, context: Context) -> Found:
    """`letter` is for the value of a function of members."""
    if found := law_by_recursion(plain(quantity), conditions, context):
        return found
    question = question_of(conditions, context)
    body = question.formula(quantity)
    if body.is_Matrix and body.is_symbol and _is_normal_throughout(body, question):
        return _of_vector(quantity, body, question)
    unknowns = question.unknowns(body)
    if not unknowns or body.is_Matrix or isinstance(body, Tuple):
        raise SizeUnknown("{} is not one unknown number", quantity)
    x = body if body == unknowns[0] and body.is_symbol else letter
    if x != body and all(map(question.points, unknowns)):
        return _of_labels(quantity, x, body, unknowns, question)
    if x != body and not _slopes(body, unknowns):
        if len(unknowns) > 1 or not unknowns[0].is_symbol:
            raise CannotDerive("{} is not linear in the members that it holds", quantity)
        return transformed(body, x, conditions, law_stepwise(unknowns[0], letter, conditions, context), context)
    return _found(quantity, _marginal(x, body, unknowns, question), question)


def mean_stepwise(query: Expr, g: Expr, letter: Symbol, conditions: Conditions, context: Context) -> Answer | None:
    """None where `g` holds several unknowns other than through one sum, and has to be taken apart first."""
    names = context.unknown_in(plain(g), conditions)
    if len(names) == 1 and (found := law_by_recursion(names[0], conditions, context)):
        return against(query, g, plain(g), found, conditions, context)
    question = question_of(conditions, context)
    body = question.formula(g)
    unknowns = question.unknowns(body)
    if body.is_Matrix or isinstance(body, Tuple):
        raise SizeUnknown("{} is not one number", g)
    if not unknowns:
        return Answer(body, nothing_to_show)
    if len(unknowns) > 1 and all(map(question.points, unknowns)):
        return _mean_of_labels(body, unknowns, question)
    if len(unknowns) == 1 and unknowns[0].is_symbol:
        x = inner = unknowns[0]
    elif (through := _through_one_sum(body, unknowns, letter)) is None:
        return None
    elif through[1] == letter and any(context.model.law_of(name).support != Support() for name in unknowns):
        return None  # the sum has no law here, but its terms have means
    else:
        x, (inner, body) = letter, through
    marginal = _marginal(x, inner, unknowns, question)
    quantity = g if body == x else inner
    if isinstance(marginal.law, MixtureLaw):
        return _over_cases(query, body, marginal, question, quantity)
    found = _found(quantity, marginal, question, is_a_means=True)
    return against(query, g if x == inner else body, body, found, conditions, context, quantity=quantity)


def density_stepwise(query: Expr, variables: Sequence[Symbol], conditions: Conditions, context: Context) -> Answer:
    """The density of all that is then known, over that of the conditions."""
    model = context.model
    above = model.ancestry([*variables, *conditions.observed, *(part.variable for part in conditions.parts)])
    if not all(v.law.normalised for v in above):
        raise SizeUnknown("a prior is only known up to a constant")
    whole, question = question_of(conditions.also(*variables), context), question_of(conditions, context)
    top, bottom = (part.evidence().get((), S.Zero) for part in (whole, question))
    if bottom == 0:
        raise DoesNotExist("the conditions {} are impossible under the model, with probability zero", conditions)
    value = context.facts(conditions.also(*variables)).tidy(top / bottom)

    def explain(work: Working) -> None:
        steps = Filter.of(variables[0], whole) if len(variables) == 1 else None
        if steps and steps.last > 1 and len(conditions.args) == len(steps.chain.fixed):
            steps.show_evidence(work)
        else:
            _say_eliminated(work, [], whole)
            work.say("Dividing by the same for the conditions alone," if conditions.args else "This gives")
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _marginal(x: Symbol, body: Expr, unknowns: list[Expr], question: Question) -> Marginal:
    def solve(_: Context) -> Marginal:
        if x == body:
            return question.of_member(x, _ties(unknowns, question))
        line = _slopes(body, unknowns)
        if not line or any(map(question.points, unknowns)) or any(_is_in_a_simplex(name) for name in unknowns):
            raise CannotDerive("the distribution of {} cannot be found member by member", body)
        return question.of_sum(x, line[0], line[1], _ties(unknowns, question))

    return question.context.remembered(("marginal", x, body, question.conditions), solve)


def _is_normal_throughout(x: Symbol, question: Question) -> bool:
    model = question.context.model
    return x.shape[0].is_Integer and all(model.law_of(v).traits.is_gaussian for v in (x, *_latent([], question)))


def _of_vector(quantity: Expr, x: Symbol, question: Question) -> Found:
    """A covariance of two entries is read from the variance of their sum."""
    from symbayes.algebra.matrices import concrete, entries
    from symbayes.model.array_laws import ArrayLaw, ArrayMember

    cells, context = entries.cells_of(x), question.context
    if len(question.unknowns(Tuple(*cells))) < len(cells):
        raise SizeUnknown("{} is partly known", x)

    @cache
    def moments(*parts: Expr) -> list[Expr]:
        law = question.of_sum(X, dict.fromkeys(parts, S.One), S.Zero).law
        if type(law) is not MemberLaw or not law.traits.is_gaussian:
            raise CannotDerive("the entries of {} are not normal here", x)
        return [plain(value) for value in law.member.standard.values()]

    def covariance(a: Expr, b: Expr) -> Expr:
        if a == b:
            return moments(a)[1]
        both = moments(*sorted((a, b), key=cells.index))[1]
        return as_number(context.facts(question.conditions).tidy((both - moments(a)[1] - moments(b)[1]) / 2))

    centre = concrete.shaped(x.shape, [moments(cell)[0] for cell in cells])
    spread = concrete.shaped((len(cells), len(cells)), [covariance(a, b) for a in cells for b in cells])
    declared = context.model.law_of(x).member
    assert declared is not None
    law = ArrayLaw(x, ArrayMember(declared.family, [centre, spread]))

    def explain(work: Working) -> None:
        _say_eliminated(work, [x], question)
        work.say("This leaves a normal kernel in the entries of {}, so that", x)
        state_law(work, quantity, question.conditions, law)

    return cited(quantity, question.conditions, law, explain)


def _is_in_a_simplex(name: Expr) -> bool:
    return not name.is_symbol and name.whole.space != "real"


def _slopes(body: Expr, unknowns: list[Expr]) -> tuple[dict[Expr, Expr], Expr] | None:
    slopes, rest = {}, body
    for name, stand_in in zip(unknowns, placeholders("unknown", len(unknowns)), strict=True):
        line = linear_in(substitute(rest, {name: stand_in}), stand_in)
        if line is None or line[0] == 0 or any(part.has(stand_in) for part in line) or line[0].has(*unknowns):
            return None
        slopes[name], rest = line
    return slopes, rest


def _through_one_sum(body: Expr, unknowns: list[Expr], x: Symbol) -> tuple[Expr, Expr] | None:
    """A linear function of the unknowns, and the body as a function of that."""
    if _slopes(body, unknowns):
        return body, x
    if isinstance(body, Indicator) and isinstance(test := body.args[0], Relation):
        inner = test.left if not test.right.has(*unknowns) else test.left - test.right
        event = Indicator(test.func(x, test.right if inner == test.left else S.Zero))
        return (inner, event) if _slopes(inner, unknowns) else None
    inner = (
        next((node for node in subexpressions(body) if _slopes(node, unknowns)), None)
        if not contains(body, Condition)
        else None
    )
    outer = None if inner is None else substitute(body, {inner: x})
    return None if outer is None or outer.has(*unknowns) else (inner, outer)


def _latent(targets: Sequence[Expr], question: Question) -> list[Symbol]:
    """The variables and the samples that are unknown, beside the targets."""
    model, conditions = question.context.model, question.conditions
    seen = {*conditions.observed, *targets, *(part.variable for part in conditions.parts)}
    seen |= {model.owner(name) for name in conditions.observed if not model.variables[model.owner(name)].is_chain}
    above = model.ancestry([*seen, *model.random_in(Tuple(*conditions.events))])
    return list(dict.fromkeys(getattr(v.symbol, "sample", v.symbol) for v in above if v.symbol not in seen))


def _say_eliminated(work: Working, targets: Sequence[Expr], question: Question) -> None:
    model, latent = question.context.model, _latent(targets, question)
    own = {getattr(getattr(name, "whole", name), "sample", None) for name in (*targets, *question.conditions.observed)}
    latent.sort(key=own.__contains__)
    names = in_a_list(["the rest of {}" if name in own else "{}" for name in latent])
    kinds = {model.law_of(name).is_discrete for name in latent}
    verb = " or ".join(word for word, kind in (("sum", True), ("integrate", False)) if kind in kinds)
    then = f", and {verb} out {names}, one unknown at a time" if latent else ""
    whole = (Named(name, name.name) if isinstance(name, Element) else name for name in latent)
    work.say(f"Multiply the densities of all the members{then}.", *whole)


def _ties(targets: Sequence[Expr], question: Question) -> list[Expr]:
    """The one finite unknown, such as a change point, that stands above the samples; if there is just one."""
    ties = [name for name in _latent(targets, question) if not isinstance(name, Element) and question.points(name)]
    return ties if len(ties) == 1 else []


def _found(quantity: Expr, marginal: Marginal, question: Question, is_a_means: bool = False) -> Found:
    """A table of the chain's steps is enough for a law that `is_a_means` to something else."""
    conditions, context, law = question.conditions, question.context, marginal.law
    x, about = law.variable, subject(quantity, conditions)
    is_rounded = law.member and any(contains(p, Computed) or is_awkward(p) for p in law.member.arguments)
    shown = law.mapped(in_decimals) if is_rounded else law
    key = ("stepwise", about, x, context.model, context.data)  # numbers may be cited only while nothing changes

    def explain(work: Working) -> None:
        if not work.is_new(key):
            if work.is_uncited(key) and isinstance(law, TableLaw | MixtureLaw):
                work.say("We use the distribution of {} from {}.", about, work.place_of(key))
            elif law.member and not work.ends_in(about):
                work.say("From {}, {}.", work.place_of(key), Follows(about, shown.written()))
            return
        steps = Filter.of(x, question) if isinstance(x, At) and x.is_numbered else None
        if steps and steps.show_law(work, x, marginal, conditions):
            if is_a_means and law.atoms and x.sample == steps.chain.state.symbol and x.position >= steps.last:
                return
        else:
            _say_eliminated(work, question.unknowns(question.formula(quantity)), question)
            if marginal.kernel is not None:
                work.say("As a function of {}, this leaves", x if x == plain(quantity) else Equal(x, quantity))
                work.chain(density_of(quantity, conditions, x), varying=[x]).proportional(marginal.kernel)
        follows = "so that" if isinstance(work.blocks[-1], Chain) else "Hence"
        if isinstance(law, TableLaw):
            work.say("and scaling to a total of 1 gives" if follows == "so that" else "The probabilities are")
            places = _likeliest([mass for _, mass in law.atoms]) if is_a_means else range(len(law.atoms))
            rows = [None if k is None else law.atoms[k] for k in places]
            claims = [Step(density_of(quantity, conditions, row[0]), "=", row[1]) for row in rows if row]
            header = [Sentence("{}", (quantity,)), Sentence("probability")]
            work.grid(header, alike([row or gap(2) for row in rows], 1), claims)
        else:
            work.say(follows)
            state_law(work, quantity, conditions, shown)

    return Found(law, explain)


def _of_labels(quantity: Expr, x: Symbol, body: Expr, labels: list[Expr], question: Question) -> Found:
    masses: dict[Expr, Expr] = {}
    for values, mass in question.of_labels(labels):
        point = substitute(body, dict(zip(labels, values, strict=True)))
        masses[point] = masses.get(point, S.Zero) + mass
    atoms = sorted(masses.items(), key=lambda atom: atom[0].sort_key())
    return _found(quantity, Marginal(TableLaw(x, [(point, as_number(mass)) for point, mass in atoms])), question)


def _mean_of_labels(body: Expr, labels: list[Expr], question: Question) -> Answer:
    cases, conditions = question.of_labels(labels), question.conditions
    value = as_number(Add(*(mass * substitute(body, dict(zip(labels, at, strict=True))) for at, mass in cases)))

    def explain(work: Working) -> None:
        _say_eliminated(work, labels, question)
        work.say("The joint probabilities are")
        shown = [None if k is None else cases[k] for k in shown_places(len(cases), MAX_CASES)]
        claims = [Step(DensityOf(conditions, *map(observed, labels, c[0])), "=", c[1]) for c in shown if c]
        header = [*(Sentence("{}", (name,)) for name in labels), Sentence("probability")]
        work.grid(header, [[*case[0], case[1]] if case else gap(len(header)) for case in shown], claims)

    return Answer(value, explain)


def _over_cases(query: Expr, body: Expr, marginal: Marginal, question: Question, quantity: Expr) -> Answer:
    """The mean under each component of a mixture, weighted."""
    conditions, context, cases = question.conditions, question.context, marginal.cases
    parts = [against(query, body, body, Found(law, nothing_to_show), conditions, context).value for *_, law in cases]
    value = as_number(Add(*(case[1] * part for case, part in zip(cases, parts, strict=True))))
    targets = question.unknowns(question.formula(quantity))
    ties = _ties(targets, question)

    def explain(work: Working) -> None:
        if not ties or len({case[0] for case in cases}) < len(cases):
            _say_eliminated(work, targets, question)
            work.say(f"This leaves a mixture of {len(cases):,} components for {{}}. Weighting them,", quantity)
            return
        (k,) = ties

        def given(at: Expr) -> Expr:
            return query.func(query.body, Conditions(observed(k, at), *conditions.args), *query.args[2:])

        work.say("Given {}, the other unknowns integrate out in closed form. For each of its values:", k)
        rows, claims = [], []
        for place in _likeliest([case[1] for case in cases]):
            if place is None:
                rows.append(gap(4))
                continue
            ((at,), weight, law), part = cases[place], parts[place]
            rows.append([at, weight, law.written(), part])
            claims += [Step(density_of(k, conditions, at), "=", weight), Step(given(at), "=", part)]
            claims.append(Step(subject(quantity, given(at).conditions), "~", law.written()))
        header = (k, density_of(k, conditions), subject(quantity, given(k).conditions), given(k))
        work.grid([Sentence("{}", (name,)) for name in header], rows, claims)
        work.say("Now weight the last column by the probabilities.")

    return Answer(value, explain)


def _likeliest(weights: Sequence[Expr]) -> list[int | None]:
    """The rows about the largest weight, with a gap where some are left out."""
    if len(weights) <= MAX_CASES or any(map(symbols_of, weights)):
        return list(range(len(weights)))
    top = max(range(len(weights)), key=lambda k: evaluate(weights[k], digits=6))
    start = min(max(top - 4, 0), len(weights) - 9)
    return [*([None] if start > 0 else []), *range(start, start + 9), *([None] if start + 9 < len(weights) else [])]
