"""What the LaTeX reader and the printer are told of the names that the lines so far have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from symbayes.algebra.lowering import FUNCTIONS
from symbayes.families import families_named
from symbayes.notation.vocabulary import Vocabulary
from symbayes.problem.reading.lines import used_names
from symbayes.problem.reading.scope import Scope


def vocabulary_of(scope: Scope, macros: Mapping[str, Any]) -> Vocabulary:
    firsts = {name: axes[0] for name, axes in scope.axes.items()}
    return Vocabulary(
        names={name for name in scope.known if name in scope.bare or name in scope.hidden or not _is_built_in(name)},
        random={name.partition("^")[0].partition("[")[0] for name in (*scope.declarations, *scope.observed_only)},
        samples={name: axis.statement.text[slice(*axis.last.span)] for name, axis in firsts.items()},
        axes={name: tuple(axis.letter for axis in axes) for name, axes in scope.axes.items()},
        uses={name: scope.reached_from(used_names(each.right)) for name, each in scope.declarations.items()},
        chains={name for name, axis in firsts.items() if axis.first > 1 or scope.is_chain(name)},
        vectors={name for name, array in scope.arrays.items() if array.cols == 1},
        matrices={name for name, array in scope.arrays.items() if array.cols != 1},
        functions={name for name, definition in scope.definitions.items() if definition.parameters is not None},
        definitions={name: each.body for name, each in scope.definitions.items() if each.parameters is None},
        lengths={str(length) for array in scope.arrays.values() for length in array.shape},
        spellings={name: latex for name, latex in scope.spellings.items() if not _is_family(name, scope)},
        families=family_signs(scope),
        macros=macros,
    )


def family_signs(scope: Scope) -> dict[str, str]:
    titles = {family: rf"\operatorname{{{it.title.replace('_', '')}}}" for family, it in scope.conventions.items()}
    spelled = {families_named(name)[0].name: it for name, it in scope.spellings.items() if _is_family(name, scope)}
    return titles | spelled


def _is_family(name: str, scope: Scope) -> bool:
    """One letter, such as N, is a name of the model's unless a convention has it."""
    is_titled = any(it.title == name for it in scope.conventions.values())
    is_own = name in scope.declarations or name in scope.definitions or name in scope.bare
    return bool(families_named(name)) and not is_own and (is_titled or len(name) > 1 and name[0].isupper())


def _is_built_in(name: str) -> bool:
    return name in FUNCTIONS or len(name) > 1 and name[0].isupper() and bool(families_named(name))
