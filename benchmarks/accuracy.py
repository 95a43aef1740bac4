"""Accuracy at the defaults, through the command line: the table in docs/accuracy.md.

usage: DIGITKERN_CORPORA=DIR python benchmarks/accuracy.py WORK_DIR [--only PART] [train options]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import common
import conditions
import numpy as np
from common import digitkern, made_up, read, result, row, subset, take

from digitkern.corpus.datadir import read_data_dir
from digitkern.scoring.statistics import calibration_error


def percent(*results: dict) -> str:
    return f"{100 * sum(r['correct'] for r in results) / sum(r['total'] for r in results):.2f}"


def word_error(*results: dict) -> str:
    errors = sum(r["wer"] * r["words"] for r in results)
    return f"{100 * errors / sum(r['words'] for r in results):.2f}"


def changed(folder: Path, utterances, change) -> Path:
    return made_up(folder, ((u.id, u.text, u.speaker, change(read(u.source))) for u in utterances))


def strings(folder: Path, utterances, count: int) -> Path:
    """For each speaker, `count` strings of 3 to 8 of that speaker's recordings."""
    rng, made = np.random.default_rng(0), []
    for speaker in sorted({u.speaker for u in utterances}):
        own = [u for u in utterances if u.speaker == speaker]
        for number in range(count):
            words = [own[at] for at in rng.integers(len(own), size=rng.integers(3, 9))]
            sound = conditions.string_of([read(u.source) for u in words], rng)
            made.append((f"{speaker}-{number}", " ".join(u.text for u in words), speaker, sound))
    return made_up(folder, made)


def confidences(model: Path, test: Path) -> list[tuple[float, bool]]:
    said = {u.id: u.text for u in read_data_dir(test)}
    lines = digitkern("recognize", "--json", model, test).splitlines()
    answers = [a for a in map(json.loads, lines) if a["n_best"]]
    return [(a["confidence"], a["label"] == said[a["id"]]) for a in answers]


def calibration(pairs: list[tuple[float, bool]]) -> str:
    return f"{calibration_error(*map(np.array, zip(*pairs, strict=True))):.3f}"


def official(work: Path, options: list[str]) -> None:
    everything, model = common.fsdd(work), work / "official.h5"
    test, rng = read_data_dir(work / "test"), np.random.default_rng(0)
    digitkern("train", *options, work / "train", model)
    row("FSDD official", percent(result("evaluate", model, work / "test")))
    noises = [read(path) for path in sorted((common.corpora() / "noise").glob("*.flac"))]
    for snr in (20, 10, 5, 0):
        results = []
        for noise in noises:
            noisy = changed(
                work / "noisy", test, lambda x, n=noise, s=snr: conditions.in_noise(x, n, s, rng)
            )
            results.append(result("evaluate", model, noisy))
        row(f"FSDD in noise, {snr} dB", percent(*results))
    busy = changed(work / "busy", test, lambda x: conditions.with_distractions(x, rng))
    row("FSDD official, with a click and a breath", percent(result("evaluate", model, busy)))
    spliced = strings(work / "strings", test, 40)
    row(
        "FSDD official, strings: word error",
        word_error(result("evaluate", "--sequence", model, spliced)),
    )
    few = subset(work / "few", (u for u in everything if 5 <= take(u) <= 9))
    digitkern("train", *options, few, model)
    row("FSDD official, trained on takes 5-9", percent(result("evaluate", model, work / "test")))


def unseen(work: Path, options: list[str]) -> None:
    everything, model = common.fsdd(work), work / "fold.h5"
    results, pairs, spliced = defaultdict(list), [], []
    rng = np.random.default_rng(0)
    for speaker in sorted({u.speaker for u in everything}):
        own = [u for u in everything if u.speaker == speaker]
        digitkern(
            "train",
            *options,
            subset(work / "others", (u for u in everything if u.speaker != speaker)),
            model,
        )

        def test(name: str, folder: Path, *flags: str, using: Path = model) -> None:
            results[name].append(result("evaluate", *flags, using, folder))

        whole = subset(work / "own", own)
        test("", whole)
        test(", --adapt", whole, "--adapt")
        pairs += confidences(model, whole)
        test(
            ", simulated rooms and microphones",
            changed(work / "room", own, lambda x: conditions.in_room(x, rng)),
        )
        # Adaptation with other mixes of words: these only regroup the same recordings.
        order = rng.permutation(len(own))
        groupings = {
            "groups of 20": [f"g{at // 20}" for at in order],
            "groups that say 3 or 4 digits": [f"g{int(u.text) % 3}" for u in own],
            "groups that say one digit": [u.text for u in own],
        }
        for name, groups in groupings.items():
            regrouped = (
                type(u)(u.id, u.source, u.text, g) for u, g in zip(own, groups, strict=True)
            )
            test(f", --adapt in {name}", subset(work / "groups", regrouped), "--adapt")
        rest = subset(work / "rest", (u for u in own if take(u) >= 2))
        test(", takes 2-49", rest)
        for count in (1, 2):
            takes = subset(work / "takes", (u for u in own if take(u) < count))
            digitkern("enrol", model, takes, work / "enrolled.h5")
            test(f", takes 2-49, enrolled with {count} a word", rest, using=work / "enrolled.h5")
        spliced.append(result("evaluate", "--sequence", model, strings(work / "strings", own, 40)))
    for name, each in results.items():
        row("FSDD unseen" + name, percent(*each))
    row("FSDD unseen, strings: word error", word_error(*spliced))
    row("FSDD unseen: calibration error", calibration(pairs))


def arabic(work: Path, options: list[str]) -> None:
    digits, others = common.arabic("digits", work), common.arabic("other-words", work)
    results, pairs, model = defaultdict(list), [], work / "fold.h5"
    for fold in range(5):

        def held(utterance, fold: int = fold) -> bool:
            return (int(utterance.speaker) - 1) % 5 == fold

        digitkern(
            "train", *options, subset(work / "others", (u for u in digits if not held(u))), model
        )
        test, foreign = (
            subset(work / "own", filter(held, digits)),
            subset(work / "foreign", filter(held, others)),
        )
        results["plain"].append(result("evaluate", model, test))
        results["adapted"].append(result("evaluate", "--adapt", model, test))
        results["digits"].append(result("evaluate", "--reject", model, test))
        results["foreign"].append(result("evaluate", "--reject", model, foreign))
        pairs += confidences(model, test)
    row("Arabic unseen", percent(*results["plain"]))
    row("Arabic unseen, --adapt", percent(*results["adapted"]))
    row("Arabic unseen: calibration error", calibration(pairs))
    row("Arabic unseen, --reject: other words rejected", percent(*results["foreign"]))
    lost = [{**r, "correct": r["rejected"]} for r in results["digits"]]
    row("Arabic unseen, --reject: digits rejected", percent(*lost))
    row("Arabic unseen, --reject: digits right", percent(*results["digits"]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (official, unseen, arabic)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments, options = parser.parse_known_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(arguments.work, options)
