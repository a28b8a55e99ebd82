"""What every case prints, kept so that a change of wording, of a verdict or of an error shows in a diff.

It is no evidence that anything is right; the cases' own answers are. After a change that is meant, write it anew with
`python -m tests.acceptance.snapshot [NAME...]`, and read the diff.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from symbayes.render.terminal import as_text
from tests.acceptance.cases import FOLDER, read_cases, run, sections


def path_of(name):
    return FOLDER / "snapshots" / f"{name}.txt"


@cache
def stored(name):
    return {case: "\n".join(lines).strip() for case, lines in sections(path_of(name)).items()}


def printed(rows, outcomes):
    parts = []
    for line, outcome in sorted(outcomes.items()):
        text = f"error: {outcome.error}" if outcome.error else as_text(outcome._replace(question=()), 120)
        parts += [f">>> {rows[line - 1][0]}", *filter(str.strip, text.splitlines())]
    return "\n".join(parts)


def _section(case):
    name, rows = case
    return f"=== {name}\n{printed(rows, run(rows))}\n"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for name in sys.argv[1:] or [path.stem for path in sorted(FOLDER.glob("*.cases"))]:
            text = "\n".join(pool.map(_section, read_cases(FOLDER / f"{name}.cases").items()))
            path_of(name).write_text(text, encoding="utf-8")
