"""Tests a working about an indexed model, by handing the checker the same steps about single variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import Cases, Indicator
from symbayes.algebra.nodes import At, Element, contains, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Query, Rest
from symbayes.algebra.samples import ends_of
from symbayes.algebra.written import Answered, Filled, plain, rewritten
from symbayes.errors import CannotDerive, CheckFailed
from symbayes.model.data import Data
from symbayes.model.flattening import MOST_CLASSES, Flat
from symbayes.model.layouts import FIRST, INTERIOR, LAST, Layout, Style, layout_in
from symbayes.model.model import Model
from symbayes.model.relevance import data_for, every_node, needs_flattening, part_for
from symbayes.model.working import Step
from symbayes.oracle.compare import Check, formulas_of
from symbayes.oracle.relevance import connected_part

USUAL = Style((2, 3, 4), (INTERIOR,))
AT_THE_ENDS = (Style((3, 2, 3), (FIRST, LAST), seed=1), Style((2, 2, 3), (LAST, FIRST), (3, 1, 2), seed=2))
MOST_MEMBERS = 120  # of given data that are tested as they are
MOST_ROWS = 500  # past these, a formula is tested apart from its data


def unchecked_with_indices(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check
) -> dict[Step, str]:
    """The steps that could not be evaluated, each with the reason. Raises `CheckFailed` if one is false."""
    if data.summaries:  # which, if they are of another sample, need not keep the data from the test
        model, data = connected_part([*(part for step in steps for part in formulas_of(step)), *provided], model, data)
    is_long = sum(map(len, data.samples.values())) > MOST_ROWS
    if is_long and not any(contains(side, Computed) for step in steps for side in (step.left, step.right)):
        unchecked = _written_out(steps, model, data, provided, check)  # formulas, whose cost is the same at any length
        return {step: unchecked[step] for step in _left_by_the_data(list(unchecked), model, data, provided, check)}
    steps = _left_by_the_data(steps, model, data, provided, check)
    return _written_out(steps, model, data, provided, check) if steps else {}


def _left_by_the_data(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check
) -> list[Step]:
    asking = [step for step in steps if _asks_of_the_data(step, data)]
    if provided or model.has_moment_laws or not asking:
        return steps
    from symbayes.oracle.with_data import left_by_the_data

    tested = set(asking).difference(left_by_the_data(asking, model, data, check))
    return [step for step in steps if step not in tested]


def _written_out(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check
) -> dict[Step, str]:
    formulas = [*(part for step in steps for part in formulas_of(step)), *provided]
    model = part_for(formulas, model)
    data = data_for(formulas, model, data)
    if not needs_flattening(formulas, model):
        return check(steps, model, data, provided)
    if data.summaries or len(data.numbers) + sum(map(len, data.samples.values())) > MOST_MEMBERS:
        return _beyond_the_data(steps, model, data, provided, check)
    return _at_layouts(steps, model, data, provided, check)


def _asks_of_the_data(step: Step, data: Data) -> bool:
    sides = Tuple(step.left, step.right)
    return bool(data) and not data.summaries and contains(sides, (Query, Computed)) and not contains(sides, Rest)


def _at_layouts(steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check) -> dict[Step, str]:
    """At an interior position; and at the first and the last too, for a step that can tell them apart."""
    formulas = [part for step in steps for part in formulas_of(step)]
    unchecked = dict.fromkeys(steps, "no small sizes meet the conditions")
    shared = [test for step in steps[:1] for test in step.where if all(test in other.where for other in steps)]
    for style in (USUAL, *AT_THE_ENDS):
        if steps and (layout := layout_in(style, model, data, formulas, [*provided, *shared])):
            reasons = _at_layout(steps, layout, provided, check, with_labels=style is USUAL)
            unchecked = {step: reasons[step] for step in unchecked if step in reasons}
            has_ends = _minds_the_position(formulas, layout)
            steps = [step for step in steps if has_ends or step in unchecked and layout.chosen and style is USUAL]
    return unchecked


def _at_layout(
    steps: list[Step], layout: Layout, provided: Sequence[Expr], check: Check, with_labels: bool
) -> dict[Step, str]:
    flat, flats, reasons = Flat(layout), {}, {}
    try:
        for step in steps:
            try:
                flats[step] = _flattened(step, flat)
            except CannotDerive as error:
                reasons[step] = str(error)
        parents = {name for variable in layout.model.variables.values() for name in variable.parents}
        flat.choose_labels(name for name in layout.model.variables if with_labels and name in parents)
        model, data = flat.problem()
        needs = flat.tests(provided)
    except CannotDerive as error:
        return dict.fromkeys(steps, str(error))
    cases = {step: _at_each_label(other, model) for step, other in flats.items() if other.left != other.right}
    found = check(list(dict.fromkeys(case for each in cases.values() for case in each)), model, data, needs)
    return reasons | {step: found[each[0]] for step, each in cases.items() if each[0] in found}


def _at_each_label(step: Step, model: Model) -> list[Step]:
    """The step, and a formula for the probability of a label at each of its values."""
    points = step.left.points if step.relation == "=" and isinstance(step.left, DensityOf) else ()
    if len(points) != 1 or (label := points[0].value) not in model.variables or step.where:
        return [step]
    values = [{label: point} for point, _ in model.variables[label].law.atoms[:MOST_CLASSES]]
    return [step, *(Step(rewritten(step.left, at), "=", rewritten(step.right, at)) for at in values)]


def _flattened(step: Step, flat: Flat) -> Step:
    left, right = flat.formula(step.left), flat.formula(step.right)
    varying = tuple(member for name in step.varying for member in flat.each_of(name))
    return step._replace(left=left, right=right, varying=varying, where=tuple(flat.tests(step.where)))


def _minds_the_position(formulas: Sequence[Basic], layout: Layout) -> bool:
    """In a chain it matters, and wherever a position is compared with anything but a label."""
    positions = set(layout.positions)
    if positions and any(variable.is_chain for variable in layout.model.variables.values()):
        return True
    switches = (n for formula in formulas for n in every_node(formula) if isinstance(n, Indicator | Cases))
    tests = (symbols_of(node.args[1 if isinstance(node, Cases) else 0]) for node in switches)
    return any(names & positions and not any(isinstance(n, At | Element) for n in names) for names in tests)


def _beyond_the_data(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check
) -> dict[Step, str]:
    """Arithmetic is tested on the data's own statistics, and formulas at small sizes, without the data.

    A formula may hold only in the case that the data chose, so a mismatch there leaves it unchecked.
    """
    samples = {name for name in data.symbols if isinstance(name, Element)}
    sizes = {n for v in model.variables.values() for plate in v.plates for n in symbols_of(Tuple(*ends_of(plate)))}
    general = data.without(samples | sizes | {name for name in data.numbers if isinstance(name, At)})
    formulas = {node for step in steps for node in every_node(Tuple(*step[:3:2])) if isinstance(node, Computed)}
    in_symbols = {data.put_in(node): node for node in formulas if symbols_of(node)}
    unchecked: dict[Step, str] = {}
    for position, step in enumerate(steps):
        others = (other for other in steps[:position] + steps[position + 1 :] if other not in unchecked)
        for form in _forms(step, others, data, in_symbols):
            try:
                why = _at_layouts([form], model, general, provided, check).get(form) if form[0] != form[2] else None
            except CheckFailed:
                if not symbols_of(Tuple(*form[:3:2])) and not contains(form.left, Query):
                    raise
                why = "it holds only for the given data, which are too many"
            if why is None:
                break
        else:
            unchecked[step] = str(why)
    return unchecked


def _forms(step: Step, others: Iterable[Step], data: Data, in_symbols: dict[Expr, Expr]) -> Iterator[Step]:
    """Ways to test a step. One that puts the data into another step's formula is tested against that formula."""
    is_arithmetic = step.relation in "=≈" and not contains(Tuple(*step[:3:2]), Query)
    is_filled = contains(Tuple(*step[:3:2]), Filled) or not symbols_of(step.right)
    if not (is_arithmetic and is_filled):
        yield step._replace(left=rewritten(step.left, in_symbols), right=rewritten(step.right, in_symbols))
    same = [other.right for other in others if _topic(other) == _topic(step) and symbols_of(other.right) & data.symbols]
    is_fuller = (formula for formula in same if symbols_of(formula) > symbols_of(step.right))
    for formula in [step.left] if is_arithmetic or isinstance(step.left, Answered) else is_fuller:
        if step.relation in "=≈~":
            left, right = (side.args[0] if isinstance(side, Distribution) else side for side in (formula, step.right))
            known = data.without(symbols_of(step.left.quantity)) if step.relation == "~" else data
            yield Step(known.put_in(plain(left)), "=", known.put_in(plain(right)))


def _topic(step: Step) -> tuple[Expr, str]:
    return step.left.args[1] if isinstance(step.left, Answered) else step.left, step.relation
