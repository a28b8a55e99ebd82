"""From the written tree down to an expression. The result is still in written form: see `written.plain`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial

import sympy
from sympy import Expr, Integer, S, Tuple

from symbayes.algebra import conditions as cond
from symbayes.algebra import special, written
from symbayes.algebra.nodes import Label, contains, symbol, symbols_of
from symbayes.algebra.queries import Ends, Pieces
from symbayes.errors import InputError, LimitExceeded, SymbayesError, Undefined, suggestion
from symbayes.notation import tree
from symbayes.notation.plain import parse_items
from symbayes.notation.resolve import refuse_ambiguity, resolved
from symbayes.notation.tree import Node

MAX_DIGITS = 1000
CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "inf": S.Infinity}
_NOT_A_NUMBER = "a condition is not a number; P(condition) is its probability, and I(condition) is 1 where it holds"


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
    "floor": (1, _of_plain(partial(written.to_whole, sympy.floor))),
    "ceil": (1, _of_plain(partial(written.to_whole, sympy.ceiling))),
    "lower_gamma": (2, special.LowerGamma),
    "upper_gamma": (2, special.UpperGamma),
    "incomplete_beta": (3, special.IncompleteBeta),
    "student_cdf": (2, special.StudentCdf),
    **{
        name: (1, _of_plain(getattr(sympy, name)))
        for name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "sech")
    },
}
_ELSEWHERE = {  # as other tools spell them
    **dict.fromkeys(("choose", "comb", "nCr", "C", "binom"), "binomial(n, k)"),
    **dict.fromkeys(("factorial", "fact"), "n!"),
    **dict.fromkeys(("lgamma", "gammaln", "loggamma"), "log(Gamma(x))"),
    **dict.fromkeys(("c", "list", "array"), "a list like [3, 1, 4]"),
    **dict.fromkeys(("len", "length"), "the sample's size, such as n"),
    **dict.fromkeys(("expit", "sigmoid"), "1/(1 + exp(-x))"),
    "gamma": "Gamma(x)",
    "beta": "B(a, b)",
    "log10": "log(x)/log(10)",
    "log2": "log(x)/log(2)",
    "pow": "a^b",
    "psi": "digamma(x)",
    "pnorm": "Phi(x)",
    "qnorm": "Phi_inverse(p)",
    "posterior": "theta | y",
    "variance": "Var[theta | y]",
    "MAP": "mode(theta | y)",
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
            raise InputError(_NOT_A_NUMBER, span=node.span)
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
            return (cond.Least if node.name == "min" else cond.Largest)(*map(self.scalar, node.arguments))
        if node.name not in self.functions:
            raise self.unknown_function(node)
        if node.name == "log" and len(node.arguments) == 2:
            raise InputError("log takes one argument; for another base write log(x)/log(b)")
        count, build = self.functions[node.name]
        arguments = [self.operand(argument) for argument in self.arguments(node, count)]
        if node.name in FUNCTIONS and any(map(is_array, arguments)):
            return _applied(build, arguments)
        if node.name in ("log", "ln", "sqrt") and not symbols_of(arguments[0]):
            _refuse_outside_domain(node.name, written.plain(arguments[0]))
        return build(*arguments)

    def function_names(self) -> list[str]:
        return [*self.functions, "I", "min", "max"]

    def unknown_function(self, node: tree.Call) -> InputError:
        name = node.name
        advice = f"; write {_ELSEWHERE[name]}" if name in _ELSEWHERE else suggestion(name, self.function_names())
        return InputError(f"there is no function {name}{advice}", span=node.span)

    def arguments(self, node: tree.Call, count: int) -> tuple[Node, ...]:
        if len(node.arguments) != count:
            wanted = "one argument" if count == 1 else f"{count} arguments"
            raise InputError(f"{node.name} takes {wanted} here, not {len(node.arguments)}", span=node.span)
        return node.arguments

    def other(self, node: Node) -> Expr:
        """What only a model gives a meaning: an index, LaTeX, a subject."""
        operator = getattr(node, "operator", "")
        usage = {
            "in": "write `k in 1..n` for whole numbers, or `0 < x < 1` for an interval",
            "..": "a range follows `in`, as in `k in 1..n`",
            ":": "a colon belongs in table(...) or curve(...); a range is written 1..n",
            "+-": "a slack goes with ≈, as in `A ≈ 0.42 +- 0.01`",
        }
        if isinstance(node, tree.Compare | tree.Distributed):
            raise InputError("≈, ∝ and ~ make a claim, which goes after `check`; they cannot stand inside a formula")
        raise InputError(usage.get(operator, "this cannot stand inside a formula"))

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
                return self._vector(node)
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
                operand = self.operand(node.operand)
                return _applied(build, [operand]) if node.operator == "!" else build(operand)
            case tree.Choice():
                return cond.Cases(self.lower(node.then), self.condition(node.condition), self.lower(node.otherwise))
            case tree.Compare() if not {"≈", "∝"} & set(node.operators):
                sides = [self.lower(operand) for operand in node.operands]
                links = list(map(self.compared, sides, node.operators, sides[1:]))
                return cond.AllOf.of(links)
            case tree.Binary():
                return self._binary(node)
        return self.other(node)

    def operand(self, node: Node) -> Expr:
        expr = self.lower(node)
        if kind := self.non_number(expr):
            raise InputError(f"this is {kind}, not a number, so it cannot be used in arithmetic", span=node.span)
        return expr

    def scalar(self, node: Node) -> Expr:
        expr = self.operand(node)
        if is_array(expr):
            raise InputError("expected one number here, not a list, a vector or a matrix", span=node.span)
        return expr

    def non_number(self, expr: Expr) -> str:
        """What it is, if it is no number, vector or matrix."""
        while isinstance(expr, written.Named | written.Answered):
            expr = expr.args[0]
        if isinstance(expr, cond.Cases):
            return self.non_number(expr.args[0]) or self.non_number(expr.args[2])
        kinds = {Tuple: "a pair or tuple", Label: "a label", Ends: "an interval", Pieces: "a set"}
        return next((words for kind, words in kinds.items() if isinstance(expr, kind)), "")

    def compared(self, left: Expr, operator: str, right: Expr) -> Expr:
        kinds = {self.non_number(left), self.non_number(right)}
        if other := kinds - {"", "a label"}:
            raise InputError(f"{min(other)} cannot be compared here: compare numbers")
        if "a label" in kinds and operator not in ("=", "!="):
            raise InputError("labels have no order: compare them with = or !=")
        if is_array(left) != is_array(right) and contains(Tuple(left, right), written.Vector):
            raise InputError("a list cannot be compared with one number")
        return cond.relation(left, operator, right)

    def _vector(self, node: tree.Listing) -> Expr:
        entries = [self.operand(entry) for entry in node.items]
        if len({len(entry.args) if isinstance(entry, written.Vector) else 0 for entry in entries}) > 1:
            raise InputError("the rows of a matrix must have the same length")
        from symbayes.algebra.matrices.entries import vector_of

        return vector_of(entries)

    def _binary(self, node: tree.Binary) -> Expr:
        match node:
            case tree.Binary("^", left, right):
                return self.raised(self.operand(left), self.operand(right))
            case tree.Binary("and" | "or", left, right):
                join = cond.AllOf if node.operator == "and" else cond.AnyOf
                return join(self.condition(left), self.condition(right))
            case tree.Binary("in", value, tree.Binary("..", lower, upper)):
                return cond.InRange(self.scalar(value), self.scalar(lower), self.scalar(upper))
            case tree.Binary("in", value, tree.Group((lower, upper))):
                return self.condition(tree.Compare((lower, value, upper), ("<", "<"), node.span))
            case tree.Binary("in", value, tree.Listing(items)):
                return cond.AnyOf(*(self.compared(self.lower(value), "=", self.lower(choice)) for choice in items))
        return self.other(node)

    def raised(self, base: Expr, exponent: Expr) -> Expr:
        return written.Exp(exponent) if base is S.Exp1 else written.Raised(base, exponent)

    def _product(self, node: tree.Product) -> Expr:
        refuse_ambiguity(node, self.text)
        first, *others = map(_without_square_brackets, node.factors)
        run = [self.operand(first)]
        negative = isinstance(run[0], written.Negated)
        if negative:
            run = list(run[0].args)
        for operator, factor in zip(node.operators, others, strict=True):
            value = self.operand(factor)
            run = [written.Fraction(written.Factors.of(run), value)] if operator == "/" else [*run, value]
        return written.Negated(written.Factors.of(run)) if negative else written.Factors.of(run)


def _without_square_brackets(factor: Node) -> Node:
    """Round one formula in a product, as in `2 [a + b]`, they only group."""
    match factor:
        case tree.Listing(items=(only,)) if not isinstance(only, tree.Listing):
            return tree.Group((only,), factor.span)
    return factor


def _refuse_outside_domain(name: str, value: Expr) -> None:
    if value.is_Rational and value < 0:
        raise Undefined(f"the {name} of a negative number, {{}}, is undefined: it is not a real number", value)
    if value == 0 and name != "sqrt":
        raise Undefined("the log of zero is undefined: the argument must be positive")


def _applied(build: Callable[..., Expr], arguments: list[Expr]) -> Expr:
    """A function of numbers acts on a vector entry by entry."""
    if not any(map(is_array, arguments)):
        return build(*arguments)
    from symbayes.algebra.matrices.entries import at_each_entry

    return at_each_entry(build, arguments)


def is_array(expr: Expr) -> bool:
    """Whether a written formula is a vector or a matrix."""
    return written.has_vectors(expr) and bool(written.plain(expr).is_Matrix)


def number(text: str) -> Expr:
    digits, _, exponent = text.lower().partition("e")
    if len(digits) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
        raise LimitExceeded(f"this number is too large: the limit is {MAX_DIGITS} digits")
    return Integer(int(text)) if text.isdigit() else written.Decimal(text)


@cache
def formulas(text: str) -> tuple[Expr, ...]:
    """Comma-separated formulas or conditions of our own, written in the plain notation."""
    return tuple(map(Lowering(text).lower_any, parse_items(text))) if text else ()


def formula(text: str) -> Expr:
    return formulas(text)[0]
