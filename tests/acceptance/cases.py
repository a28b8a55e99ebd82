"""Reads and runs the case files. The cases are model-written and model-labelled.

A case starts at `=== name`. A statement may end in ` => EXPECTED`: `proved`, `true` (proved or confirmed), `false`,
`family NAME`, `action NAME`, `error PATTERN`, or a value (to a relative 1e-8, or `0.25 +- 0.01`). A statement without
an arrow must not give an error.
"""

import re
from pathlib import Path

from symbayes.problem.session import Session
from symbayes.sources.script import statements

FOLDER = Path(__file__).parent


def sections(path):
    """The lines under each `=== name`."""
    parts = (part.splitlines() for part in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.M)[1:])
    return {name.strip(): lines for name, *lines in parts}


def read_cases(path):
    """For each case, its statements with what is expected of them."""
    return {
        name: [
            tuple(map(str.strip, line.partition(" => ")[::2])) for line in lines if not line.lstrip().startswith("#")
        ]
        for name, lines in sections(path).items()
    }


def run(rows):
    """By line, the first outcome that is an answer or an error."""
    session, outcomes = Session(), []
    for statement in statements("\n".join(statement for statement, _ in rows)):
        outcomes += session.run(statement.text, statement.line)
    outcomes += session.finish()
    return {each.line: each for each in outcomes[::-1] if each.error or each.keyword in ("derive", "check", "refute")}
