"""Repairs of a formula with indices: each edit is made as it is written, and tried at small sizes."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr

from symbayes.algebra.nodes import symbols_of
from symbayes.errors import SymbayesError
from symbayes.model.layouts import FIRST, INTERIOR, Style
from symbayes.verify.claims import Link
from symbayes.verify.formulas import domain_of
from symbayes.verify.indexed import instance_of
from symbayes.verify.judging import judge_claim
from symbayes.verify.slips.repairs import Repair, Repairer
from symbayes.verify.trials.trial import Trial

_UNEQUAL = Style((2, 2, 3), (INTERIOR, FIRST))


class IndexedRepairer(Repairer):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial, None)
        self._instance = instance_of(trial.link, self.domain.context, _UNEQUAL)
        link, context = self._instance[:2]
        assert isinstance(link, Link)
        self._small = Repairer(Trial(link, domain_of(link, context)), None)

    def fits(self, formula: Expr) -> bool:
        try:
            small = self._instance.formula(formula)
            if not (symbols_of(small) <= self._small.domain.symbols | self._small.domain.data.symbols):
                return False
            edited = self.trial.link._replace(right=formula)
            return self._small.fits(small) and judge_claim(edited, self.domain.context, explained=False).holds
        except SymbayesError:
            return False

    def _pairs(self) -> Iterator[Repair]:
        return iter(())
