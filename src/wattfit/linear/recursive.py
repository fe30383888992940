"""A Kalman filter for regressions whose coefficients follow a random walk, from a ridge penalty as their prior.

The covariance update, which is the costly part, depends on the design alone, so any number of responses share it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from wattfit.arrays import Floats

_BLOCK_ROWS = 56  # that share a pass over the covariance, which costs as much as many rows


@dataclass(frozen=True, slots=True)
class KalmanStep:
    """One measurement update of a stack of regressions. Variances are in units of the noise's."""

    influence: Floats  # (stack, rows, columns): the covariance of each row's prediction with the coefficients
    overlap: Floats  # (stack, rows, rows): the covariance of the rows' predictions

    @property
    def error_spread(self) -> Floats:
        """The standard deviation of each row's innovation, in units of the noise's, (stack, rows)."""
        return np.sqrt(1 + np.diagonal(self.overlap, axis1=1, axis2=2))

    def change(self, errors: Floats, weights: Floats) -> Floats:
        """The Kalman gain times the innovations `errors`, with `weights` on the rows. Both are (stack, rows)."""
        root = np.sqrt(weights)
        system = self.overlap * root[:, :, None] * root[:, None, :] + np.eye(root.shape[1])
        pull = root * np.linalg.solve(system, (root * errors)[..., None])[..., 0]
        return np.asarray((pull[:, None, :] @ self.influence)[:, 0])


def kalman_steps(batches: Iterator[Floats], rows: int, penalties: Floats, drift: Floats) -> Iterator[KalmanStep]:
    """The update for each of `batches`, which are (stack, `rows`, columns) and have a noise variance of 1.

    The prior variances are `1 / penalties`. Before each batch they grow by `drift`, so earlier rows count for less.
    """
    steps, diagonal = max(1, _BLOCK_ROWS // rows), np.arange(len(penalties))
    covariances = None
    while block := list(islice(batches, steps)):
        shape = len(block[0]), steps * rows, len(penalties)
        if covariances is None:
            covariances, whitened = np.tile(np.diag(1 / penalties), (shape[0], 1, 1)), np.empty(shape)
        else:
            covariances[:, diagonal, diagonal] += steps * drift
            for covariance, learned in zip(covariances, whitened, strict=True):
                covariance -= learned.T @ learned
        # Always a whole block, so that the rounding of a step doesn't depend on how many follow it.
        influences = np.concatenate([*block, np.zeros(shape)[:, len(block) * rows :]], axis=1) @ covariances
        for step, batch in enumerate(block):
            own, earlier = slice(step * rows, (step + 1) * rows), whitened[:, : step * rows]
            influence = influences[:, own]
            influence += batch * ((step + 1) * drift)
            if step:
                influence -= batch @ earlier.mT @ earlier
            overlap = influence @ batch.mT
            np.matmul(np.linalg.inv(np.linalg.cholesky(overlap + np.eye(rows))), influence, out=whitened[:, own])
            yield KalmanStep(influence, overlap)
