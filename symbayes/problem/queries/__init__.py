"""Reads each query's arguments and hands them to the derivation. A module is imported when first needed.

A module has `QUERIES`, from each name to a function of a `QueryCall`. One that gives a distribution, such as
`laplace`, is in `SUBJECTS` instead.
"""

_NAMES = {
    "averages": "E Var SD Cov Corr P Pr",
    "densities": "p f pi F parameter sequential",
    "calculus": "integral derivative limit sum prod",
    "summaries": "mode median quantile mle",
    "intervals": "equal_tail hpd lower_bound upper_bound interval",
    "approximations": "laplace gauss monte_carlo",
    "estimates": "estimate expected_loss bayes_risk risk",
    "decisions": "test threshold decide value_of_information bayes_factor",
    "information": "quadratic_information entropy KL mutual_information fisher observed_information",
    "inverse": "solve least",
}
QUERY_MODULES = {name: f"{__name__}.{module}" for module, names in _NAMES.items() for name in names.split()}
SUBJECT_QUERIES = ("laplace", "sequential")
