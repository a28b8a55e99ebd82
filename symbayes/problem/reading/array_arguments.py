"""Checks the arguments of a family of vectors or matrices."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import described
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain, rewritten
from symbayes.errors import InputError
from symbayes.families.array_family import ArrayFamily
from symbayes.families.family import Form
from symbayes.model.array_laws import ArrayMember, refuse_outside


def array_member(family: ArrayFamily, form: Form, arguments: Sequence[Expr], x: Expr) -> ArrayMember:
    """Refuses arguments of the wrong shape, and numbers that no member of the family has."""
    sizes = [value.shape[0] for value in (x, *map(plain, arguments)) if value.is_Matrix]
    size = next((S(size) for size in sizes if size != nodes.ANY_SIZE), nodes.ANY_SIZE)
    checked = []
    for name, argument in zip(form.names, arguments, strict=True):
        argument = rewritten(argument, {nodes.ANY_SIZE: size})
        value, space, what = plain(argument), family.arrays.get(name), f"the argument {name} of {family.name}"
        if space is None and value.is_Matrix:
            raise InputError(f"{what} is a number, not {described(value)}")
        if space == nodes.REAL and value == 0:
            argument = nodes.Zero(size, S.One)
        elif space is not None:
            if not value.is_Matrix and symbols_of(value):
                shape = "matrix(k, k)" if space == nodes.DEFINITE else "vector(k)"
                advice = f"a name is declared like `assume A is {shape}`"
                raise InputError(f"{what} has to be a {shape.partition('(')[0]}, but {{}} is a number; {advice}", value)
            refuse_outside(value, space, what, size)
        checked.append(argument)
    return ArrayMember(family, checked, form)
