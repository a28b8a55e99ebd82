"""Works out which names are vectors and matrices, from `assume` lines, given values and the families that use them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import scaled_chain, terms_of
from symbayes.algebra.matrices.functions import size_from
from symbayes.algebra.matrices.nodes import ArrayElement, ArraySymbol, Shape, shape_of
from symbayes.algebra.nodes import index, symbol
from symbayes.algebra.written import plain
from symbayes.errors import SymbayesError
from symbayes.families.array_family import ArrayFamily
from symbayes.model.facts import Facts
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.distributions import DistributionReader
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import cases_of, names_in
from symbayes.problem.reading.records import Declaration
from symbayes.problem.reading.scope import Scope
from symbayes.problem.values.array_givens import given_array

if TYPE_CHECKING:
    from symbayes.problem.reading.building import Fault
    from symbayes.problem.values.columns import Columns


class Use(NamedTuple):
    """A declaration by a family of arrays, with the arguments that it has for each parameter."""

    declaration: Declaration
    family: ArrayFamily
    arguments: dict[str, Node]


def arrays_of(scope: Scope, columns: Columns, faults: list[Fault]) -> dict[str, Symbol]:
    """The symbol for each name that is an array. A name that cannot be settled is left for its line to refuse."""
    inference = _Inference(scope, columns)
    for name, (sizes, statement) in list(scope.shapes.items()):
        try:
            shape = [size_from(ScopeLowering(scope, statement.text).lower(size)) for size in sizes]
            shape = shape[1:] if shape[1:] and name in scope.axes and scope.axes[name][0].last is sizes[0] else shape
            inference.settle(name, (shape[0], shape[1] if len(shape) > 1 else S.One))
        except SymbayesError as error:
            del scope.shapes[name]
            faults.append((statement, error))
    return inference.completed()


class _Inference:
    def __init__(self, scope: Scope, columns: Columns) -> None:
        self.scope, self.columns = copy(scope), columns
        self.arrays = self.scope.arrays = {}
        self.every_use = list(self._uses())  # a mixture has one for each component
        self.uses = {use.declaration.names[0]: use for use in self.every_use}

    def settle(self, name: str, shape: Shape, space: str = nodes.REAL, total: Expr | None = None) -> None:
        self.arrays[name] = (ArrayElement if name in self.scope.axes else ArraySymbol)(name, shape, space, total)

    def completed(self) -> dict[str, Symbol]:
        self._from_givens(random=False)
        waiting = list(self.every_use)
        while waiting:
            left = [use for use in waiting if not self._from_use(use)]
            if len(left) == len(waiting) and not self._from_givens(random=True):
                use = left.pop(0)
                self._spread(use, self._new_size(use.declaration.names[0]))
            waiting = left
        self._from_givens(random=True)
        for use in self.every_use:
            self._mark_spaces(use)
        for node, _ in self.scope.assumptions:
            match node:
                case tree.Compare((tree.Name(name), tree.Number("0")), (">",)) if name in self.arrays:
                    self._mark(self.arrays[name], nodes.POSITIVE if self.arrays[name].cols == 1 else nodes.DEFINITE)
        return self.arrays

    def _uses(self) -> Iterator[Use]:
        for declaration in self.scope.declarations.values():
            for call in (
                part for part in declaration.components if declaration.is_of_arrays and isinstance(part, tree.Call)
            ):
                reader = DistributionReader(S.One, self._lowering(declaration), declaration.conventions, Facts())
                with suppress(SymbayesError):
                    family, form, arguments = reader.arguments(call)
                    if isinstance(family, ArrayFamily):
                        yield Use(declaration, family, dict(zip(form.names, arguments, strict=True)))  # type: ignore[arg-type]

    def _lowering(self, declaration: Declaration) -> ScopeLowering:
        letters = {axis.letter: index(axis.letter) for axis in declaration.axes}
        return ScopeLowering(self.scope, declaration.statement.text).binding(
            letters if len(letters) > 1 or declaration.names[0] in names_in(declaration.right) else {}
        )

    def _value(self, node: Node, declaration: Declaration) -> Expr:
        try:
            return plain(self._lowering(declaration).operand(node))
        except SymbayesError:
            return S.NaN

    def _from_givens(self, random: bool) -> bool:
        count = len(self.arrays)
        for name, given in self.scope.givens.items():
            if (
                name in self.arrays
                or " " in name
                or len(self.scope.axes.get(name, ())) > 1
                or self.scope.is_random(name) != random
                or not self._is_open(name)
            ):
                continue
            with suppress(SymbayesError):
                value = given_array(given, self.scope, self.columns)
                if value is not None and (name not in self.scope.axes or value.shape[1] != 1):
                    self.settle(name, (S(value.shape[1]), S.One) if name in self.scope.axes else shape_of(value))
        return len(self.arrays) > count

    def _is_open(self, name: str) -> bool:
        """Whether the name has no shape yet, and nothing says that it is a number."""
        if name in self.arrays or name in self.scope.definitions or f"{name}^2" in self.scope.declarations:
            return False
        declaration = self.scope.declarations.get(name)
        if declaration is None or name in self.uses:
            return declaration is None or self.uses[name].family.space != "category"
        is_flat = getattr(declaration.right, "name", "") == "flat"
        return (declaration.relation != "~" or is_flat) and name not in names_in(*declaration.ranges)

    def _from_use(self, use: Use) -> bool:
        """Whether the dimension can be told yet."""
        own = self.arrays.get(use.declaration.names[0])
        sizes = [] if own is None else [own.shape[0]]
        for name, space in use.family.arrays.items():
            for case in cases_of(use.arguments.get(name)):
                self._from_product(case, use.declaration)
                value = self._value(case, use.declaration)
                if value.is_Matrix and (value.shape[1] == 1) != (space == nodes.DEFINITE):
                    sizes.append(shape_of(value)[0])
        if sizes := [size for size in sizes if size != nodes.ANY_SIZE]:
            self._spread(use, sizes[0] if own is not None else max(sizes, key=lambda size: size.is_Number))
        return bool(sizes)

    def _from_product(self, node: Node, declaration: Declaration) -> None:
        """In `X beta`, the vector is as long as the matrix is wide."""
        for term in node.terms if isinstance(node, tree.Sum) else (node,):
            if isinstance(term, tree.Product) and isinstance(last := term.factors[-1], tree.Name):
                left = self._value(term.factors[-2], declaration)
                is_vector = last.name not in self.uses or self.uses[last.name].family.space != nodes.DEFINITE
                if (
                    self.scope.is_random(last.name)
                    and self._is_open(last.name)
                    and is_vector
                    and left.is_Matrix
                    and left.shape[1] != 1
                    and term.operators[-1] != "/"
                ):
                    self.settle(last.name, (shape_of(left)[1], S.One))

    def _spread(self, use: Use, size: Expr) -> None:
        def shape(space: str) -> Shape:
            return size, size if space == nodes.DEFINITE else S.One

        if use.family.space != "category" and (own := use.declaration.names[0]) not in self.arrays:
            self.settle(own, shape(use.family.space))
        for parameter, space in use.family.arrays.items():
            if len(cases := cases_of(use.arguments.get(parameter))) > 1:
                for case in cases:
                    self._spread(use._replace(arguments={parameter: case}), size)
                continue
            if (node := use.arguments.get(parameter)) is None or self._value(node, use.declaration).is_Matrix:
                continue
            is_member = isinstance(node, tree.Call) and node.square
            used = [node.name] if isinstance(node, tree.Call) and is_member else list(names_in(node))
            names = [name for name in dict.fromkeys(used) if self._is_open(name)]
            is_picked = is_member and space == nodes.DEFINITE  # its list of matrices has no one shape to go by
            names = [n for n in names if n not in self.scope.givens or self.scope.is_random(n) or is_picked]
            # Of several names, as in `Sigma/kappa`, the matrix is the one that is random or has a capital.
            alone = names if is_member or isinstance(node, tree.Name) else []
            for chosen in (alone, [n for n in names if n in self.uses], [n for n in names if n[0].isupper()]):
                if len(chosen) == 1:
                    self.settle(chosen[0], shape(space))
                    break

    def _new_size(self, owner: str) -> Expr:
        """`k`, unless that means something else."""
        sizes = {str(size) for array in self.arrays.values() for size in array.shape}
        typed = (d.right for d in self.scope.declarations.values() if d.relation != "~")
        meant = set(names_in(*typed, *(node for node, _ in self.scope.assumptions)))
        others = set(names_in(*(d.right for d in self.scope.declarations.values() if d.relation == "~")))
        free = (name for name in ("k", "d") if name not in sizes and name not in others)
        taken = self.scope.declarations.keys() | self.scope.definitions.keys()
        return symbol(
            min((name for name in free if name not in taken), key=lambda n: n not in meant, default=f"k_{owner}")
        )

    def _mark_spaces(self, use: Use) -> None:
        declaration, family = use.declaration, use.family
        for parameter, space in family.arrays.items():
            for case in cases_of(use.arguments.get(parameter)):
                if (value := self._value(case, declaration)).is_Matrix:
                    self._mark(value, space)
        if (own := self.arrays.get(declaration.names[0])) is not None and family.space != "category":
            total = self._value(use.arguments[family.total], declaration) if family.total else None
            self.settle(own.name, own.shape, family.space, total)

    def _mark(self, value: Expr, space: str) -> None:
        """A matrix that stands as a covariance is symmetric: in `X V X'`, that is `V`."""
        for term in terms_of(value) if space != nodes.REAL else ():
            chain = scaled_chain(term)[1]
            middle = chain[len(chain) // 2]
            if len(chain) % 2 == 0 or space != nodes.DEFINITE and len(chain) > 1:
                continue
            middle = getattr(middle, "sample", middle) if isinstance(middle, ArraySymbol) else middle
            if isinstance(middle, nodes.Inverse | nodes.ArraySum):
                self._mark(middle.args[0] if isinstance(middle, nodes.Inverse) else middle, space)
            elif isinstance(middle, nodes.Diagonal):
                self._mark(middle.args[0], nodes.POSITIVE)
            elif isinstance(middle, ArraySymbol) and middle.name not in self.uses:
                fits = middle.shape[0] == middle.shape[1] if space == nodes.DEFINITE else middle.cols == 1
                if (
                    fits
                    and self.arrays[middle.name].space != nodes.SIMPLEX
                    and (space != nodes.SIMPLEX or getattr(term, "sample", term) == middle)
                ):
                    self.settle(middle.name, middle.shape, space)
