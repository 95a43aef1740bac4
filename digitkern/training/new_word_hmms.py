"""HMMs for new words, from a few takes. The old words' models do not change.

A few takes show where a state lies, but not how much it varies, so every new state has one Gaussian
whose variance comes from the old words' states.

Shapes: T frames of F values, projected to D; S states and G Gaussians in all.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.decoding.acoustic import AcousticModel
from digitkern.numerics.hmm import WordHmms, stretched
from digitkern.training.hmm import state_counts

# Times the old states' variance. The new states have heard the speaker and the old ones have not,
# so without it they would also win that speaker's other words.
_BREADTH = 1.4


def with_words(model: AcousticModel, takes: Mapping[str, Sequence[Floats]]) -> AcousticModel:
    """From each word's takes, each (T, F), whose frames are shared equally among its states."""
    hmms, spread = model.hmms, np.median(model.durations[:, 1])
    logs = np.array([np.log([len(each) for each in own]).mean() for own in takes.values()])
    states = state_counts(np.exp(logs), model.frame_shift, model.settings)[:-1]
    means = np.concatenate(
        [
            np.mean([stretched(model.reduced(x), np.ones(len(x)), count) for x in own], axis=0)
            for own, count in zip(takes.values(), states, strict=True)
        ]
    )

    def before_silence(old: np.ndarray, new: np.ndarray, place: int = -1) -> np.ndarray:
        return np.concatenate([old[:place], new.astype(old.dtype), old[place:]])

    first, variance = hmms.blocks[-1].start, _BREADTH * _state_variance(hmms)
    return dataclasses.replace(
        model,
        labels=(*model.labels, *takes),
        hmms=WordHmms(
            before_silence(hmms.states, states),
            before_silence(hmms.components, np.ones_like(states)),
            before_silence(hmms.weights, np.ones(len(means)), first),
            before_silence(hmms.means, means, first),
            before_silence(hmms.variances, np.tile(variance, (len(means), 1)), first),
        ),
        durations=np.vstack([model.durations, np.column_stack([logs, np.full(len(logs), spread)])]),
        counts=np.append(model.counts, np.full(len(logs), int(np.median(model.counts)))),
        pairs=np.pad(model.pairs, (0, len(logs))),
    )


def refitted(
    model: AcousticModel, first: int, utterances: Sequence[Floats], states: Ints
) -> AcousticModel:
    """Moves the words from number `first` on to the utterances' frames in their `states`, (T,)."""
    hmms = model.hmms
    own = slice(hmms.blocks[first].start, hmms.blocks[-1].start)
    members = (states == hmms.state_of[own, None]).astype(np.float32)
    means = hmms.means.copy()
    means[own] += members @ np.concatenate(list(map(model.reduced, utterances)))
    means[own] /= 1 + members.sum(axis=1, keepdims=True)
    return dataclasses.replace(model, hmms=dataclasses.replace(hmms, means=means))


def _state_variance(hmms: WordHmms) -> Floats:
    """(D,): the mean over the words' states of the variance of each one's whole mixture."""
    centres = np.zeros((hmms.states.sum(), hmms.means.shape[1]))
    np.add.at(centres, hmms.state_of, hmms.weights[:, None] * hmms.means)
    scatter = hmms.variances + (hmms.means - centres[hmms.state_of]) ** 2
    words = slice(hmms.blocks[-1].start)
    return np.asarray(np.average(scatter[words], axis=0, weights=hmms.weights[words]))
