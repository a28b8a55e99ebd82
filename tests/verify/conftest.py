import pytest

from symbayes.problem.session import Session


@pytest.fixture
def checked():
    """The outcome of a claim, after the lines of a model."""

    def run(model, claim):
        session = Session()
        for number, line in enumerate(filter(None, map(str.strip, model.split(";"))), 1):
            assert not [outcome.error for outcome in session.run(line, number) if outcome.error]
        (outcome,) = session.run(f"check {claim}", 100)
        return outcome

    return run
