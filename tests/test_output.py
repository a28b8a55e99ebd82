"""The committed output/*.tex files are what derivations/ builds to."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted(path for path in ROOT.glob("derivations/*") if path.suffix in (".md", ".bayes"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_the_committed_tex_is_current(source, symbayes, tmp_path):
    result = symbayes("build", source, "--to", "tex")
    assert result.returncode == 0, result.stderr
    name = f"{source.stem}.tex"
    built, committed = ((folder / "output" / name).read_text(encoding="utf-8") for folder in (tmp_path, ROOT))
    assert built.splitlines() == committed.splitlines(), "run `make`, and commit output/"


def test_every_committed_tex_has_a_source():
    assert {path.stem for path in (ROOT / "output").glob("*.tex")} == {source.stem for source in SOURCES}
