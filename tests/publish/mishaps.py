"""A job whose statements go wrong on purpose. Workers import this module, so it is no test file."""

import os
from typing import NamedTuple

from symbayes.publish.running.jobs import RunSource

MISHAPS = {
    "slow": lambda: 7**10**9,  # one multiplication after another, never leaving C
    "greedy": lambda: bytearray(3 * 2**30),
    "fatal": lambda: os._exit(9),
    "buggy": lambda: 1 / 0,
}


class WithMishaps(NamedTuple):
    """Runs a script, in which a statement that ends in a comment such as `# slow` meets that mishap."""

    text: str

    def run(self, watch):
        from symbayes.problem.session import Session

        run = Session.run

        def run_with_mishap(session, text, line):
            MISHAPS.get(text.rpartition("# ")[2], lambda: None)()
            return run(session, text, line)

        Session.run = run_with_mishap
        try:
            yield from RunSource("script.bayes", {}, self.text).run(watch)
        finally:
            Session.run = run
