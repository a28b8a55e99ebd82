"""Verdicts on claims with indices: a proof for all sizes, or else the verdicts at small sizes and at each position."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sympy import Expr, Integer, Symbol, Tuple

from symbayes.algebra.conditions import FALSE, Equal, conjuncts
from symbayes.algebra.nodes import At, Element, Index, by_name, contains, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Query, subject
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.flattening import Flat
from symbayes.model.layouts import (
    FIRST,
    INTERIOR,
    LARGEST_SIZE,
    LAST,
    MOST_POSITIONS,
    Layout,
    NoLayout,
    Style,
    layout_in,
)
from symbayes.model.model import Model
from symbayes.model.relevance import data_for, every_node, needs_flattening, part_for, places_in
from symbayes.model.working import Sentence
from symbayes.oracle.points import sample_points
from symbayes.verify.claims import (
    CONFIRMED,
    PROVED,
    REFUTED,
    UNDECIDED,
    Finding,
    LawClaim,
    Link,
    answers_in,
    any_array_in,
    formulas_of,
    weakest,
    with_answers,
)
from symbayes.verify.proofs.inequalities import proves_order
from symbayes.verify.proofs.proof import proves_equal, proves_proportional
from symbayes.verify.trials.definedness import open_conditions
from symbayes.verify.wording import joined, said

Judge = Callable[[Link | LawClaim, Context, bool], Finding]

USUAL = Style((2, 2, 3), (INTERIOR, LAST))
SMALLEST_FIRST = (
    Style((1,), (FIRST,), (1,)),
    Style((2, 1, 2), (FIRST, LAST), (1, 2)),
    Style((2, 2, 1), (LAST, FIRST), (2, 1)),
    Style((2,), (LAST,), (1, 2), has_one_label=True),
    USUAL,
    Style((2, 3, 4), (FIRST, INTERIOR), (3, 1, 2), seed=1),
    Style((3, 3, 2), (LAST, INTERIOR), seed=2),
    Style((2, 2, 5), (INTERIOR,), (4, 2), seed=3),
)
MOST_BESIDE_LONG_DATA = 12  # positions that are tried
LEAST_LAYOUTS = 3  # for a claim to be confirmed, unless the given values leave fewer


class Instance(NamedTuple):
    """A claim at one layout."""

    claim: Link | LawClaim
    context: Context
    flat: Flat
    choices: dict[Symbol, Expr]  # those on which the claim depends

    def formula(self, expr: Expr) -> Expr:
        arrays = {name: value for name, value in self.choices.items() if name.is_Matrix}
        flat = self.flat.formula(expr)
        return self.context.data.put_in(plain(flat)) if arrays and any_array_in(flat) else flat


class NoSuchMember(NoLayout):
    """The claim names a member that does not exist at this position. Its formula is the condition for it to."""


def judge_with_indices(claim: Link | LawClaim, context: Context, explained: bool, judge: Judge) -> Finding:
    if isinstance(claim, LawClaim) and claim.claimed is None and claim.law.family == claim.families[0].name:
        return Finding(PROVED)
    formulas = [*formulas_of(claim), *context.provided]
    if not needs_flattening(formulas, part := part_for(formulas, context.model)):
        return judge(claim, context.with_(part, data_for(formulas, part, context.data)), explained)
    trials = _Trials(claim, context, judge)
    first = trials.at(USUAL)
    if first and not first[0].choices:
        return judge(first[0].claim, first[0].context, True) if explained and not first[1].holds else first[1]
    # A recursion is in terms of queries about the step before, which have no number to try.
    is_recursive = isinstance(claim, Link) and contains(plain(Tuple(claim.left, claim.right)), Query)
    if (first and first[1].holds or is_recursive) and _proves(claim, context):
        return Finding(PROVED, _conditions(claim, context) if first and first[1].provided else ())
    if first and first[1].verdict == REFUTED and not explained:
        return first[1]._replace(witness=None)
    is_sized = first is not None and first[0].choices.keys() <= {*first[0].flat.layout.positions}
    for instance, finding in trials.at_every_position() if is_sized else filter(None, map(trials.at, _styles(claim))):
        if finding.verdict == REFUTED and (finding.witness or not _is_smallest(instance.flat.layout)):
            return _refutation(instance, judge(instance.claim, instance.context, True) if explained else finding)
    return trials.conclusion(is_sized)


class _Trials:
    """Styles that come to the same layout are tried once."""

    def __init__(self, claim: Link | LawClaim, context: Context, judge: Judge) -> None:
        self.claim, self.context, self.judge = claim, context, judge
        self.found: dict[frozenset[tuple[Symbol, Expr]], tuple[Instance, Finding]] = {}
        self.needs: list[Expr] = []
        self.obstacle: CannotDerive | DoesNotExist | None = None

    def at(self, style: Style) -> tuple[Instance, Finding] | None:
        try:
            instance = instance_of(self.claim, self.context, style)
            if (key := frozenset(instance.choices.items())) not in self.found:
                self.found[key] = instance, self.judge(instance.claim, instance.context, False)
        except NoSuchMember as error:
            self.needs += error.formulas
        except NoLayout:
            pass
        except (CannotDerive, DoesNotExist) as error:
            self.obstacle = error
        else:
            return self.found[key]
        return None

    def at_every_position(self) -> Iterator[tuple[Instance, Finding]]:
        """Where the data settle all else. The range of one position may depend on another."""
        layout = next(iter(self.found.values()))[0].flat.layout
        waiting = [(0,) * len(layout.positions)]
        most = MOST_POSITIONS if len(layout.numbers) < 3 * MOST_POSITIONS else MOST_BESIDE_LONG_DATA
        for ranks in islice(waiting, most):
            needs = len(self.needs)
            found = self.at(USUAL._replace(ranks=ranks))
            yield from [found] if found else []
            if found or len(self.needs) > needs:
                steps = ((*ranks[:k], rank + 1, *ranks[k + 1 :]) for k, rank in enumerate(ranks))
                waiting += [step for step in steps if step not in waiting]
        if len(waiting) > most:
            self.obstacle = CannotDerive("there are too many positions to try each")

    def conclusion(self, is_sized: bool) -> Finding:
        """At a size of 1 a formula may have no value, which says nothing against it."""
        findings = [f for instance, f in self.found.values() if f.holds or not _is_smallest(instance.flat.layout)]
        if not findings and isinstance(self.obstacle, DoesNotExist):
            raise self.obstacle
        if not findings or isinstance(self.obstacle, CannotDerive) and (is_sized or len(findings) < LEAST_LAYOUTS):
            cause = self.obstacle or NoLayout("no small sizes meet the conditions")
            why = said("The sides could not be worked out: {}.", Sentence(cause.message, cause.formulas))
            return Finding(UNDECIDED, evidence=why)
        if not (least := weakest(findings)).holds:
            return Finding(UNDECIDED, evidence=least.evidence)
        needs = (*self.needs, *(_conditions(self.claim, self.context) if least.provided else ()))
        if is_sized:
            words = "" if least.verdict == PROVED else "No proof was found, but it holds at every position."
            return Finding(least.verdict, tuple(dict.fromkeys(needs)), Sentence(words) if words else None)
        words = f"No proof was found, but it holds for all {len(findings)} choices of sizes and positions tried."
        if len(findings) == 1:
            words = "No proof was found, but it holds at the one choice of sizes and positions that was found."
        return Finding(CONFIRMED, tuple(dict.fromkeys(needs)), Sentence(words))


def _styles(claim: Link | LawClaim) -> Iterator[Style]:
    """A claim may turn at a number that it names, and an inequality at any size."""
    yield from SMALLEST_FIRST
    if isinstance(claim, Link):
        numbers = (abs(n) for side in claim[:3:2] for n in every_node(plain(side)) if n.is_Integer)
        reach = max((int(n) + 2 for n in numbers if 4 < n < LARGEST_SIZE - 2), default=0)
        if reach := max(reach, 0 if claim.relation in "=∝" else 12):
            yield Style((2, 2, reach), (LAST, FIRST), seed=4, has_one_label=True)
            yield Style((2, reach, 2), (INTERIOR, LAST), seed=5)


def _is_smallest(layout: Layout) -> bool:
    return layout.style.has_one_label or 1 in layout.style.sizes


def instance_of(claim: Link | LawClaim, context: Context, style: Style) -> Instance:
    varying = _varying(claim)
    data = context.data.without({*varying, *(name.sample for name in varying if _is_free_member(name))})
    claim = _rewritten(claim, lambda expr: _with_statistics(expr, data))
    formulas = _formulas(claim)
    model = _without_given(part_for([*formulas, *context.provided], context.model), data, varying)
    conditions = [*context.provided, *(claim.where if isinstance(claim, Link) else ())]
    if (layout := layout_in(style, model, context.data, formulas, conditions)) is None:
        raise NoLayout("no small sizes meet the conditions")
    flat = Flat(layout)
    moving = {member for name in varying for member in flat.each_of(name)}
    flat.choose_labels(_labels(formulas, model))
    for name in moving & layout.chosen.keys():
        del layout.chosen[name], layout.numbers[name]
    layout.settled |= layout.numbers.keys() - moving
    layout.consulted.clear()
    flattened = _rewritten(claim, flat.formula)
    used = layout.consulted | symbols_of(Tuple(*_formulas(flattened)))
    _require_members(formulas, flat)
    if isinstance(claim, Link) and isinstance(flattened, Link):
        flattened = flattened._replace(varying=tuple(sorted(moving, key=by_name)), where=tuple(flat.tests(claim.where)))
    whole, values = flat.problem()
    provided = flat.tests(context.provided)
    whole = part_for([*_formulas(flattened), *provided], whole)
    arrays = _arrays_behind_entries(flattened, whole, values, provided, style)
    known = values.numbers | {name: value for name, value in arrays.items() if name in whole.variables}
    small = Engine(whole, Data(known, {}, context.data.summaries))
    small.provide(test for test in provided if not symbols_of(test) <= layout.chosen.keys())
    if arrays:
        flattened = _rewritten(flattened, lambda expr: substitute(plain(expr), arrays | layout.chosen))
    choices = {name: value for name, value in layout.chosen.items() if name in used or not isinstance(name, At)}
    return Instance(flattened, small, flat, choices | arrays)


def _arrays_behind_entries(
    claim: Link | LawClaim, model: Model, data: Data, provided: Sequence[Expr], style: Style
) -> dict[Symbol, Expr]:
    """Values for the arrays of an identity that has only their entries, which leave it one between numbers."""
    formulas = [plain(formula) for formula in _formulas(claim)]
    arrays = sorted((n for n in symbols_of(Tuple(*formulas)) if n.is_Matrix and n not in data.numbers), key=by_name)
    holders = (n for f in formulas for n in every_node(Tuple(f)) if any(arg.is_Matrix for arg in n.args))
    if not arrays or getattr(claim, "relation", "=") not in "=∝" or not all(hasattr(n, "whole") for n in holders):
        return {}
    point = next(sample_points(arrays, model, data, provided, seed=sum(style.sizes) + style.seed), {})
    return {name: point[name] for name in arrays if name in point}


def _varying(claim: Link | LawClaim) -> tuple[Symbol, ...]:
    if isinstance(claim, Link):
        return claim.varying
    x = claim.law.variable
    return tuple(x) if isinstance(x, Tuple) else (x,)


def _is_free_member(name: Symbol) -> bool:
    return isinstance(name, At) and bool(symbols_of(Tuple(*name.indices)))


def _formulas(claim: Link | LawClaim) -> list[Expr]:
    """Without the queries, whose conditions would bring in the whole model."""
    return [*formulas_of(claim)[isinstance(claim, LawClaim) :], *_varying(claim)]


def _rewritten(claim: Link | LawClaim, rewrite: Callable[[Expr], Expr]) -> Link | LawClaim:
    if isinstance(claim, Link):
        sides = (with_answers(side, {answer: answer.args[0] for answer in answers_in(side)}) for side in claim[:3:2])
        return claim._replace(left=rewrite(next(sides)), right=rewrite(next(sides)))
    law, claimed = claim.law.mapped(rewrite), claim.claimed and claim.claimed.mapped(rewrite)
    needs, totals = (tuple(map(rewrite, parts)) for parts in (claim.needs, claim.totals))
    claimed = law if claim.claimed is claim.law else claimed
    about = subject(law.variable, NO_CONDITIONS)
    return claim._replace(subject=about, law=law, claimed=claimed, needs=needs, totals=totals)


def _with_statistics(expr: Expr, data: Data) -> Expr:
    """Long data are summed, not listed."""
    is_long = data.summaries or len(data.numbers) + sum(map(len, data.samples.values())) > LARGEST_SIZE
    return data.put_in(plain(expr)) if is_long and contains(expr, Aggregate) else expr


def _without_given(model: Model, data: Data, varying: Sequence[Symbol]) -> Model:
    """A sample that is given is as good as a constant."""
    given = {name for name in data.symbols if isinstance(name, Element)} - {getattr(x, "sample", x) for x in varying}
    kept = [v._replace(parents=v.parents - given) for v in model.variables.values() if v.symbol not in given]
    return Model(kept, model.assumptions)


def _labels(formulas: Sequence[Expr], model: Model) -> list[Symbol]:
    """The samples that pick members or entries, and those of categories."""
    laws = (name for variable in model.variables.values() for name in variable.law.symbols)
    places = (place for formula in (*formulas, *laws) for node in every_node(formula) for place in places_in(node))
    picking = {model.owner(name) for place in places for name in symbols_of(place)}
    return [name for name, v in model.variables.items() if name in picking or v.law.family == "Categorical"]


def _require_members(formulas: Sequence[Expr], flat: Flat) -> None:
    """Of a member such as `x[t + 1]` that stands outside any guard."""
    model, present = flat.source, symbols_of(Tuple(*map(flat.formula, formulas)))
    for name in sorted(symbols_of(Tuple(*formulas)), key=by_name):
        if not isinstance(name, At) or name.sample not in model.variables or contains(name, (Index, Element)):
            continue
        variable, member = model.variables[name.sample], flat.formula(name)
        is_known = member in flat.model.variables or member in flat.layout.numbers
        if isinstance(member, At) and member in present and not is_known:
            if variable.is_chain and any(member in v.law.symbols for v in flat.model.variables.values()):
                continue  # the constant from which the chain starts
            tests = conjuncts(variable.contains(name))
            raise NoSuchMember("", *(test for test in tests if flat.layout.known(test) == FALSE))


def _refutation(instance: Instance, finding: Finding) -> Finding:
    taken = said("Take {}.", joined(list(_choices(instance))))
    return Finding(REFUTED, (), said("{} {}", taken, finding.evidence) if finding.evidence else taken, finding.slip)


def _choices(instance: Instance) -> Iterator[Expr]:
    """Sizes first, then positions, and then the members of each sample as a list."""
    chosen, positions = instance.choices, instance.flat.layout.positions
    lists: dict[Element, list[At]] = {}
    for name in sorted(chosen, key=lambda name: (name in positions, getattr(name, "indices", ())[::-1], name.name)):
        if isinstance(name, At) and not name.is_Matrix:
            lists.setdefault(name.sample, []).append(name)
        else:
            yield from [] if name.is_Matrix else [Equal(name, chosen[name])]
    for sample, members in lists.items():
        if members[1:] and members == [sample.at(Integer(k + 1)) for k in range(len(members))]:
            yield Equal(symbol(sample.name), Tuple(*map(chosen.__getitem__, members)))
        else:
            yield from (Equal(member, chosen[member]) for member in members)
    yield from (Equal(name, value) for name, value in chosen.items() if name.is_Matrix)


def _facts(claim: Link | LawClaim, context: Context) -> Facts:
    """For all data of any size: only single numbers keep their given values."""
    numbers = {name: value for name, value in context.data.numbers.items() if not isinstance(name, At)}
    general = context.with_(data=Data(numbers).without(_varying(claim)))
    return general.all_facts().also(*(claim.where if isinstance(claim, Link) else ()))


def _conditions(claim: Link | LawClaim, context: Context) -> tuple[Expr, ...]:
    """What the claim needs if its formulas are to have values."""
    facts = _facts(claim, context)
    if isinstance(claim, LawClaim):
        own = map(plain, claim.law.member.conditions) if claim.law.member else ()
        return tuple(test for test in set(map(plain, claim.needs)).difference(own) if not facts.holds(test))
    return tuple(dict.fromkeys(test for side in claim[:3:2] for test in open_conditions(side, facts)[0]))


def _proves(claim: Link | LawClaim, context: Context) -> bool:
    facts = _facts(claim, context)
    if isinstance(claim, LawClaim):
        return claim.claimed is not None and not claim.totals and _proves_law(claim, facts)
    left, right = plain(claim.left), plain(claim.right)
    if claim.relation == "=":
        return _proves_equal(left, right, facts)
    if claim.relation == "≈" or left.is_Matrix or right.is_Matrix:
        return False
    if claim.relation != "∝":
        return proves_order(left, claim.relation, right, facts)
    if any(name.is_Matrix or _may_recur(name, Tuple(left, right)) for name in claim.varying):
        return False
    return bool(facts.sign(right)) and proves_proportional(left, right, claim.varying, facts, proves_equal)


def _proves_law(claim: LawClaim, facts: Facts) -> bool:
    law, claimed = claim.law, claim.claimed
    assert claimed is not None
    if law.member and claimed.member and law.family == claimed.family == law.member.family.name:
        pairs = zip(law.member.standard.values(), claimed.member.standard.values(), strict=True)
        return law.member.family is claimed.member.family and all(_proves_equal(*pair, facts) for pair in pairs)
    inside = facts.also(plain(law.possible()))
    is_scalar = not (law.shape or claimed.shape or isinstance(law.variable, Tuple))
    return is_scalar and proves_equal(plain(law.density_everywhere()), plain(claimed.density_everywhere()), inside)


def _proves_equal(left: Expr, right: Expr, facts: Facts) -> bool:
    if any_array_in(left, right):
        from symbayes.verify.matrices import are_the_same

        if are_the_same(left, right):
            return True
    return not (left.is_Matrix or right.is_Matrix) and proves_equal(left, right, facts)


def _may_recur(name: Symbol, formula: Expr) -> bool:
    """Whether another way of naming a member, or a sum over its sample, may stand for it too."""
    if not isinstance(name, At | Element):
        return False
    others = (n for n in symbols_of(formula) if n != name and getattr(n, "sample", None) == name.sample)
    gaps = ([a - b for a, b in zip(other.indices, name.indices, strict=True)] for other in others)
    return not all(any(gap.is_Integer and gap != 0 for gap in each) for each in gaps)
