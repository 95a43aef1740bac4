"""Whole-word hidden Markov models whose states are diagonal Gaussian mixtures.

A word is a row of states that a path takes from left to right, staying in each for at least one
frame. Silence is one more model, the last, with a single state. Transitions are free: how long a
word lasts is judged afterwards, by a duration model.

Shapes: T frames of D dimensions; W models; one model has S states of K components each; all the
models together have G Gaussians, ordered by model, then by component, then by state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitkern.base.arrays import Floats, Ints, starts_of
from digitkern.base.ragged import Ragged
from digitkern.numerics.gmm import density_coefficients, softmax

_PRIOR_FRAMES = 80  # the weight of a broader variance, toward which each estimate is shrunk
_TOGETHER = 12  # models that share a matrix product
_SPLIT = 0.3  # deviations by which the halves of a split Gaussian move apart


@dataclass(frozen=True, eq=False)
class WordHmms:
    states: Ints  # (W,): S of each model
    components: Ints  # (W,): K of each model
    weights: Floats  # (G,)
    means: Floats  # (G, D)
    variances: Floats  # (G, D)

    @property
    def silence(self) -> int:
        return len(self.states) - 1

    @cached_property
    def blocks(self) -> list[slice]:
        """Each model's Gaussians."""
        sizes = self.states * self.components
        return list(map(slice, starts_of(sizes).tolist(), np.cumsum(sizes).tolist()))

    @cached_property
    def state_of(self) -> Ints:
        """(G,): each Gaussian's state, counting through all the models."""
        rows = zip(starts_of(self.states), self.states, self.components, strict=True)
        return np.concatenate([np.tile(first + np.arange(s), k) for first, s, k in rows])

    @cached_property
    def coefficients(self) -> Floats:
        """(G, 2D + 1): from `gmm.expand`ed frames to log weight plus log density."""
        return density_coefficients(self.weights, self.means, self.variances)

    @cached_property
    def gaussians_of(self) -> list[slice]:
        """Each state's Gaussians, counting the states through all the models."""
        return [
            slice(block.start + state, block.stop, count)
            for block, count in zip(self.blocks, self.states.tolist(), strict=True)
            for state in range(count)
        ]

    def emissions(self, models: Sequence[int], expanded: Floats) -> list[Floats]:
        """(T, 2D + 1) -> (S, T) for each of the models: each state's log likelihood, taken as its
        best component's."""
        found = []
        for first in range(0, len(models), _TOGETHER):
            group = models[first : first + _TOGETHER]
            parts = [self.coefficients[self.blocks[model]] for model in group]
            joints = Ragged(parts).split(np.concatenate(parts) @ expanded.T)
            for model, joint in zip(group, joints, strict=True):
                count = self.components[model]
                found.append(joint.reshape(count, -1, len(expanded)).max(0) if count > 1 else joint)
        return found


def accumulate(hmms: WordHmms, expanded: Floats, states: Ints) -> Floats:
    """The E step: frames, (T, 2D + 1), in `states`, (T,) -> sums of [x, x², 1], (G, 2D + 1)."""
    sums = np.zeros((len(hmms.weights), expanded.shape[1]), np.float32)
    frames = expanded.take(np.argsort(states, kind="stable"), axis=0)
    edges = np.append(0, np.bincount(states, minlength=len(hmms.gaussians_of)).cumsum()).tolist()
    components = hmms.components.repeat(hmms.states)
    # States with as many components share one softmax.
    for count in set(hmms.components.tolist()):
        own = [
            (hmms.gaussians_of[state], frames[edges[state] : edges[state + 1]])
            for state in np.flatnonzero(components == count).tolist()
            if edges[state] < edges[state + 1]
        ]
        if own:
            joint = np.hstack([hmms.coefficients[rows] @ each.T for rows, each in own])
            shares, parts = softmax(joint)[0], Ragged(each for _, each in own)
            for (rows, each), columns in zip(own, parts.slices, strict=True):
                sums[rows] = shares[:, columns] @ each
    return sums


def maximise(hmms: WordHmms, sums: Floats) -> WordHmms:
    """The M step. A Gaussian's variance is shrunk toward its state's, and that toward all the
    states', so that a word heard once still gets a usable model."""
    width = hmms.means.shape[1]
    by_state = np.zeros((hmms.states.sum(), sums.shape[1]))
    np.add.at(by_state, hmms.state_of, sums)

    def scatter(sums: Floats) -> Floats:
        squares = sums[:, width:-1] - sums[:, :width] ** 2 / np.maximum(sums[:, -1:], 1e-6)
        return np.maximum(squares, 0)

    def shrunk(sums: Floats, prior: Floats) -> Floats:
        return (scatter(sums) + _PRIOR_FRAMES * prior) / (sums[:, -1:] + _PRIOR_FRAMES)

    pooled = np.maximum(scatter(by_state).sum(axis=0) / by_state[:, -1].sum(), 1e-4)
    variances = shrunk(sums, shrunk(by_state, pooled)[hmms.state_of])
    counts = sums[:, -1] + 1
    return WordHmms(
        hmms.states,
        hmms.components,
        counts / np.bincount(hmms.state_of, counts)[hmms.state_of],
        (sums[:, :width] + 1e-3 * hmms.means) / (sums[:, -1:] + 1e-3),
        np.maximum(variances, 0.1 * pooled),
    )


def single_gaussians(states: Ints, means: Floats) -> WordHmms:
    """Models of `states`, (W,), with one Gaussian of unit variance at each of `means`, (G, D)."""
    return WordHmms(states, np.ones_like(states), np.ones(len(means)), means, np.ones_like(means))


def mix_up(hmms: WordHmms, components: Ints, rng: "np.random.Generator") -> WordHmms:
    """Splits each state's heaviest Gaussians until its model has `components`, (W,), if more."""
    components = np.maximum(components, hmms.components)
    parts = []
    for block, count, wanted in zip(hmms.blocks, hmms.states, components, strict=True):
        weights = hmms.weights[block].reshape(-1, count).copy()
        means, variances = (
            a[block].reshape(*weights.shape, -1).copy() for a in (hmms.means, hmms.variances)
        )
        while (more := min(len(weights), wanted - len(weights))) > 0:
            heaviest = np.argsort(-weights, axis=0, kind="stable")[:more], np.arange(count)
            steps = _SPLIT * np.sqrt(variances[heaviest])
            steps *= rng.choice((-1, 1), steps.shape)
            weights[heaviest] /= 2
            means[heaviest] -= steps
            weights = np.concatenate([weights, weights[heaviest]])
            means = np.concatenate([means, means[heaviest] + 2 * steps])
            variances = np.concatenate([variances, variances[heaviest]])
        parts.append((weights.ravel(), np.concatenate(means), np.concatenate(variances)))
    return WordHmms(hmms.states, components, *map(np.concatenate, zip(*parts, strict=True)))


def stretched(means: Floats, counts: Floats, states: int) -> Floats:
    """One word's state means, (S, D), with their frame counts, (S,) -> (states, D): the means of
    that many states, which share the word's time equally."""
    edges = np.append(0, np.cumsum(counts + 1e-3))
    wanted = np.linspace(0, edges[-1], states + 1)[:, None]
    shares = np.maximum(np.minimum(edges[1:], wanted[1:]) - np.maximum(edges[:-1], wanted[:-1]), 0)
    return np.asarray(shares @ means / shares.sum(axis=1, keepdims=True))
