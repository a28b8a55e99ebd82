"""One file for each distribution. Any subclass of `Family` in this folder is found, and takes part in recognition."""

import importlib
import os
from functools import cache

from symbayes.families.family import Family


@cache
def all_families() -> tuple[Family, ...]:
    """In the order in which kernels are tried against them."""
    found = []
    for name in sorted(file[:-3] for folder in __path__ for file in os.listdir(folder) if file.endswith(".py")):
        if not name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{name}")
            kinds = (kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Family))
            found += [kind() for kind in kinds if kind.__module__ == module.__name__ and hasattr(kind, "name")]
    return tuple(sorted(found, key=lambda family: (family.rank is None, family.rank)))


def families_named(name: str) -> list[Family]:
    """The variants of the family with this name or alias, in any letter case."""
    return _by_spelling().get(name.lower().replace("_", ""), [])


def gaussian_family(of_vectors: bool) -> Family:
    return next(f for f in all_families() if f.is_gaussian and bool(f.space) == of_vectors)


@cache
def _by_spelling() -> dict[str, list[Family]]:
    spellings: dict[str, list[Family]] = {}
    for family in all_families():
        for spelling in (family.name, *family.aliases):
            spellings.setdefault(spelling.lower(), []).append(family)
    return spellings
