import pytest

from symbayes.problem.session import Session


@pytest.fixture
def run():
    """The outcome of each question of a script, none of which may fail or leave a step unchecked."""

    def outcomes(script, allow_errors=False):
        session = Session()
        lines = enumerate(script.strip().splitlines(), 1)
        found = [outcome for number, line in lines for outcome in session.run(line.strip(), number)]
        found += session.finish()
        assert allow_errors or [outcome.error for outcome in found if outcome.error] == []
        assert [outcome.line for outcome in found if outcome.unchecked] == []
        return [outcome for outcome in found if outcome.error or outcome.keyword in ("derive", "check")]

    return outcomes
