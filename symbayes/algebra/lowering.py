"""From the written tree down to an expression. The result is still in written form: see `written.plain`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

import sympy
from sympy import Expr, Integer, S, Tuple

from symbayes.algebra import conditions as cond
from symbayes.algebra import special, written
from symbayes.algebra.nodes import Label, contains, has_arrays, symbol
from symbayes.errors import InputError, LimitExceeded, SymbayesError, suggestion
from symbayes.notation import tree
from symbayes.notation.plain import parse_items
from symbayes.notation.resolve import refuse_ambiguity, resolved
from symbayes.notation.tree import Node

MAX_DIGITS = 1000
CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "inf": S.Infinity}


def _logit(x: Expr) -> Expr:
    return written.Named(written.Log(written.Fraction(x, written.Terms(S.One, written.Negated(x)))), "logit", x)


def _erf(x: Expr) -> Expr:
    return written.Named(2 * special.Phi(written.plain(x) * sympy.sqrt(2)) - 1, "erf", x)


def _of_plain(function: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda *args: function(*map(written.plain, args))


Functions = Mapping[str, tuple[int, Callable[..., Expr]]]
FUNCTIONS: Functions = {
    "exp": (1, written.Exp),
    "log": (1, written.Log),
    "ln": (1, written.Log),
    "sqrt": (1, written.Root),
    "abs": (1, written.Absolute),
    "logit": (1, _logit),
    "erf": (1, _erf),
    "Gamma": (1, special.GammaFunction),
    "B": (2, special.BetaFunction),
    "Beta": (2, special.BetaFunction),
    "binomial": (2, special.Choose),
    "digamma": (1, special.digamma),
    "trigamma": (1, special.trigamma),
    "Phi": (1, special.Phi),
    "Phi_inverse": (1, special.PhiInverse),
    "besseli": (2, special.BesselI),
    "besselk": (2, special.BesselK),
    "atan2": (2, _of_plain(sympy.atan2)),
    "ceil": (1, _of_plain(sympy.ceiling)),
    **{
        name: (1, _of_plain(getattr(sympy, name)))
        for name in ("floor", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "sech")
    },
}
_FAMILY_FUNCTIONS: Functions = {
    **FUNCTIONS,
    "lower_gamma": (2, special.LowerGamma),
    "upper_gamma": (2, special.UpperGamma),
    "incomplete_beta": (3, special.IncompleteBeta),
    "student_cdf": (2, special.StudentCdf),
}


class Lowering:
    """Lowers arithmetic and the built-in functions. A subclass adds a model's names and queries."""

    def __init__(self, text: str, functions: Functions = FUNCTIONS) -> None:
        self.text = text
        self.functions = functions

    def lower(self, node: Node) -> Expr:
        """A number, a vector or a label; never a condition."""
        expr = self.lower_any(node)
        if isinstance(expr, cond.Condition):
            raise InputError("a condition is not a number; I(condition) is 1 where it holds, else 0", span=node.span)
        return expr

    def condition(self, node: Node) -> Expr:
        expr = self.lower_any(node)
        if not isinstance(expr, cond.Condition):
            raise InputError("expected a condition here, such as x > 0", span=node.span)
        return expr

    def lower_any(self, node: Node) -> Expr:
        try:
            return self._lowered(resolved(node, self.is_call))
        except SymbayesError as error:
            error.span = error.span or node.span
            raise

    def is_call(self, node: tree.Call) -> bool:
        if node.conditions or not node.arguments:
            return True
        if node.name in ("I", "min", "max") or node.name in self.functions and node.name != "B":
            return True
        return len(node.arguments) > 1 and not node.square

    def name(self, node: tree.Name) -> Expr:
        return CONSTANTS[node.name] if node.name in CONSTANTS else symbol(node.name)

    def call(self, node: tree.Call) -> Expr:
        if node.conditions and (node.name in self.functions or node.name in ("I", "min", "max")):
            raise InputError(f"{node.name} takes no conditions")
        if node.name == "I":
            return cond.Indicator(self.condition(*self.arguments(node, 1)))
        if node.name in ("min", "max") and node.arguments:
            return (cond.Least if node.name == "min" else cond.Largest)(*map(self.lower, node.arguments))
        if node.name not in self.functions:
            raise InputError(f"there is no function {node.name}{suggestion(node.name, self.function_names())}")
        count, build = self.functions[node.name]
        arguments = [self.lower(argument) for argument in self.arguments(node, count)]
        if node.name in FUNCTIONS and any(map(is_array, arguments)):
            from symbayes.algebra.matrices.functions import at_each_entry

            return at_each_entry(build, arguments)
        return build(*arguments)

    def function_names(self) -> list[str]:
        return list(self.functions)

    def arguments(self, node: tree.Call, count: int) -> tuple[Node, ...]:
        if len(node.arguments) != count:
            wanted = "one argument" if count == 1 else f"{count} arguments"
            raise InputError(f"{node.name} takes {wanted} here, not {len(node.arguments)}", span=node.span)
        return node.arguments

    def other(self, node: Node) -> Expr:
        """What only a model gives a meaning: an index, LaTeX, a subject."""
        raise InputError("this cannot stand inside a formula")

    def _lowered(self, node: Node) -> Expr:
        match node:
            case tree.Number():
                return number(node.text)
            case tree.Name():
                return self.name(node)
            case tree.Call():
                return self.call(node)
            case tree.Text():
                return Label(node.value)
            case tree.Group(items=(only,)):
                return self.lower_any(only)
            case tree.Group():
                return Tuple(*map(self.lower, node.items))
            case tree.Listing(items=(_, *_)):
                return written.Vector(*map(self.lower, node.items))
            case tree.Sum():
                terms = [self.operand(term) for term in node.terms]
                signed = zip(node.operators, terms[1:], strict=True)
                return written.Terms(terms[0], *(written.Negated(term) if op == "-" else term for op, term in signed))
            case tree.Product():
                return self._product(node)
            case tree.Unary(operator="not"):
                return self.condition(node.operand).negated()
            case tree.Unary():
                build = {"-": written.Negated, "!": special.Factorial, "'": written.Transposed}[node.operator]
                return build(self.operand(node.operand))
            case tree.Choice():
                return cond.Cases(self.lower(node.then), self.condition(node.condition), self.lower(node.otherwise))
            case tree.Compare() if not {"≈", "∝"} & set(node.operators):
                sides = [self.lower(operand) for operand in node.operands]
                links = list(map(cond.relation, sides, node.operators, sides[1:]))
                return links[0] if len(links) == 1 else cond.AllOf(*links)
            case tree.Binary():
                return self._binary(node)
        return self.other(node)

    def operand(self, node: Node) -> Expr:
        expr = self.lower(node)
        if isinstance(expr, Tuple | Label):
            raise InputError("only numbers, vectors and matrices can be used in arithmetic", span=node.span)
        return expr

    def _binary(self, node: tree.Binary) -> Expr:
        match node:
            case tree.Binary("^", left, right):
                return self.raised(self.operand(left), self.operand(right))
            case tree.Binary("and" | "or", left, right):
                join = cond.AllOf if node.operator == "and" else cond.AnyOf
                return join(self.condition(left), self.condition(right))
            case tree.Binary("in", value, tree.Binary("..", lower, upper)):
                return cond.InRange(self.lower(value), self.lower(lower), self.lower(upper))
            case tree.Binary("in", value, tree.Listing(items)):
                return cond.AnyOf(*(cond.Equal(self.lower(value), self.lower(choice)) for choice in items))
        return self.other(node)

    def raised(self, base: Expr, exponent: Expr) -> Expr:
        return written.Exp(exponent) if base is S.Exp1 else written.Raised(base, exponent)

    def _product(self, node: tree.Product) -> Expr:
        refuse_ambiguity(node, self.text)
        run = [self.operand(node.factors[0])]
        negative = isinstance(run[0], written.Negated)
        if negative:
            run = list(run[0].args)
        for operator, factor in zip(node.operators, node.factors[1:], strict=True):
            value = self.operand(factor)
            run = [written.Fraction(_side_by_side(run), value)] if operator == "/" else [*run, value]
        return written.Negated(_side_by_side(run)) if negative else _side_by_side(run)


def is_array(expr: Expr) -> bool:
    """Whether a written formula is a vector or a matrix."""
    return (has_arrays(expr) or contains(expr, written.Vector)) and bool(written.plain(expr).is_Matrix)


def number(text: str) -> Expr:
    digits, _, exponent = text.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
        raise LimitExceeded(f"this number is too large: the limit is {MAX_DIGITS} digits")
    return Integer(int(text)) if text.isdigit() else written.Decimal(text)


@cache
def formulas(text: str) -> tuple[Expr, ...]:
    """Comma-separated formulas or conditions of our own, written in the plain notation."""
    return tuple(map(Lowering(text, _FAMILY_FUNCTIONS).lower_any, parse_items(text))) if text else ()


def formula(text: str) -> Expr:
    return formulas(text)[0]


def _side_by_side(factors: list[Expr]) -> Expr:
    return factors[0] if len(factors) == 1 else written.Factors(*factors)
