"""Selection of independent traits, and random-effects meta-analysis across them."""

import numpy as np
from scipy import sparse, stats
from scipy.optimize import Bounds, LinearConstraint, milp

from locusmith.array_types import Bools, Floats


def find_maximum_independent_set(adjacency: Bools, priority: Floats) -> Bools:
    """Return an (n,) mask of a maximum independent set of the graph `adjacency` (n, n).

    Ties tau2 sets are broken by the sum of the ranks of `priority` (n,).
    """
    n = len(priority)
    pairs = np.argwhere(np.triu(adjacency, 1))
    members = (np.repeat(np.arange(len(pairs)), 2), pairs.ravel())
    incidence = sparse.csr_array((np.ones(pairs.size), members), (len(pairs), n))
    # The n^2 term exceeds any sum of ranks, so set size takes precedence.
    objective = n**2 + 1 + stats.rankdata(priority, "ordinal")
    solution = milp(
        -objective,
        integrality=np.ones(n),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(incidence, ub=1),
        options={"mip_rel_gap": 0},
    )
    return solution.x > 0.5


def pool_random_effects(estimates: Floats, se: Floats) -> tuple[float, float]:
    """Return the random-effects mean and its standard error (DerSimonian and Laird 1986).

    `estimates` and their standard errors `se` have shape (k,), with k >= 2.
    """
    weight = se**-2.0
    q = weight @ (estimates - np.average(estimates, weights=weight)) ** 2
    tau2 = max(q - len(se) + 1, 0) / (weight.sum() - weight @ weight / weight.sum())
    weight = 1 / (se**2 + tau2)
    return float(np.average(estimates, weights=weight)), float(weight.sum() ** -0.5)
