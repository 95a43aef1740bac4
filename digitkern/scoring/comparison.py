"""A paired comparison of two systems on the same utterances, each over one or more seeds."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from digitkern.scoring import statistics

_TESTS = {
    "speaker_p_value": "Sign-flip test over speakers",
    "seed_p_value": "Welch's t-test over seeds",
}


def compare(
    references: Mapping[str, str],
    first: Iterable[Mapping[str, str]],
    second: Iterable[Mapping[str, str]],
    speakers: Mapping[str, str],
) -> dict[str, Any]:
    """All by id, with a system's answers for each seed. An absent answer counts as an error.

    Seeds repeat the same recordings, so they do not add to their number: each recording counts
    once, with the share of the seeds that got it right.
    """
    a, b = (  # (seeds, utterances)
        np.array([[run.get(key) == text for key, text in references.items()] for run in side])
        for side in (first, second)
    )
    gains = b.sum(axis=0) * len(a) - a.sum(axis=0) * len(b)
    _, owners = np.unique([speakers.get(key, "") for key in references], return_inverse=True)
    by_speaker = np.bincount(owners, gains).astype(int)
    only = int((gains < 0).sum()), int((gains > 0).sum())
    single = len(a) == len(b) == 1
    return {
        "total": len(references),
        "first_correct": int(a.sum()) if len(a) == 1 else a.sum() / len(a),
        "second_correct": int(b.sum()) if len(b) == 1 else b.sum() / len(b),
        "first_accuracies": a.mean(axis=1).tolist(),
        "second_accuracies": b.mean(axis=1).tolist(),
        "only_first": only[0],
        "only_second": only[1],
        "p_value": statistics.mcnemar(*only) if single else statistics.sign_flip_test(gains),
        "speaker_p_value": statistics.sign_flip_test(by_speaker) if owners.any() else None,
        "seed_p_value": statistics.welch_test(a.sum(axis=1), b.sum(axis=1)),
    }


def as_text(result: Mapping[str, Any], names: tuple[str, str]) -> str:
    single = len(result["first_accuracies"]) == len(result["second_accuracies"]) == 1
    lines = []
    for name, side in zip(names, ("first", "second"), strict=True):
        mean, spread = statistics.mean_and_spread(runs := result[f"{side}_accuracies"])
        detail = (
            f"[ {result[f'{side}_correct']} / {result['total']} ]"
            if spread is None
            else f"(mean of {len(runs)} seeds, standard deviation {100 * spread:.2f})"
        )
        better = "alone right" if single else "more often right"
        lines.append(f"{name}: {mean:.2%} {detail}, {better} on {result[f'only_{side}']}")
    paired = "McNemar's exact test" if single else "Sign-flip test over recordings"
    for key, test in {"p_value": paired, **_TESTS}.items():
        if (p := result[key]) is not None:
            lines.append(
                f"{test}: p = {p:.3g}, {'significant' if p < 0.05 else 'not significant'} at 5%"
            )
    return "\n".join(lines)
