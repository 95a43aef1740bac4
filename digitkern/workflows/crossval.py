"""Cross-validation: everything is fitted anew in each fold."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.corpus.audio import Reading
from digitkern.corpus.noise import Mixer
from digitkern.data.archive import Archive
from digitkern.data.folds import Folds, make_folds, speaker_groups
from digitkern.recognition.decoder import Decoder
from digitkern.recognition.request import Request
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation, Protocol
from digitkern.workflows.evaluate import Trial, as_scored
from digitkern.workflows.noisy import Noise, answers_in
from digitkern.workflows.origin import origin_of
from digitkern.workflows.train import Corpus, train_with_splices, training_features

log = logging.getLogger(__name__)

_FEW_SPEAKERS = 10
_FOLDS = 5


@dataclass(frozen=True)
class CrossValidation:
    corpus: Corpus
    recipe: Recipe
    count: int | None  # of folds
    request: Request
    reading: Reading
    noise_dir: Path | None  # for the training copies
    noise: Noise  # for the test audio

    def trials(self, seeds: Sequence[int], run: Run) -> Iterator[Trial]:
        """One for each seed and SNR. A fold is trained once for all the SNRs."""
        self._check()
        rate = self.recipe.features.sample_frequency
        mixers = self.noise.mixers(rate)
        self.noise.warn_if_shared(self.noise_dir, rate)
        for seed in seeds:
            yield from self._with_seed(mixers, dataclasses.replace(run, seed=seed, memo={}))

    def _check(self) -> None:
        """Refuses what would otherwise fail only after a fold has been trained."""
        if (archive := self.corpus.archive) is not None:
            self.noise.refuse_for(archive.name)
            if self.request.strings and not archive.whole:
                raise UserError(
                    f"{archive.name} holds one trimmed word an utterance, and so cannot be decoded "
                    "as strings; give the data directory, or leave out --sequence and the options "
                    "that imply it"
                )

    def _with_seed(self, mixers: Sequence[Mixer | None], run: Run) -> Iterator[Trial]:
        corpus, recipe, request, reading = self.corpus, self.recipe, self.request, self.reading
        features, featurizer = training_features(corpus, recipe, reading, self.noise_dir, run)
        folds = _folds(features, self.count, run.seed)
        results: list[list[list[Answer]]] = [[] for _ in mixers]  # by SNR, then by fold
        for fold in range(folds.total):
            known, held = (features.select((folds.numbers == fold) == b) for b in (False, True))
            splicer = featurizer if request.strings else None
            model = train_with_splices(known, splicer, corpus, recipe, run)
            decoder, ids = Decoder.of(model, request, run), set(held.index.ids.tolist())
            for mixer, own in zip(mixers, results, strict=True):
                if corpus.utterances:  # from audio, as recognize would answer
                    tested = [u for u in corpus.utterances if u.id in ids]
                    answers = answers_in(mixer, decoder, tested, reading)
                else:
                    answers = decoder.archive(held)
                name = f"the model of fold {fold + 1}"
                own.append(as_scored(answers, model.labels, request, name))
                log.info(
                    "fold %d of %d: %d of %d correct%s",
                    *(fold + 1, folds.total, sum(a.correct for a in own[-1]), len(answers)),
                    f" at {mixer.snr:g} dB" if mixer else "",
                )
        protocol = Protocol.of_folds(folds.total, folds.by_speaker)
        for mixer, own in zip(mixers, results, strict=True):
            more = {"noise_dir": self.noise_dir, "folds": folds.total, **self.noise.settings(mixer)}
            origin = origin_of(model, str(corpus.path), request, reading, more)
            everything = sorted((answer for fold in own for answer in fold), key=lambda a: a.id)
            yield Trial(Evaluation(everything, protocol, features.skipped, own, origin), mixer)


def _folds(features: Archive, count: int | None, seed: int) -> Folds:
    """With no `count`, up to ten speakers have a fold each; otherwise there are five folds."""
    if not len(index := features.index):
        raise UserError(f"{features.name} has no usable recordings")
    sounds = index.sounds()  # a perturbed copy has its source's speaker and sound, and so its fold
    groups = int(speaker_groups(index.speakers, sounds).max()) + 1
    if (speakers := len(set(index.speakers.tolist()))) > groups:
        log.warning("some of the %d speakers share identical audio, and stay in one fold", speakers)
    if count and 1 < groups < count:
        raise UserError(
            f"--folds is {count}, but {features.name} has only {groups} distinct speakers"
        )
    most = count or (groups if 1 < groups <= _FEW_SPEAKERS else _FOLDS)
    return make_folds(index.speakers, index.labels, sounds, most, seed)
