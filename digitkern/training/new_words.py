"""Adds words to a model from a few takes of each, without its training corpus.

Each word gets a one-versus-rest problem, a subspace, limits and, if the model has them, an HMM.
What the word is comes from its takes and perturbed copies of them. What it is not comes from
stand-ins for the old classes, from the other words' takes, and from its own takes played backwards,
which have the voice and the microphone but are not the word.

Shapes: N vectors of D dimensions.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.data.archive import NO_WORD
from digitkern.data.chain import Chain
from digitkern.data.training_set import Limits
from digitkern.decoding.acoustic import AcousticModel
from digitkern.frontend.perturb import Perturber
from digitkern.frontend.splice import splice
from digitkern.numerics import adaptation, new_class
from digitkern.recognition.classifier import Classifier
from digitkern.recognition.inputs import Analysed
from digitkern.recognition.model import Model
from digitkern.training import new_word_hmms

_COPIES = 48  # of each new word's takes together
_BACKWARDS = 24
_STRINGS = 24  # made up for each new word, which each holds twice
_HMM_PASSES = 3
_STAND_INS = 12  # for each old class
_MOST_STAND_INS = 600


class _String(NamedTuple):
    frames: Floats
    words: list[str]


def add_words(
    model: Model, takes: Sequence[Analysed], limits: Mapping[str, Limits], seed: int
) -> Model:
    """`limits` names the new words. `takes` are of single words, and may include known ones."""
    scorer, chain, words = model.svm("enrol"), model.chain, list(limits)
    takes = sorted(takes, key=lambda take: take.item.digest)
    maker = _Examples(model, takes, words, np.random.default_rng(seed))
    if chain.hmm:
        chain = dataclasses.replace(chain, hmm=maker.hmm)
    vectors, labels = maker.vectors(chain)
    classifier = _with_classes(
        scorer.classifier, words, scorer.classifier.scaling(vectors), labels, maker.rng
    )
    training = dataclasses.replace(chain.training, limits={**chain.training.limits, **limits})
    return Model(
        dataclasses.replace(chain, training=training),
        dataclasses.replace(scorer, classifier=classifier),
        model.name,
    )


@dataclass(frozen=True)
class _Examples:
    """Makes many examples of the new `words` out of a few takes."""

    model: Model
    takes: Sequence[Analysed]
    words: Sequence[str]
    rng: np.random.Generator

    @cached_property
    def hmm(self) -> AcousticModel:
        old, source = self.model.chain.need_hmm(), self.model.frontend.source
        # The HMMs may come from a larger corpus than the SVM.
        if not (lacking := [word for word in self.words if word not in old.labels]):
            return old

        def spoken(take: Analysed) -> Floats:
            [frames] = source.frames([take.power], whole=True)
            start = take.speech.start // source.stride
            return frames[start : max(start + 1, take.speech.stop // source.stride)]

        model = new_word_hmms.with_words(old, {w: list(map(spoken, self._of(w))) for w in lacking})
        for _ in range(_HMM_PASSES):
            strings, states, _ = self._aligned(model, self._strings)
            if strings:
                frames = [string.frames for string in strings]
                model = new_word_hmms.refitted(
                    model, len(old.labels), frames, np.concatenate(states)
                )
        return model

    def vectors(self, chain: Chain) -> tuple[Floats, np.ndarray]:
        """(N, D), made as the model's own training vectors were, and each one's label."""
        embedding, source = self.model.svm("enrol").embedding, self.model.frontend.source
        fluent, perturb = self.model.fluent, self._perturber.word
        parts, labels = [], []
        for word in self.words:
            backwards = [take.kept[::-1].copy() for take in self._of(word, _BACKWARDS)]
            parts.append(
                embedding(source.frames([perturb(p, self.rng) for p in backwards], fluent))
            )
            labels += [NO_WORD] * len(backwards)
        if fluent:
            frames = source.frames([take.power for take in self.takes], whole=True)
            real = [_String(x, [t.item.label]) for x, t in zip(frames, self.takes, strict=True)]
            strings, _, spans = self._aligned(chain.need_hmm(), real + self._strings)
            parts.append(embedding([string.frames for string in strings], spans))
            labels += [word for string in strings for word in string.words]
        else:
            copied = [take for word in self.words for take in self._of(word, _COPIES)]
            spectra = [t.kept for t in self.takes] + [perturb(t.kept, self.rng) for t in copied]
            parts.append(embedding(source.frames(spectra, whole=False)))
            labels += [take.item.label for take in (*self.takes, *copied)]
        return np.concatenate(parts), np.array(labels)

    @cached_property
    def _perturber(self) -> Perturber:
        return Perturber(self.model.frontend.settings)

    def _of(self, word: str, count: int = 0) -> list[Analysed]:
        """The word's takes; or just `count` of them, going round if need be."""
        own = [take for take in self.takes if take.item.label == word]
        return [own[place % len(own)] for place in range(count or len(own))]

    @cached_property
    def _strings(self) -> list[_String]:
        """Made up of a new word, any take, and the new word again."""
        frontend, rng, spectra, texts = self.model.frontend, self.rng, [], []
        for word in self.words:
            own = self._of(word, 2 * _STRINGS)
            for first, last in zip(own[::2], own[1::2], strict=True):
                said = first, self.takes[int(rng.integers(len(self.takes)))], last
                speech = [take.power[take.speech] for take in said]
                power = splice(speech, frontend.settings.shift_seconds, rng)
                spectra.append(self._perturber.string(power, rng))
                texts.append([take.item.label for take in said])
        return list(map(_String, frontend.source.frames(spectra, whole=True), texts))

    @staticmethod
    def _aligned(
        model: AcousticModel, strings: Sequence[_String]
    ) -> tuple[list[_String], list[Ints], list[Ints]]:
        """Those that are long enough for their words, their frames' states, and their spans."""

        def numbers(string: _String) -> list[int]:
            return [model.numbers[word] for word in string.words]

        kept = [each for each in strings if model.fits(len(each.frames), numbers(each))]
        paths = model.align([model.project(each.frames) for each in kept], list(map(numbers, kept)))
        return kept, [path.states for path in paths], [path.spans for path in paths]


def _with_classes(
    old: Classifier, words: list[str], vectors: Floats, labels: np.ndarray, rng: np.random.Generator
) -> Classifier:
    """From scaled `vectors`, (N, D), and their `labels`, (N,). No old label's column changes."""
    if old.bases is None:
        raise ValueError("it has no subspaces")
    each, other = min(_STAND_INS, -(-_MOST_STAND_INS // len(old.labels))), old.other_sounds
    rivals = [new_class.stand_ins(old.machine, old.bases, each, rng)]
    if other and other.bases is not None:
        rivals.append(new_class.stand_ins(other.machine, other.bases, 4 * _STAND_INS, rng))
    rows, members = np.concatenate([vectors, *rivals]), labels[:, None] == np.array(words)
    signs = np.pad(2.0 * members - 1, ((0, len(rows) - len(vectors)), (0, 0)), constant_values=-1)
    machine, known = new_class.widened(old.machine, len(words)), len(old.labels)
    targets = np.pad(signs, ((0, 0), (known, 0)))
    machine = adaptation.enrol(machine, rows, machine.decisions(rows), targets)
    decisions = machine.decisions(rows)[:, known:]
    squares = (machine.coefficients[-len(rows) :, known:] * (decisions - machine.bias[known:])).sum(
        0
    )
    counts, errors = np.full(len(words), len(rows)), (signs * decisions <= 0).sum(axis=0)
    problems = np.column_stack([counts, counts, errors, squares**-0.5])
    if other:  # where it leans toward taking a new word for another sound, it learns better
        spoken = vectors[members.any(axis=1)]
        leanings = other.machine.decisions(spoken)
        corrected = adaptation.enrol(other.machine, spoken, leanings, np.minimum(leanings, -1))
        other = dataclasses.replace(other, machine=corrected.collapsed())
    bases = [new_class.basis_like(vectors[own], old.bases) for own in members.T]
    return dataclasses.replace(
        old,
        labels=(*old.labels, *words),
        machine=machine.collapsed(),
        bases=np.concatenate([old.bases, bases]),
        problems=np.vstack([old.problems, problems]),
        other_sounds=other,
    )
