"""A support vector machine with probabilities (equation 1), kept as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_PENALTY = 10.0
_SLOPE = 2.5
"""Of the sigmoid from a margin to a pair's probability: 92% at the edge of the margin."""


@dataclass(frozen=True, eq=False)
class Svm:
    """One machine for each pair of classes, on a Gaussian kernel, laid out as libsvm does."""

    classes: np.ndarray
    """(classes,) ascending labels."""
    vectors: np.ndarray
    """(vectors, features), grouped by class."""
    counts: np.ndarray
    """(classes,) how many vectors each has."""
    weights: np.ndarray
    """(classes - 1, vectors) of each vector against each of the other classes."""
    intercepts: np.ndarray
    """(pairs,) in the order of `np.triu_indices`."""
    gamma: np.ndarray
    """() the kernel's sharpness."""

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray) -> Svm:
        """From (samples, features) and (samples,) labels."""
        from sklearn.svm import SVC

        if not np.ptp(labels):
            one = np.ones(1, int)
            return cls(labels[:1], features[:1], one, np.zeros((0, 1)), np.zeros(0), np.array(1.0))
        gamma = 1 / (features.var(axis=0).sum() or 1)
        svc = SVC(C=_PENALTY, gamma=gamma).fit(features, labels)
        sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns a lone pair round.
        weights, intercepts = sign * svc.dual_coef_, sign * svc.intercept_
        vectors = svc.support_vectors_
        return cls(svc.classes_, vectors, svc.n_support_, weights, intercepts, np.array(gamma))

    def margins(self, features: np.ndarray) -> np.ndarray:
        """(classes, classes) for one (features,) query; positive where the row beats the column."""
        kernel = np.exp(-self.gamma * np.square(self.vectors - features).sum(axis=1))
        pull = np.add.reduceat(self.weights * kernel, self.counts.cumsum() - self.counts, axis=1)
        first, second = np.triu_indices(len(self.classes), 1)
        upper = np.zeros((len(self.classes),) * 2)
        upper[first, second] = pull[second - 1, first] + pull[first, second] + self.intercepts
        return upper - upper.T

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(classes,) that best agree with the pairs: method 2 of Wu, Lin and Weng (2004)."""
        wins = (1 + np.tanh(_SLOPE / 2 * self.margins(features))) / 2
        np.fill_diagonal(wins, 0)
        disagreement = np.diag(np.square(wins).sum(axis=0) + 1e-9) - wins * wins.T
        solution = np.linalg.solve(disagreement, np.ones(len(wins)))
        return solution / solution.sum()
