"""The estimate where the law is symmetric and the loss grows with distance."""

from __future__ import annotations

from symbayes.algebra.rational import same
from symbayes.algebra.written import Absolute, substitute
from symbayes.derive.decisions.losses import Decision, Estimate
from symbayes.derive.moments.expectation import require_finite
from symbayes.derive.points.modes import peak
from symbayes.derive.points.quantiles import centre_of_symmetry
from symbayes.errors import DoesNotExist
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.model.working import Working


def by_symmetry(decision: Decision) -> Estimate | None:
    law, facts = decision.law, decision.facts
    centre = centre_of_symmetry(law, facts)
    if centre is None or not decision.grows_with_distance():
        return None
    if not decision.is_unspecified:
        if not decision.is_convex:
            try:
                top = peak(split(factors_of(law.density, facts), law.variable, decision.hull, facts).kernel, facts)
            except DoesNotExist:
                return None
            if top is None or not same(top.value, centre):
                return None
        at_centre = substitute(decision.loss, {decision.t: centre})
        require_finite(decision.average_of(at_centre), decision.expect(at_centre).value, decision.context)

    def explain(work: Working) -> None:
        work.say(
            "The density is symmetric about {}, and the loss depends only on the distance {}, and grows with it.",
            centre,
            Absolute(decision.t - decision.x),
        )
        if decision.is_convex:
            work.say("So the expected loss is symmetric about that point too; being convex, it is least there.")
        else:
            work.say(
                "As the density has one peak, moving {} off that point trades small distances for large ones, "
                "so the expected loss is least there.",
                decision.t,
            )

    return Estimate(centre, explain)
