"""Rules for functions and calculus."""

from __future__ import annotations

import sympy
from sympy import Basic, Expr, S
from sympy.core.symbol import Str

from symbayes.algebra import calculus, conditions, special, written
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Label
from symbayes.outcome import Math
from symbayes.render.formulas import ink
from symbayes.render.formulas.arithmetic import index_ink, raised
from symbayes.render.formulas.ink import ATOM, OPEN, POWER, PRODUCT, SLASH, Ink, applied, at_least
from symbayes.render.formulas.names import name_ink
from symbayes.render.formulas.pen import Pen, Rule

_GAMMA, _LOG = Math(r"\Gamma", "Γ"), Math(r"\log", "log")
_TEX_OPERATORS = {name: name for name in ("sin", "cos", "tan", "cot", "sec", "sinh", "cosh", "tanh", "coth")}
_TEX_OPERATORS |= {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "Max": "max", "Min": "min"}


def _call(latex: str, text: str) -> Rule:
    return lambda pen, node: applied(Math(latex, text), pen.each(node.args))


def _between(kind: str) -> Rule:
    return lambda pen, node: ink.bracketed(pen.write(node.args[0]), kind)


def _unknown(pen: Pen, node: Basic) -> Ink:
    name = type(node).__name__
    head = Math("\\" + _TEX_OPERATORS[name], _TEX_OPERATORS[name]) if name in _TEX_OPERATORS else ink.upright(name)
    if name in _TEX_OPERATORS and len(node.args) == 1 and node.args[0].is_Symbol:
        return _unbracketed(head, pen.write(node.args[0]))
    return applied(head, pen.each(node.args))._replace(level=POWER, text_level=POWER) if node.args else Ink(*head)


def _unbracketed(head: Math, argument: Ink) -> Ink:
    """`log x`, which keeps its brackets as text."""
    call = applied(head, [argument])._replace(level=POWER, text_level=POWER)
    if argument.level < POWER and not (argument.latex.startswith(r"\frac") and argument.text_level == SLASH):
        return call
    return call._replace(latex=f"{head.latex} {argument.latex}", level=OPEN)


def _logarithm(pen: Pen, node: Expr) -> Ink:
    (argument,) = node.args
    inside = pen.write(argument)
    if inside.level == POWER and not argument.is_Symbol or isinstance(argument, written.Factors):
        return applied(_LOG, [inside])._replace(level=POWER, text_level=POWER)
    return _unbracketed(_LOG, inside)


def _factorial(pen: Pen, node: Expr) -> Ink:
    return ink.affixed(ink.NOTHING, at_least(pen.write(node.args[0]), ATOM), Math("!", "!"), POWER)


def _choose(pen: Pen, node: Expr) -> Ink:
    top, bottom = pen.each(node.args)
    return Ink(rf"\binom{{{top.latex}}}{{{bottom.latex}}}", f"C({top.text}, {bottom.text})", tall=True)


def _polygamma(pen: Pen, node: Expr) -> Ink:
    order, argument = node.args
    if order in (0, 1, 2):
        head = Math(r"\psi" + "'" * int(order), "ψ" + ("", "′", "″")[int(order)])
    else:
        shown = pen.small(order)
        head = Math(rf"\psi^{{({shown.latex})}}", f"ψ^({shown.text})")
    return applied(head, [pen.write(argument)])


def _subscripted(letter: str, position: int = 0) -> Rule:
    """A function with one of its arguments as a subscript, like `K_nu(x)`."""

    def rule(pen: Pen, node: Expr) -> Ink:
        index = index_ink(pen, node.args[position])
        head = Math(f"{letter}_{ink.group(index.latex)}", letter + ink.subscript(index.text))
        return applied(head, pen.each(node.args[:position] + node.args[position + 1 :]))

    return rule


def _regularised(name: str) -> Rule:
    def rule(pen: Pen, node: Expr) -> Ink:
        incomplete = written.Named(node, name, *node.args)
        return pen.write(written.Fraction(incomplete, special.GammaFunction(node.args[0]).reduced()))

    return rule


def _tail(rule: Rule) -> Rule:
    """Unless it is that of a count."""
    return lambda pen, node: pen.write(pen.notation.typed[node]) if node in pen.notation.typed else rule(pen, node)


def _under(pen: Pen, node: calculus.Binder) -> Ink:
    """The body of an integral or a sum, where its variable is no longer the one that may have a value."""
    if pen.values:
        pen = pen._replace(values={old: new for old, new in pen.values.items() if old != node.variable})
    return at_least(pen.write(node.body), SLASH)


def _integral(pen: Pen, node: calculus.IntegralOf) -> Ink:
    variable, lower, upper = pen.unfilled().write(node.variable), pen.small(node.args[2]), pen.small(node.args[3])
    sign = Math(rf"\int_{{{lower.latex}}}^{{{upper.latex}}} ", f"∫[{lower.text}, {upper.text}] ")
    body = Ink("", "") if node.body is S.One else _under(pen, node)
    space = "" if body.latex.endswith(r"\right)") else r"\,"
    differential = Math(rf" {space}\mathrm{{d}}{variable.latex}", f" d{variable.text}")
    return ink.affixed(sign, body, differential, OPEN)._replace(tall=not pen.inline)


def _series(pen: Pen, node: calculus.SumOf) -> Ink:
    variable, lower, upper = pen.unfilled().write(node.variable), *(index_ink(pen, end) for end in node.args[2:4])
    sign = Math(
        rf"\sum_{{{variable.latex}={lower.latex}}}^{{{upper.latex}}} ",
        f"Σ[{variable.text} = {lower.text}..{upper.text}] ",
    )
    return ink.affixed(sign, _under(pen, node), level=OPEN)._replace(tall=not pen.inline)


def _limit(pen: Pen, node: calculus.LimitOf) -> Ink:
    variable, point = pen.unfilled().write(node.variable), pen.small(node.args[2])
    sign = Math(rf"\lim_{{{variable.latex} \to {point.latex}}} ", f"lim[{variable.text} → {point.text}] ")
    return ink.affixed(sign, _under(pen, node), level=OPEN)


def _extremum(pen: Pen, node: calculus.ExtremumOf) -> Ink:
    is_free = node.is_discrete or all(end.is_infinite for end in node.args[2:4])
    where = pen.unfilled().small(node.variable if is_free else Support(*node.args[2:4]).condition(node.variable))
    word = node.name if node.is_place else node.name[:3]
    sign = Math(rf"\operatorname*{{{word}}}_{{{where.latex}}} ", f"{word}[{where.text}] ")
    return ink.affixed(sign, _under(pen, node), level=OPEN)


def _derivative(pen: Pen, node: calculus.DerivativeOf) -> Ink:
    body, variable, order = node.args
    by, top = pen.unfilled().write(variable), Ink(r"\partial", "∂")
    is_name = isinstance(body, written.Named) and len(body.args) == 2 + body.is_subscripted
    if order is S.One and (body.is_Symbol or is_name):
        of = pen.unfilled().write(body)
        latex = rf"\frac{{\mathrm{{d}}{of.latex}}}{{\mathrm{{d}}{by.latex}}}"
        return Ink(latex, f"d{of.text}/d{by.text}", PRODUCT, SLASH, tall=True)
    if order is not S.One:
        by, top = raised(by, pen.small(order)), raised(top, pen.small(order))
    sign = Math(rf"\frac{{{top.latex}}}{{\partial {by.latex}}} ", f"{top.text}/∂{by.text} ")
    return ink.affixed(sign, at_least(pen.write(body), OPEN), level=OPEN)._replace(tall=True)


def _function(pen: Pen, node: sympy.Lambda) -> Ink:
    variables = node.variables[0] if len(node.variables) == 1 else sympy.Tuple(*node.variables)
    return ink.joined(pen.each((variables, node.expr)), ink.operator(r"\mapsto", "↦"))


RULES: dict[type, Rule] = {
    Basic: _unknown,
    Str: lambda pen, node: pen.write(Label(node.name)),
    sympy.Lambda: _function,
    **dict.fromkeys((written.Log, sympy.log), _logarithm),
    **dict.fromkeys((written.Absolute, sympy.Abs), _between("|")),
    sympy.floor: _between("⌊"),
    sympy.ceiling: _between("⌈"),
    conditions.Largest: _call(r"\max", "max"),
    conditions.Least: _call(r"\min", "min"),
    **dict.fromkeys((special.GammaFunction, sympy.gamma), _call(*_GAMMA)),
    **dict.fromkeys((special.BetaFunction, sympy.beta), _call("B", "B")),
    **dict.fromkeys((special.Factorial, sympy.factorial), _factorial),
    **dict.fromkeys((special.Choose, sympy.binomial), _choose),
    special.Polygamma: _polygamma,
    special.Phi: _call(r"\Phi", "Φ"),
    special.PhiInverse: _call(r"\Phi^{-1}", "Φ⁻¹"),
    special.BesselI: _subscripted("I"),
    special.BesselK: _subscripted("K"),
    special.IncompleteBeta: _tail(_subscripted("I")),
    special.StudentCdf: _subscripted("T", 1),
    special.LowerGamma: _tail(_regularised("gamma")),
    special.UpperGamma: _tail(_regularised("Gamma")),
    calculus.IntegralOf: _integral,
    calculus.SumOf: _series,
    calculus.LimitOf: _limit,
    calculus.ExtremumOf: _extremum,
    calculus.DerivativeOf: _derivative,
    calculus.Computed: lambda pen, node: (
        name_ink(node.recipe.name, pen.notation) if node.recipe.name else pen.write(written.Approximate(node))
    ),
}
