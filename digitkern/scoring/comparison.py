"""A paired comparison of two systems on the same utterances."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from digitkern.scoring import statistics


def compare(
    references: Mapping[str, str],
    first: Mapping[str, str],
    second: Mapping[str, str],
    speakers: Mapping[str, str],
) -> dict[str, Any]:
    """All by id. An utterance that a system did not answer counts as its error."""
    right = {
        key: (first.get(key) == text, second.get(key) == text) for key, text in references.items()
    }
    pairs = Counter(right.values())
    gains = Counter[str]()
    for key, (a, b) in right.items():
        gains[speakers.get(key, "")] += b - a
    by_speaker = (
        statistics.sign_flip_test(np.array(list(gains.values()))) if len(gains) > 1 else None
    )
    return {
        "total": len(right),
        "first_correct": pairs[True, True] + pairs[True, False],
        "second_correct": pairs[True, True] + pairs[False, True],
        "only_first": pairs[True, False],
        "only_second": pairs[False, True],
        "p_value": statistics.mcnemar(pairs[True, False], pairs[False, True]),
        "speaker_p_value": by_speaker,
    }


def as_text(result: Mapping[str, Any], names: tuple[str, str]) -> str:
    total = result["total"]
    lines = [
        f"{name}: {(right := result[f'{side}_correct']) / total:.2%} [ {right} / {total} ], "
        f"alone right on {result[f'only_{side}']}"
        for name, side in zip(names, ("first", "second"), strict=True)
    ]
    tests = {
        "McNemar's exact test": result["p_value"],
        "Sign-flip test over speakers": result["speaker_p_value"],
    }
    for test, p in tests.items():
        if p is not None:
            lines.append(
                f"{test}: p = {p:.3g}, {'significant' if p < 0.05 else 'not significant'} at 5%"
            )
    return "\n".join(lines)
