"""The functions of the plain notation that take or give arrays. They build written forms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sympy import Expr, Integer, S

from symbayes.algebra import conditions, written
from symbayes.algebra.lowering import FUNCTIONS, Functions, Lowering
from symbayes.algebra.matrices.arithmetic import described, is_listable
from symbayes.algebra.matrices.entries import entry, entrywise, explicit, over_entries, sum_of_entries
from symbayes.algebra.matrices.nodes import (
    ArrayMean,
    ArrayTotal,
    Det,
    Diagonal,
    Entry,
    EntryProduct,
    EntrySum,
    Entrywise,
    Identity,
    J,
    Trace,
    has_unknown_arrays,
    shape_of,
)
from symbayes.algebra.nodes import contains
from symbayes.algebra.samples import Total
from symbayes.algebra.special import GammaFunction
from symbayes.algebra.written import Factors, Fraction, Named, Negated, Raised, Terms, plain
from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.plain import parse_items

MAX_SIZE = 100_000


def size_from(expr: Expr) -> Expr:
    size = plain(expr)
    if size.is_Matrix or size.is_number and not (size.is_Integer and size > 0):
        raise InputError("a size is a whole number from 1, or a name such as n")
    if size.is_Integer and size > MAX_SIZE:
        raise LimitExceeded(f"a vector or matrix may have at most {MAX_SIZE} rows")
    return size


def _checked(kind: type) -> Callable[[Expr], Expr]:
    def build(array: Expr) -> Expr:
        plain(node := kind(array))
        return node

    return build


ARRAY_FUNCTIONS: Functions = {
    "det": (1, _checked(Det)),
    "trace": (1, _checked(Trace)),
    "tr": (1, _checked(Trace)),
    "diag": (1, _checked(Diagonal)),
    "Identity": (1, lambda size: Identity(size_from(size))),
    "Ones": (1, lambda size: Entrywise(S.One, size_from(size))),
}


def of_entries(name: str, body: Expr) -> Expr | None:
    """`sum`, `mean` and the like over the vectors in the body; None if it has none."""
    if name == "sum" and body.is_Matrix and body.shape[1] == 1 and has_unknown_arrays(body) | contains(body, Total):
        return sum_of_entries(body)
    whole = over_entries(EntryProduct if name == "prod" else EntrySum, body)
    if whole is None or name in ("sum", "prod"):
        return whole
    vector = plain(over_entries(Entrywise, body))
    count = shape_of(vector)[0]
    if name in ("min", "max"):
        if not is_listable(vector):
            raise InputError(f"{name} needs a vector whose length is a number")
        return (conditions.Least if name == "min" else conditions.Largest)(*explicit(vector))
    mean = Fraction(whole, count)
    if name == "mean":
        return mean
    squares = over_entries(EntrySum, Raised(Terms(body, Negated(mean)), Integer(2)))
    variance = Fraction(squares, count - 1)
    return variance if name == "var" else written.Root(variance)


def aggregate_of_arrays(name: str, body: Expr, plate: Expr) -> Expr:
    """Over the members of a sample of vectors or matrices."""
    if name not in ("sum", "mean"):
        raise InputError(f"{name} is not defined for a sample of vectors; write a sum, like sum((x - mu) (x - mu)')")
    return (ArrayTotal if name == "sum" else ArrayMean).over(body, plate)


def indexed(array: Expr, position: Sequence[Expr]) -> Expr:
    value = plain(array)
    if len(position) > 2 or any(index.is_Matrix for index in position):
        raise InputError(f"{{}} is {described(value)}: write v[1] for a vector, and A[1, 2] for a matrix", array)
    if len(position) == 1 and 1 not in shape_of(value):  # a row, as a vector
        entry(value, position[0], S.One)
        return entrywise(entry(value, position[0], J), shape_of(value)[1])
    found = plain(node := Entry(array, *position))
    return found if array.is_symbol else node


class FamilyLowering(Lowering):
    """For the formulas that a family of arrays declares, with its parameters' values in the place of their names."""

    def __init__(self, text: str, values: Mapping[str, Expr]) -> None:
        own = {"Gamma_k": (1, self._multivariate_gamma), "digamma_k": (1, self._multivariate_digamma)}
        super().__init__(text, {**FUNCTIONS, **ARRAY_FUNCTIONS, **own})
        self.values = {"j": J, **values}

    def formulas(self) -> list[Expr]:
        return [self.lower_any(node) for node in _parsed(self.text)]

    def name(self, node: tree.Name) -> Expr:
        return self.values[node.name] if node.name in self.values else super().name(node)

    def is_call(self, node: tree.Call) -> bool:
        return node.name in ("sum", "prod") or super().is_call(node)

    def call(self, node: tree.Call) -> Expr:
        if node.name in ("sum", "prod"):
            return of_entries(node.name, self.lower(node.arguments[0]))
        return super().call(node)

    def other(self, node: tree.Node) -> Expr:
        assert isinstance(node, tree.Index)
        return indexed(self.lower(node.base), [self.lower(index) for index in node.indices])

    def _multivariate_digamma(self, a: Expr) -> Expr:
        return EntrySum(FUNCTIONS["digamma"][1](plain(a) + (1 - J) / 2), self.values["k"])

    def _multivariate_gamma(self, a: Expr) -> Expr:
        k = self.values["k"]
        gammas = EntryProduct(GammaFunction(plain(a) + (1 - J) / 2), k)
        return Named(Factors(Raised(S.Pi, k * (k - 1) / 4), gammas), f"Gamma_{k if k.is_Atom else 'k'}", a)


@cache
def _parsed(text: str) -> Sequence[tree.Node]:
    return parse_items(text) if text else ()
