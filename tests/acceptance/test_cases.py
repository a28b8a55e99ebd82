"""Problems with answers computed apart from the product. The cases are model-written and model-labelled.

A case starts at `=== name`. A statement may end in ` => EXPECTED`: `proved`, `true` (proved or confirmed), `false`,
`family NAME`, `action NAME`, `error PATTERN`, or a value (to a relative 1e-8, or `0.25 +- 0.01`). A statement without
an arrow must not give an error. Run one case with `pytest tests/acceptance -k NAME`.
"""

import json
import math
import re
from pathlib import Path

import pytest

from symbayes.problem.session import Session
from symbayes.sources.script import statements

VERDICTS = {"proved": {"proved"}, "true": {"proved", "confirmed"}, "false": {"refuted"}}


def read_cases():
    for path in sorted(Path(__file__).parent.glob("*.cases")):
        for case in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]:
            name, *lines = case.splitlines()
            rows = [line.partition(" => ")[::2] for line in lines if not line.lstrip().startswith("#")]
            yield pytest.param(rows, id=f"{path.stem}:{name.strip()}")


def close(got, want, slack=None):
    if isinstance(want, list):
        return isinstance(got, list | tuple) and len(got) == len(want) and all(map(close, got, want))
    if isinstance(got, bool) or not isinstance(got, int | float):
        return False
    if slack is not None:
        return abs(got - want) <= slack
    return math.isclose(got, want, rel_tol=1e-8, abs_tol=0 if want else 1e-12)


def holds(expected, outcome):
    kind, _, rest = expected.partition(" ")
    if kind == "error":
        return outcome.error is not None and re.search(rest, outcome.error, re.I) is not None
    if outcome.error is not None or not expected:
        return outcome.error is None
    if kind in VERDICTS:
        return outcome.verdict in VERDICTS[kind]
    if kind == "family":
        return outcome.family == rest
    if kind == "action":
        return outcome.value == rest
    number, _, slack = expected.partition("+-")
    return close(outcome.value, json.loads(number), float(slack) if slack else None)


def run(script):
    """By line, the first outcome that is an answer or an error."""
    session, outcomes = Session(), []
    for statement in statements(script):
        outcomes += session.run(statement.text, statement.line)
    outcomes += session.finish()
    return {each.line: each for each in outcomes[::-1] if each.error or each.keyword in ("derive", "check", "refute")}


def fault(expected, outcome):
    if outcome is None:
        return "no answer" if expected else None
    if not holds(expected, outcome):
        fields = ("error", "verdict", "summary", "family", "value")
        return {field: value for field in fields if (value := getattr(outcome, field)) not in (None, "")} or "no value"
    return f"that, but with {outcome.unchecked} unchecked steps" if outcome.unchecked else None


@pytest.mark.parametrize("rows", list(read_cases()))
def test_case(rows):
    outcomes = run("\n".join(statement.rstrip() for statement, _ in rows))
    faults = [
        f"{statement.rstrip()}\n    wanted {expected.strip() or 'no error'}\n    got    {got}"
        for line, (statement, expected) in enumerate(rows, 1)
        if (got := fault(expected.strip(), outcomes.get(line)))
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
