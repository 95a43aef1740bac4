"""All the training stages in one process."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from digitkern.base.arrays import CACHED_VALUES
from digitkern.base.errors import SettingError, UserError
from digitkern.base.parallel import in_background
from digitkern.base.run import Run
from digitkern.base.settings import AugmentSettings, FeatureSettings, Recipe
from digitkern.base.spool import Spool
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance, has_strings, input_paths, read_data_dir
from digitkern.corpus.faults import Fault, summarised
from digitkern.corpus.labels import label_warnings
from digitkern.data.archive import Archive, OpenSink
from digitkern.data.shards import Shard
from digitkern.data.training_set import odd_takes
from digitkern.decoding.acoustic import AcousticModel
from digitkern.recognition.model import Model
from digitkern.recognition.scorers import scorer_for
from digitkern.store import hdf
from digitkern.store.archives import read_archives
from digitkern.training.align import align
from digitkern.training.embed import embed
from digitkern.training.featurize import (
    Featurizer,
    build_frontend,
    read_noises,
    spliced_takes,
)
from digitkern.training.gmm import train_gmm
from digitkern.training.hmm import train_hmm
from digitkern.training.labels import check_labelled, check_pairs, vocabulary
from digitkern.training.other_sounds import sounds_meanwhile
from digitkern.workflows.sharding import share

log = logging.getLogger(__name__)

# Of the words and their copies to the spliced words. Below it, one core would still be at the HMMs
# long after the other stages.
_OVERLAP_RATIO = 4


@dataclass(frozen=True)
class Corpus:
    """Labelled data: a data directory's utterances, or an archive of their features."""

    path: Path
    utterances: Sequence[Utterance] = ()
    archive: Archive | None = None

    @classmethod
    def open(cls, path: Path) -> "Corpus":
        if hdf.is_hdf5(path):
            return cls(path, archive=read_archives([path], "features"))
        return cls(path, read_data_dir(path))

    @property
    def paths(self) -> list[Path | str]:
        """Every file that reading it opens."""
        return input_paths(self.path, self.utterances)

    @property
    def transcripts(self) -> dict[str, str]:
        return {key: text for key, text, _ in self.rows}

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        """Each recording's id, transcript and speaker."""
        if self.archive is None:
            return [(u.id, u.text, u.speaker) for u in self.utterances]
        return [item[:3] for item in self.archive.originals.index.items()]


def featurizer_for(
    utterances: Sequence[Utterance],
    settings: FeatureSettings,
    copies: AugmentSettings,
    reading: Reading,
    noise_dir: Path | None,
    sequence: bool = False,
) -> Featurizer:
    """If any transcript has several words, all the utterances are kept whole."""
    whole = sequence or has_strings(utterances)
    frontend = build_frontend(settings.resolved(whole))
    noises = read_noises(noise_dir, frontend)
    count = copies.count([utterance.text for utterance in utterances])
    return Featurizer(frontend, reading, whole, count, noises)


def featurize_shard(
    featurizer: Featurizer,
    utterances: Sequence[Utterance],
    shard: Shard | None,
    open_sink: OpenSink,
    run: Run,
) -> Archive:
    if shard:
        sizes = featurizer.copies, featurizer.reading.channel, *map(len, featurizer.noises)
        shard = shard.of([*utterances, run.seed, *sizes])
        utterances = share(utterances, shard)
    features = featurizer(utterances, open_sink, run)
    if not len(features) and not shard:
        raise UserError("no recording can be used")
    return dataclasses.replace(features, shard=shard)


def training_features(
    corpus: Corpus, recipe: Recipe, reading: Reading, noise_dir: Path | None, run: Run
) -> tuple[Archive, Featurizer | None]:
    """Features with their perturbed copies, and what made them if it was not done before.

    The labels are checked first, as that is quick.
    """
    name, rows = str(corpus.path), corpus.rows
    ids, texts, speakers = ([row[column] for row in rows] for column in range(3))
    check_labelled(ids, texts, name)
    check_pairs(vocabulary(texts, name), recipe.svm)
    for warning in label_warnings(texts, speakers):
        log.warning("%s", warning)
    if (features := corpus.archive) is not None:
        _check_nothing_to_featurize(features, recipe, noise_dir)
        featurizer = None
    else:
        featurizer = featurizer_for(
            corpus.utterances, recipe.features, recipe.copies, reading, noise_dir
        )
        features = dataclasses.replace(featurizer(corpus.utterances, Spool, run), name=name)
    if not features.whole:
        for warning in summarised(Fault("odd takes", line) for line in odd_takes(features.index)):
            log.warning("%s", warning)
    return features, featurizer


def _check_nothing_to_featurize(features: Archive, recipe: Recipe, noise_dir: Path | None) -> None:
    """An option for the front end must not be passed over in silence."""
    frontend = features.chain.frontend
    made = vars(frontend.settings) if frontend else {}
    asked = {
        name: value
        for group in (recipe.features, recipe.copies)
        for name, value in vars(group).items()
        if value not in (getattr(type(group)(), name), made.get(name))
        and not (name == "encoder" and made.get(name))
    }
    if names := [*asked, *["noise_dir"][: bool(noise_dir)]]:
        raise SettingError(
            f"{features.name} holds features already, so --{names[0].replace('_', '-')} cannot "
            "apply; give it to featurize, or train on the data directory"
        )


def train_corpus(
    corpus: Corpus, recipe: Recipe, reading: Reading, noise_dir: Path | None, run: Run
) -> Model:
    # A core is free while the front end loads scipy.
    settings = recipe.features.resolved(has_strings(corpus.utterances))
    early = corpus.archive is None and recipe.system.classifier == "svm" and not settings.encoder
    count = recipe.svm.resolved(recipe.embed).other_sounds * early
    with sounds_meanwhile(settings, count, run) as ahead:
        features, featurizer = training_features(corpus, recipe, reading, noise_dir, run)
        model = train_with_splices(features, featurizer, corpus, recipe, ahead)
    log.info("trained on %d of %d recordings", len(features.originals), len(corpus.rows))
    return model


def train_with_splices(
    features: Archive, featurizer: Featurizer | None, corpus: Corpus, recipe: Recipe, run: Run
) -> Model:
    """Isolated words whose audio is at hand gain HMMs, from made-up strings of just these words.

    No other stage needs those, so they may train meanwhile in a process of their own.
    """
    if not (featurizer and recipe.system.splice and not features.whole and len(features)):
        return train(features, recipe, run)

    def hmms(own: Run) -> AcousticModel | None:
        splices = featurizer.splices(features.index, corpus.utterances, Spool, own)
        return train_hmm(dataclasses.replace(splices, name=features.name), recipe.hmm, own).hmm

    labels = len(set(features.index.labels.tolist()))
    if len(features) < _OVERLAP_RATIO * labels * spliced_takes(labels):
        hmm = hmms(run)
        return _with_hmm(train(features, recipe, run), hmm)
    alone = dataclasses.replace(run, jobs=1)
    with in_background(partial(hmms, alone), run.forks > 1) as result:
        return _with_hmm(train(features, recipe, run), result())


def _with_hmm(model: Model, hmm: AcousticModel | None) -> Model:
    return dataclasses.replace(model, chain=dataclasses.replace(model.chain, hmm=hmm))


def train(features: Archive, recipe: Recipe, run: Run) -> Model:
    """The stages after featurize."""
    if not len(features):
        raise UserError(f"{features.name} has no usable recordings")
    if features.whole and features.spans is None:
        features = align(train_hmm(features, recipe.hmm, run), features, run)
    if recipe.system.classifier == "gmm":
        chain = train_gmm(features, dataclasses.replace(recipe.gmm, per_class=True), run)
        return Model(chain, scorer_for(chain, None))
    chain = features.chain
    if recipe.embed.embedding == "fisher":
        chain = train_gmm(features, recipe.gmm, run)
    chain = chain.with_embedding(recipe.embed)
    few = len(features) * chain.width <= CACHED_VALUES  # the SVM would read so few back
    spool = partial(Spool, memory_bytes=4 * CACHED_VALUES if few else 0)
    vectors = embed(features, chain, spool, run)
    # Late, so that scipy loads while another core is at work, and not for featurize.
    from digitkern.training.svm import train_svm

    return train_svm(vectors, recipe.svm, run)
