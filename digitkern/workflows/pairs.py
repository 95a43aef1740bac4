"""The tables of Sonkamble and Doye: each pair of classes of a one-versus-one model."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from digitkern.base.errors import UserError
from digitkern.base.run import Run
from digitkern.base.spool import Spool
from digitkern.data.archive import Archive
from digitkern.recognition.model import Model
from digitkern.scoring.text import table
from digitkern.training.embed import embed


class Pair(NamedTuple):
    first: str
    second: str
    margin: float
    support_share: float  # bounds the leave-one-out error
    training_error: float
    test_error: float | None  # None if the test has neither class


def pair_results(model: Model, test: Archive) -> list[Pair]:
    classifier = model.svm("pairs").classifier
    if classifier.settings.multiclass != "ovo":
        raise UserError(f"{model.name} is one-versus-rest; train it with --multiclass ovo")
    model.chain.check_same(test.chain, model.name, test.name)
    if not test.chain.embedding:
        test = embed(test.originals, model.chain, Spool, Run())
    test = test.originals
    test = test.select(np.isin(test.index.labels, model.labels))
    wrong, totals = np.zeros((2, classifier.coding.shape[1]), int)
    for label, vector in zip(test.index.labels, test.sequences(), strict=True):
        signs = classifier.coding[model.labels.index(label)]
        [decisions] = classifier.machine.decisions(classifier.scaling(vector))
        wrong += np.where(decisions >= 0, 1, -1) == -signs
        totals += signs != 0
    return [
        Pair(*names, margin, support / count, errors / count, failed / total if total else None)
        for names, (count, support, errors, margin), failed, total in zip(
            combinations(model.labels, 2),
            classifier.problems.tolist(),
            wrong.tolist(),
            totals.tolist(),
            strict=True,
        )
    ]


def as_text(pairs: list[Pair], labels: tuple[str, ...]) -> str:
    """A triangular table of each measure."""
    lines = []
    for measure in Pair._fields[2:]:
        scale, form, unit = (1, ".3f", "") if measure == "margin" else (100, ".1f", " (%)")
        values = {pair[:2]: getattr(pair, measure) for pair in pairs}
        cells = {
            names: "-" if v is None else format(scale * v, form) for names, v in values.items()
        }
        rows = [(a, *(cells.get((a, b), "") for b in labels[1:])) for a in labels[:-1]]
        lines += [
            measure.replace("_", " ").capitalize() + unit,
            *table([("", *labels[1:]), *rows]),
            "",
        ]
    return "\n".join(lines[:-1])
