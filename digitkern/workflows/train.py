"""All the training stages in one process."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.base.spool import Spool
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import Archive
from digitkern.frontend.features import FrontEnd
from digitkern.recognition.model import Model
from digitkern.training.embed import embed
from digitkern.training.featurize import Featurizer, read_noises
from digitkern.training.gmm import train_gmm
from digitkern.training.labels import check_single_words, vocabulary
from digitkern.training.svm import train_svm


def training_features(
    utterances: Sequence[Utterance],
    name: str,
    recipe: Recipe,
    reading: Reading,
    noise_dir: Path | None,
    run: Run,
) -> Archive:
    """Features with their perturbed copies. The labels are checked first, as that is quick."""
    texts = [utterance.text for utterance in utterances]
    check_single_words([utterance.id for utterance in utterances], texts, name)
    vocabulary(texts, name)
    frontend = FrontEnd.build(recipe.features)
    featurizer = Featurizer(
        frontend, reading, recipe.copies.count(len(utterances)), read_noises(noise_dir, frontend)
    )
    return dataclasses.replace(featurizer.all_or_nothing(utterances, Spool, run), name=name)


def train(features: Archive, recipe: Recipe, run: Run) -> Model:
    vocabulary(features.index.labels.tolist(), features.name)
    if recipe.system.classifier == "gmm":
        return Model(
            train_gmm(features, dataclasses.replace(recipe.gmm, per_class=True), run), None
        )
    chain = features.chain
    if recipe.embed.embedding == "fisher":
        chain = train_gmm(features, recipe.gmm, run)
    return train_svm(
        embed(features, chain.with_embedding(recipe.embed), Spool, run), recipe.svm, run
    )
