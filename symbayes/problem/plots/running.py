"""`plot QUERY; QUERY`: reads the statement, and puts its curves on one pair of axes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from sympy import Expr, Symbol

from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import plain
from symbayes.derive.working.wording import listed
from symbayes.errors import InputError, LimitExceeded, SymbayesError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.numeric.evaluate.values import evaluate
from symbayes.outcome import Figure, Outcome, Prose
from symbayes.problem.plots.curves import Drawn, Sketch
from symbayes.problem.plots.joint import joint_figure, joint_subject
from symbayes.problem.questions.deriving import derivation
from symbayes.problem.questions.tables import Row, table_rows
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.showing.presenter import Presenter
from symbayes.problem.workspace import Workspace
from symbayes.render.figures.curves import Curve, Window, plot
from symbayes.render.printer import Printer

MAX_CURVES = 24


def run_plot(statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    workspace.context()
    lists = tuple(node for node in statement.ranges if isinstance(node, tree.Binary) and node.operator == "in")
    windows = dict(_window(node, statement, workspace) for node in statement.ranges if node not in lists)
    if windows:
        workspace = workspace.without_values([name.name for name in windows], statement)
    printer = presenter.printer(statement, workspace.context())
    answers = [_rows(statement._replace(items=(item,), ranges=lists), workspace) for item in statement.items]
    sketch = Sketch(printer, windows)
    if any(joint_subject(rows[0].answer) for rows in answers):
        figure = joint_figure([row for rows in answers for row in rows], sketch)
    else:
        for item, rows in zip(statement.items, answers, strict=True):
            try:
                _add(rows, sketch, shows_loss=len(answers) == 1 or _is_expected_loss(item))
            except SymbayesError as error:
                error.span = error.span or item.span
                raise
        figure = _figure(sketch, windows)
    queries = tuple(rows[0].answer.query for rows in answers)
    question = printer.prose(Sentence(f"Plot {listed(len(queries))}.", queries))
    return sketch.unchecked.added_to(Outcome(statement.line, statement.keyword, question, (figure,)))


def _window(node: Node, statement: Statement, workspace: Workspace) -> tuple[Symbol, Window]:
    is_chain = isinstance(node, tree.Compare) and len(node.operands) == 3 and set(node.operators) <= {"<", "<="}
    if not (isinstance(node, tree.Compare) and is_chain and isinstance(node.operands[1], tree.Name)):
        advice = "`for 0 < theta < 0.2` to set the axis, or `for k in [2, 20]` to draw a curve for each value"
        raise InputError(f"a plot takes {advice}", span=node.span)
    lowering, values = ScopeLowering(workspace.scope, statement.text), workspace.context().data.values
    low, high = (float(evaluate(plain(lowering.lower(end)), values)) for end in node.operands[::2])
    if not 0 < high - low < float("inf"):
        raise InputError("an axis runs from one finite number to a larger one", span=node.span)
    name = node.operands[1].name
    return symbol(f"{name}^2" if f"{name}^2" in workspace.scope.declarations else name), (low, high)


def _rows(statement: Statement, workspace: Workspace) -> list[Row]:
    if statement.ranges:
        return table_rows(statement, workspace)
    (item,) = statement.items
    if isinstance(item, tree.Call) and _is_expected_loss(item):
        item = item._replace(name="estimate")  # which says where the minimum is
    return [Row((), derivation(item, workspace.lowering(statement)))]


def _is_expected_loss(item: Node) -> bool:
    return isinstance(item, tree.Call) and item.name == "expected_loss"


def _add(rows: list[Row], sketch: Sketch, shows_loss: bool) -> None:
    is_series = len(rows) > 1 and len(rows[0].settings) == 1
    if is_series and all(isinstance(row.answer.value, int | float) for row in rows):
        _add_series(rows, sketch)
        return
    if len(sketch.drawn) + len(rows) > MAX_CURVES:
        raise LimitExceeded(f"a plot has a limit of {MAX_CURVES} curves")
    for row in rows:
        sketch.add(row, shows_loss)


def _add_series(rows: list[Row], sketch: Sketch) -> None:
    """A number for each value of a name: the one against the other, joined by straight lines."""
    heights = {float(evaluate(plain(row.settings[0].right))): row.answer.value for row in rows}
    places = sorted(heights)

    def height(x: float) -> float:
        index = max(1, bisect_left(places, x))
        left, right = places[index - 1], places[min(index, len(places) - 1)]
        return float(heights[left] + (heights[right] - heights[left]) * (x - left) / (right - left or 1))

    for row in rows:
        sketch.check(row.answer)
    label = (sketch.printer.in_line(rows[0].answer.query),)
    curve = Curve(label, height, (places[0], places[-1]), "function")
    curve.landmarks, curve.support = places, (places[0], places[-1])
    curve.marks = [((), x) for x in places] if len(places) <= 12 else []
    sketch.drawn[object()] = Drawn(curve, rows[0].settings[0].left, label, [])


def _figure(sketch: Sketch, windows: dict[Symbol, Window]) -> Figure:
    drawn, printer = list(sketch.drawn.values()), sketch.printer
    variables = list(dict.fromkeys(each.variable for each in drawn))
    if stray := [name for name in windows if name not in map(plain, variables)]:
        raise InputError("{} is not along the axis of this plot, which shows {}", stray[0], variables[0])
    _add_settings_to_labels(drawn, printer)
    updated = {each.variable for each in drawn if each.curve.label[:1] == ("posterior ",)}
    for each in drawn:
        if each.curve.role == "background" and each.variable in updated:
            each.curve.label = ("prior ", *each.curve.label)
    curves = [each.curve for each in drawn]
    densities = [each for each in drawn if each.curve.role != "scaled"] or drawn
    units = list(dict.fromkeys(each.unit for each in densities))
    if len(curves) == 1 and units == [curves[0].label]:
        curves[0].label = ()
    y_label = units[0] if len(units) == 1 else ()
    if set(units) == {("density",), ("probability",)}:
        y_label = ("density or probability",)
    if not windows and not any(curve.window for curve in curves):
        raise InputError(f"say which values of {{}} to show, as in `for 0 < {variables[0]} < 1`", variables[0])
    figure = plot(curves, _joined(variables, printer), y_label, next(iter(windows.values()), None))
    if not any(y == y for series in figure.series for _, y in series.points):
        raise InputError("there is nothing to plot in this range")
    return figure._replace(x_names=tuple(sketch.names))


def _add_settings_to_labels(drawn: list[Drawn], printer: Printer) -> None:
    """A curve that every value of `k` gives alike, as a prior may, is not labelled with one."""
    varied = [each for each in drawn if len(each.rows) == 1 and each.rows[0].settings]
    labels = {each.curve.label for each in varied}
    for each in varied:
        settings = _joined(each.rows[0].settings, printer)
        each.curve.label = settings if len(labels) == 1 and varied == drawn else (*each.curve.label, ", ", *settings)


def _joined(formulas: Sequence[Expr], printer: Printer) -> Prose:
    return printer.prose(Sentence(", ".join(["{}"] * len(formulas)), tuple(formulas)))
