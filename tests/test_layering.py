"""Imports run one way, down the list of layers."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "symbayes"
LAYERS = [
    "__main__",
    "__init__",
    "cli",
    "notebook",
    "publish",
    "problem",
    "render",
    "verify",
    "derive",
    "kernels",
    "oracle",
    "model",
    "families",
    "numeric",
    "algebra",
    "sources",
    "notation",
    "outcome",
    "errors",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}:{node.lineno} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            package, layer, *_ = f"{name}.".split(".")
            if package == "symbayes" and layer in LAYERS:
                yield layer, f"{path.relative_to(PACKAGE)}:{node.lineno} imports {name}"


def test_every_module_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_nothing_above_it(layer):
    above = LAYERS[: LAYERS.index(layer)]
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert [place for path in paths for target, place in imported_layers(path) if target in above] == []
