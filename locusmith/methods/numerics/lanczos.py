"""Solution of (A + penalty I) x = b for several A and many penalties, from one Krylov run.

Lanczos reduces each A to a small tridiagonal T = V A V'. A penalty only shifts T's eigenvalues, so
extra penalties are nearly free, and one pass over the data advances all the systems.
"""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats


@dataclass(frozen=True)
class Solutions:
    """Solutions expressed in the Krylov basis."""

    weights: Floats  # (systems, penalties, steps): coefficients of the basis vectors
    errors: Floats  # (systems, penalties): bounds on the relative error of x


class Lanczos:
    """Batched Lanczos iteration for `right_sides` b of shape (systems, size).

    The caller multiplies `direction` by each system's A and passes the products to `add_step`, at
    most `max_steps` times.
    """

    def __init__(self, right_sides: Floats, max_steps: int) -> None:
        n_systems, size = right_sides.shape
        self.n_steps = 0
        self._norms = np.linalg.norm(right_sides, axis=1)
        self._directions = np.zeros((n_systems, max_steps + 1, size), np.float32)
        self._directions[:, 0] = right_sides / np.where(self._norms, self._norms, 1)[:, None]
        self._tridiagonal = np.zeros((n_systems, max_steps + 1, max_steps + 1))

    @property
    def direction(self) -> Floats:
        """The newest basis vector of each system, of shape (systems, size)."""
        return self._directions[:, self.n_steps]

    def add_step(self, products: Floats) -> None:
        """Extend the basis, from `products` = A `direction` of shape (systems, size)."""
        step = self.n_steps
        basis, scale = self._directions[:, : step + 1], np.linalg.norm(products, axis=1)
        self._tridiagonal[:, step, step] = np.vecdot(products, self.direction)
        # In float32 the basis loses orthogonality without a second, full orthogonalisation.
        for vectors in (basis[:, -2:], basis):
            products = products - np.vecmat(np.matvec(vectors, products), vectors)
        norms = np.linalg.norm(products, axis=1)
        is_invariant = norms <= 1e-6 * scale
        self._tridiagonal[:, step + 1, step] = np.where(is_invariant, 0, norms)
        self._directions[:, step + 1] = products / np.where(is_invariant, np.inf, norms)[:, None]
        self.n_steps += 1

    def solve(self, penalties: Floats) -> Solutions:
        """Solve every system for each of `penalties` in the current basis."""
        steps = self.n_steps
        values, vectors = np.linalg.eigh(self._tridiagonal[:, :steps, :steps])
        rotated = (self._norms[:, None] * vectors[:, 0])[:, None]
        weights = (rotated / (np.maximum(values, 0)[:, None] + penalties[:, None])) @ vectors.mT
        residuals = np.abs(self._tridiagonal[:, steps, steps - 1, None] * weights[..., -1])
        solution_norms = np.linalg.norm(weights, axis=2)
        return Solutions(
            weights, residuals / penalties / np.where(solution_norms, solution_norms, 1)
        )

    def expand_solution(self, system: int, weights: Floats) -> Floats:
        """Return x (size,) for the system at index `system`, from its basis `weights` (steps,)."""
        return weights.astype(np.float32) @ self._directions[system, : len(weights)]
