"""What a query declares about itself. The records stand in `problem/queries/`, each beside its reader."""

from __future__ import annotations

from collections.abc import Callable
from enum import Flag, auto
from typing import TYPE_CHECKING, NamedTuple

from symbayes.algebra.queries import CovarianceOf, DeviationOf, MeanOf, VarianceOf

if TYPE_CHECKING:
    from symbayes.problem.questions.calls import Algorithm, Asked, QueryCall, Reply, WrittenForm
    from symbayes.problem.questions.factors import Approximation

MOMENTS = {"E": MeanOf, "Var": VarianceOf, "SD": DeviationOf, "Cov": CovarianceOf}


class Takes(Flag):
    """What a query's subject may be. `QueryCall.subject` refuses the rest."""

    NUMBER = auto()
    LABEL = auto()
    ARRAY = auto()  # a function of one random vector or matrix
    SEVERAL = auto()  # variables together, or a vector made of numbers
    NUMERIC = NUMBER | ARRAY | SEVERAL
    ANY = NUMERIC | LABEL


class Query(NamedTuple):
    """Has `reply` if it gives a value, or `distribution` if it gives a subject for other queries, as `laplace` does."""

    name: str
    reply: Callable[[QueryCall], Reply] | None = None
    options: tuple[str, ...] = ()  # its named arguments
    takes: Takes = Takes.ANY
    distribution: Callable[[QueryCall], Asked] | None = None
    algorithm: Callable[[QueryCall], Algorithm] | None = None  # in place of either, as for `gibbs`
    form: Callable[[QueryCall], WrittenForm] | None = None  # in place of either, as for `natural_form`
    factors: Callable[[QueryCall, str], Approximation] | None = None  # beside that: it may stand after the bar, by name
    has_subject: bool = True  # if not, every argument is named
    keeps_events: bool = False  # it takes an event about a whole sample as it stands
    names_actions: bool = False  # it has further named arguments, whose names are the user's
    takes_values: bool = False  # `y = 3` before the bar is a value, not a named argument
    is_average: bool = False  # of a constant it is that constant, so a forgotten prior would pass unseen
    is_by_means: bool = False  # it needs only means, and no distribution
    binds: bool = False  # its second argument is a variable of its own, as in an integral
    is_of_parameters: bool = False  # its subject needs no prior, and may be the `sigma^2` of `var=sigma^2`
    is_point: bool = False  # a plot marks it on the density of its subject
    shaded_as: str = ""  # a plot shades it under that density, with this legend
