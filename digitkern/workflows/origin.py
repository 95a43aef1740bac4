"""The seed and the settings that made a result, each under its option's name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from digitkern.corpus.audio import Reading
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.recognition.scorers import ClassifierScorer
from digitkern.scoring.evaluation import Origin

_TUNED = ("cost", "degree", "gamma")


def origin_of(
    model: Model, test: str, request: Request, reading: Reading, more: Mapping[str, object]
) -> Origin:
    """Stages may be run with different seeds: that of the GMM counts, if there is one."""
    chain = model.chain
    given = {
        **_model_settings(model),
        **vars(request),
        "choices": request.choices_file,
        "channel": reading.channel,
        **more,
    }
    settings = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in given.items()
        if name != "n_best"
    }
    return Origin(test, chain.mixtures.seed if chain.mixtures else chain.training.seed, settings)


def _model_settings(model: Model) -> dict[str, Any]:
    """Those of the stages that it has. What --tune chose is an outcome, and is left out."""
    chain, scorer = model.chain, model.scorer
    svm = scorer.classifier.settings if isinstance(scorer, ClassifierScorer) else None
    settings: dict[str, Any] = {"classifier": "svm" if svm else "gmm"}
    settings |= {"augment": chain.training.copies}
    settings |= {"embedding": "frames"} if svm else {}
    settings |= {} if chain.frontend else {"feature_type": "imported"}
    for stage in (chain.frontend, chain.hmm, chain.mixtures, chain.embedding):
        settings |= vars(stage.settings) if stage else {}
    if svm:
        settings |= {k: v for k, v in vars(svm).items() if not (svm.tune and k in _TUNED)}
    return settings
