import pytest

from symbayes.problem.session import Session
from symbayes.problem.showing import checking
from symbayes.problem.workspace import Workspace


@pytest.fixture
def last_working(monkeypatch):
    """Runs a script, and gives what the checker is asked of its last line: steps, model, data and conditions."""

    def run(script):
        asked = []
        monkeypatch.setattr(checking, "unchecked_steps", lambda steps, *rest: asked.append((list(steps), *rest)) or {})
        session = Session()
        for line, text in enumerate(script.split(";"), 1):
            errors = [outcome.error for outcome in session.run(text.strip(), line) if outcome.error]
            assert not errors
        return asked[-1]

    return run


@pytest.fixture
def declared():
    """The model and the data of a script whose statements are separated by semicolons."""

    def read(script):
        workspace = Workspace()
        for text in script.split(";"):
            workspace.add(workspace.parse(text.strip()))
        context = workspace.context()
        assert not workspace.faults
        return context.model, context.data

    return read
