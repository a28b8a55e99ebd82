from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "sensors.ipynb"
EXTRA = {
    "fresh": "%%bayes\nderive E[theta | y]",
    "errors": "%%bayes --digits 7\ntheta ~ Beta(1, 2)\nderive E[theta\nderive E[theta]\nderive (1 +",
    "usage": "%%bayes --contine\nderive 1",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """What each code cell shows, in a real kernel: the example's cells by number, and the extra ones by name."""
    notebook = nbformat.read(EXAMPLE, as_version=4)
    notebook.cells += [nbformat.v4.new_code_cell(source, id=name) for name, source in EXTRA.items()]
    folder = {"metadata": {"path": str(tmp_path_factory.mktemp("notebook"))}}
    NotebookClient(notebook, timeout=120, allow_errors=True, resources=folder).execute()
    return {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}


def shown(outputs, kind):
    return "\n".join(output.data[kind] for output in outputs if kind in output.get("data", {}))


def test_the_example_notebook(outputs):
    example = [output for name, cell in outputs.items() if name not in EXTRA for output in cell]
    assert [output for output in example if output.output_type == "error"] == []
    assert r"\theta" in shown(outputs["cell-4"], "text/markdown")
    assert "proved" in shown(outputs["cell-4"], "text/plain").lower()
    assert "0.00616" in shown(outputs["cell-6"], "text/markdown")  # scipy.stats.beta.ppf(0.025, 3, 99)
    assert ElementTree.fromstring(shown(outputs["cell-6"], "image/svg+xml")).tag.endswith("svg")
    assert shown(outputs["cell-9"], "text/plain") == str([round((1 + y) / 102, 4) for y in range(4)])

    assert outputs["fresh"][-1].output_type == "error"

    assert "0.3333333" in shown(outputs["errors"], "text/plain")
    report = "\n".join(outputs["errors"][-1].traceback)
    assert "line 3:" in report and "line 5:" in report and "Traceback" not in report

    assert "--continue" in outputs["usage"][-1].traceback[0]
