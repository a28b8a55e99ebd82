"""The categorical family: one of the numbers 1 to k, each with its own probability."""

from symbayes.families.array_family import ArrayFamily


class Categorical(ArrayFamily):
    name, title, aliases, discrete = "Categorical", "categorical", ("Cat", "Multinoulli"), True
    parameters, support, space, arrays = "p", "1, k", "category", {"p": "simplex"}
    density = "prod(p^I(x = j))"
    mean, variance = "sum(j p)", "sum(j^2 p) - sum(j p)^2"
    is_its_probabilities = is_of_trials = True
