"""Accuracy at the defaults, as means over seeds: the tables in docs/accuracy.md.

usage: DIGITKERN_CORPORA=DIR python benchmarks/accuracy.py WORK_DIR [--encoder whisper-tiny]
           [--seeds 0,1,2] [--only PART ...]

A corpus is featurized once for all its folds, which gives the models that `digitkern train` would.
Tests start from audio, through the public API.
"""

import argparse
import csv
import dataclasses
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import common
import conditions
import numpy as np
from common import RATE, read, row, take

from digitkern import Answer, Recognizer
from digitkern.base.parallel import reuse_freed_memory
from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.base.threads import usable_cores
from digitkern.corpus.audio import Reading
from digitkern.corpus.datadir import Utterance
from digitkern.scoring.statistics import calibration_error
from digitkern.scoring.wer import count_errors
from digitkern.workflows.train import Corpus, train, train_with_splices, training_features

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
LISTED = 20_000  # account numbers

Outcomes = dict[str, list]
"""By measure: its answers, which are pooled over folds, or else numbers from 0 to 1."""


class Trainer:
    """Trains on any part of one corpus."""

    def __init__(self, utterances: Sequence[Utterance], recipe: Recipe, seed: int) -> None:
        self.corpus, self.recipe = Corpus(Path("corpus"), utterances), recipe
        self.run = Run(usable_cores(), seed, memo={})
        self.features, self.featurizer = training_features(
            self.corpus, recipe, Reading(), None, self.run
        )

    def __call__(self, chosen: Callable[[Utterance], bool], splice: bool = True) -> Recognizer:
        ids = [u.id for u in self.corpus.utterances if chosen(u)]
        part = self.features.select(np.isin(self.features.index.sources, ids))
        if splice:
            model = train_with_splices(part, self.featurizer, self.corpus, self.recipe, self.run)
        else:
            model = train(part, self.recipe, self.run)
        return Recognizer(model).using(nj=self.run.jobs)

    def stored(self, recognizer: Recognizer, chosen: Callable[[Utterance], bool]) -> list[Answer]:
        """From the features at hand, which spares the encoder a second pass."""
        ids = [u.id for u in self.corpus.utterances if chosen(u)]
        return recognizer.recognize_all(self.features.select(np.isin(self.features.index.ids, ids)))


def credulous(recognizer: Recognizer) -> Recognizer:
    """The same recogniser without its class of other sounds."""
    scorer = recognizer.model.scorer
    classifier = dataclasses.replace(scorer.classifier, other_sounds=None)
    scorer = dataclasses.replace(scorer, classifier=classifier)
    return Recognizer(dataclasses.replace(recognizer.model, scorer=scorer))


def heard(recognizer: Recognizer, sounds: Iterable[tuple[str, np.ndarray]], **options) -> list:
    """The answers for (transcript, samples), each scaled and rounded as a 16-bit file would be."""
    texts, arrays = zip(*sounds, strict=True)
    arrays = [np.round(23000 * x / np.abs(x).max()).astype(np.int16) for x in arrays]
    answers = recognizer.recognize_all(arrays, RATE, **options)
    return [answer.expecting(text) for answer, text in zip(answers, texts, strict=True)]


def changed(utterances: Sequence[Utterance], change: Callable) -> Iterator[tuple[str, np.ndarray]]:
    return ((u.text, change(read(u.source))) for u in utterances)


def spliced(takes: Sequence[Utterance], words: Sequence[str], rng: np.random.Generator):
    """The words with pauses between them, each a random one of the takes."""
    chosen = [rng.choice([u.source for u in takes if u.text == word]) for word in words]
    return " ".join(words), conditions.string_of(list(map(read, chosen)), rng)


def is_wrong(answer: Answer) -> bool:
    return not (answer.correct or answer.text == "<unk>")


def random_digits(count: int, rng: np.random.Generator) -> list[str]:
    return list(map(str, rng.integers(10, size=count)))


def strings(takes: Sequence[Utterance], count: int, rng: np.random.Generator) -> list:
    return [spliced(takes, random_digits(rng.integers(3, 9), rng), rng) for _ in range(count)]


def speakers_of(utterances: Sequence[Utterance]) -> list[str]:
    return sorted({u.speaker for u in utterances})


def an4() -> list[Utterance]:
    folder = common.corpora() / "an4"
    with open(folder / "MANIFEST.tsv") as manifest:
        return [
            Utterance(r["path"], str(folder / r["path"]), r["text"], r["speaker"], split=r["split"])
            for r in csv.DictReader(manifest, delimiter="\t")
        ]


def only_words(utterances: Sequence[Utterance], words: Sequence[str]) -> list[Utterance]:
    return [u for u in utterances if set(u.text.split()) <= set(words)]


def official(fit: Trainer, out: Outcomes, quick: bool) -> None:
    recognizer, rng = fit(lambda u: take(u) >= 5), np.random.default_rng(0)
    test = [u for u in fit.corpus.utterances if take(u) < 5]
    out["FSDD official"] += recognizer.recognize_all(test)
    noises = sorted((common.corpora() / "noise").glob("*.flac"))
    for snr, noise in itertools.product((10, 5) if quick else (20, 10, 5, 0), map(read, noises)):
        noisy = changed(test, lambda x, n=noise, s=snr: conditions.in_noise(x, n, s, rng))
        out[f"FSDD in noise, {snr} dB"] += heard(recognizer, noisy)
    fluent = [
        dataclasses.replace(u, text=" ".join(str(DIGITS.index(word)) for word in u.text.split()))
        for u in only_words(an4(), DIGITS)
    ]
    answers = recognizer.recognize_all(fluent, sequence=True)
    out["FSDD to AN4: word error"] += answers
    out["FSDD to AN4: calibration error"] += answers

    sounds = sorted((common.corpora() / "sounds").rglob("*.flac"))
    for name, options in (("as words", {}), ("as strings", {"sequence": True})):
        for kind, files in (("Other sounds", sounds), ("Machines", noises)):
            answers = recognizer.recognize_all(files, **options)
            out[f"{kind} given a digit, {name}"] += [a.text not in ("", "<unk>") for a in answers]
    voices = [[u for u in test if u.speaker == speaker] for speaker in speakers_of(test)]
    pins = [spliced(own, random_digits(4, rng), rng) for own in voices for _ in range(10)]
    calls = [(text, conditions.between_tones(sound, rng)) for text, sound in pins]
    out["PINs between a beep and a key: word error"] += heard(recognizer, calls, sequence=True)
    if quick:
        return
    busy = changed(test, lambda x: conditions.with_distractions(x, rng))
    out["FSDD official, with a click and a breath"] += heard(recognizer, busy)
    paused = [each for own in voices for each in strings(own, 40, rng)]
    out["FSDD official, strings: word error"] += heard(recognizer, paused, sequence=True)
    few = fit(lambda u: 5 <= take(u) <= 9)
    out["FSDD official, trained on takes 5-9"] += few.recognize_all(test)


def unseen(fit: Trainer, out: Outcomes, quick: bool, work: Path) -> None:
    rng, more = np.random.default_rng(0), np.random.default_rng(1 + fit.run.seed)
    further: Outcomes = defaultdict(list)
    for speaker in speakers_of(fit.corpus.utterances):
        own = [u for u in fit.corpus.utterances if u.speaker == speaker]
        recognizer = fit(lambda u, s=speaker: u.speaker != s)
        answers = recognizer.recognize_all(own)
        out["FSDD unseen"] += answers
        out["FSDD unseen: calibration error"] += answers
        adapted = fit.stored(recognizer.using(adapt=True), own.__contains__)
        out["FSDD unseen, --adapt"] += adapted
        out["FSDD unseen, never refusing"] += fit.stored(credulous(recognizer), own.__contains__)
        if quick:
            valid_answers(recognizer, own, 20, out, rng)
            continue
        rooms = changed(own, lambda x: conditions.in_room(x, rng))
        out["FSDD unseen, simulated rooms and microphones"] += heard(recognizer, rooms)
        groupings = {
            "groups of 20": [f"g{at // 20}" for at in rng.permutation(len(own))],
            "groups that say 3 or 4 digits": [f"g{int(u.text) % 3}" for u in own],
            "groups that say one digit": [u.text for u in own],
        }
        for name, groups in groupings.items():
            regrouped = [
                dataclasses.replace(u, speaker=g) for u, g in zip(own, groups, strict=True)
            ]
            out[f"FSDD unseen, --adapt in {name}"] += recognizer.recognize_all(
                regrouped, adapt=True
            )
        for count in (1, 2):
            takes = common.subset(work / "takes", (u for u in own if take(u) < count))
            answers = recognizer.enrol(takes).recognize_all([u for u in own if take(u) >= 2])
            out[f"FSDD unseen, takes 2-49, enrolled with {count} a word"] += answers
        answers = heard(recognizer, strings(own, 40, rng), sequence=True)
        out["FSDD unseen, strings: word error"] += answers
        out["FSDD unseen, strings: calibration error"] += answers
        valid_answers(recognizer, own, 20, out, rng)
        valid_answers(recognizer, own, 80, further, more)
    out.update({f"{name}, further numbers": found for name, found in further.items()})


def valid_answers(
    recognizer: Recognizer,
    takes: Sequence[Utterance],
    count: int,
    out: Outcomes,
    rng: np.random.Generator,
) -> None:
    """`count` spoken numbers against lists that hold them, lack them, or hold a near miss; and
    half as many cards."""
    numbers = [random_digits(10, rng) for _ in range(count)]
    sounds = [spliced(takes, number, rng) for number in numbers]
    others = [f"{number:010d}" for number in rng.integers(10**10, size=LISTED - len(numbers))]
    near = [[*number] for number in numbers]
    for number, place in zip(near, rng.integers(10, size=len(near)), strict=True):
        number[place] = str((int(number[place]) + rng.integers(1, 10)) % 10)
    out["Account numbers, with no list"] += heard(recognizer, sounds, sequence=True)
    listed = heard(recognizer, sounds, choices=others + list(map("".join, numbers)))
    out["Listed numbers right"] += listed
    answers = heard(recognizer, sounds, choices=others)
    out["Unlisted numbers refused"] += [answer.text == "<unk>" for answer in answers]
    answers = heard(recognizer, sounds, choices=others + list(map("".join, near)))
    out["One digit from a listed number: accepted"] += [a.text != "<unk>" for a in answers]

    cards = [conditions.with_check_digit(random_digits(15, rng)) for _ in range(count // 2)]
    sounds = [spliced(takes, card, rng) for card in cards]
    out["Card numbers, with no check"] += heard(recognizer, sounds, sequence=True)
    answers = heard(recognizer, sounds, check="luhn", num_words=16)
    out["Card numbers, --check luhn"] += answers
    out["Card numbers, --check luhn: another number"] += map(is_wrong, answers)
    wrong = [spliced(takes, [*card[:-1], str((int(card[-1]) + 1) % 10)], rng) for card in cards]
    answers = heard(recognizer, wrong, check="luhn", num_words=16)
    out["Invalid card numbers refused"] += [answer.text == "<unk>" for answer in answers]


def few_voices(fit: Trainer, out: Outcomes) -> None:
    for speaker in speakers_of(fit.corpus.utterances):
        recognizer = fit(lambda u, s=speaker: u.speaker == s and take(u) < 3, splice=False)
        answers = fit.stored(recognizer, lambda u, s=speaker: u.speaker != s and take(u) < 20)
        out["One FSDD speaker's three takes, tested on the other five"] += answers


def other_digits(fit: Trainer, out: Outcomes) -> None:
    """Each fold's scores count from its own typical score, so that one threshold serves all."""
    known, unknown = [], []
    for speaker in speakers_of(fit.corpus.utterances):
        recognizer = fit(lambda u, s=speaker: u.speaker != s and int(u.text) < 7, splice=False)
        typical = recognizer.model.scorer.calibration.typical
        for answer in fit.stored(recognizer, lambda u, s=speaker: u.speaker == s):
            score = -np.inf if answer.reason else answer.words[0].score - typical
            (known if int(answer.reference) < 7 else unknown).append(score)
    threshold = np.sort(known)[len(known) // 20]
    out["Other digits rejected, at 5% of known ones lost"] += list(np.array(unknown) < threshold)


def arabic(work: Path, recipe: Recipe, seed: int, out: Outcomes) -> None:
    digits, others = common.arabic("digits", work), common.arabic("other-words", work)
    fit, rng = Trainer(digits, recipe, seed), np.random.default_rng(0)
    for fold in range(5):

        def held(utterance: Utterance, fold: int = fold) -> bool:
            return (int(utterance.speaker) - 1) % 5 == fold

        recognizer = fit(lambda u: not held(u))
        test, foreign = list(filter(held, digits)), list(filter(held, others))
        answers = recognizer.recognize_all(test)
        out["Arabic unseen"] += answers
        out["Arabic unseen: calibration error"] += answers
        out["Arabic unseen, never refusing"] += fit.stored(credulous(recognizer), held)
        out["Arabic unseen, --adapt"] += fit.stored(recognizer.using(adapt=True), held)
        answers = fit.stored(recognizer.using(reject=True), held)
        out["Arabic unseen, --reject: digits rejected"] += [a.text == "<unk>" for a in answers]
        answers = recognizer.recognize_all(foreign, reject=True)
        out["Arabic unseen, --reject: other words rejected"] += [a.text == "<unk>" for a in answers]
        word_counts(recognizer, test, foreign, out, rng)


def word_counts(
    recognizer: Recognizer,
    digits: Sequence[Utterance],
    others: Sequence[Utterance],
    out: Outcomes,
    rng: np.random.Generator,
) -> None:
    """--num-words 4 on digits (d), alone and among other words (w)."""
    sounds = defaultdict(list)
    for speaker in speakers_of(others) * 3:
        own, chatter = ([u for u in each if u.speaker == speaker] for each in (digits, others))
        words = {"d": recognizer.labels, "w": [u.text for u in chatter]}
        for form in ("dddd", "ddd", "ddddd", "wddd", "wwddddw", "wwdddw", "wwdddddw"):
            said = [str(rng.choice(words[kind])) for kind in form]
            pin = " ".join(word for word in said if word in recognizer.labels)
            sounds[form].append((pin, spliced(own + chatter, said, rng)[1]))
    out["wwddddw: word error"] += heard(recognizer, sounds["wwddddw"], sequence=True)
    for form, calls in sounds.items():
        answers = heard(recognizer, calls, num_words=4)
        out[f"--num-words 4 on {form}: a wrong answer"] += map(is_wrong, answers)
        if form.count("d") == 4:
            out[f"--num-words 4 on {form}: right"] += answers
            out[f"--num-words 4 on {form}: word error"] += answers


def an4_words(recipe: Recipe, seed: int, out: Outcomes) -> None:
    everything = an4()
    recognizer = Trainer([u for u in everything if u.split == "train"], recipe, seed)(bool)
    test = [u for u in everything if u.split == "test"]
    answers = recognizer.recognize_all(test)
    out["AN4: word error"] += answers
    out["AN4: calibration error"] += answers
    model, hmm = recognizer.model, recognizer.model.chain.hmm
    hmm = dataclasses.replace(hmm, settings=dataclasses.replace(hmm.settings, pair_scale=0))
    model = dataclasses.replace(model, chain=dataclasses.replace(model.chain, hmm=hmm))
    out["AN4, --pair-scale 0: word error"] += Recognizer(model).recognize_all(test)


def an4_digits(recipe: Recipe, seed: int, out: Outcomes) -> None:
    digits = only_words(an4(), [*DIGITS, "oh"])
    fit = Trainer(digits, recipe, seed)
    for fold in range(5):
        held = speakers_of(digits)[fold::5]
        recognizer = fit(lambda u, held=held: u.speaker not in held)
        test = [u for u in digits if u.speaker in held]
        answers = recognizer.recognize_all(test)
        out["AN4 digits: word error"] += answers
        out["AN4 digits: calibration error"] += answers
        for utterance in (u for u in test if len(u.text.split()) > 2):
            for name, more in (("one fewer", -1), ("as many", 0), ("one more", 1)):
                count = len(utterance.text.split()) + more
                [answer] = recognizer.recognize_all([utterance], num_words=count)
                out[f"AN4 digits, --num-words {name}: refused"].append(answer.text == "<unk>")


def figure(name: str, outcomes: list) -> float:
    """In percent, but for the calibration error."""
    if name.endswith("word error"):
        return 100 * count_errors((answer.reference, answer.text) for answer in outcomes).rate
    if name.endswith("calibration error"):
        answered = [(a.confidence, a.correct) for a in outcomes if a.confidence]
        return calibration_error(*map(np.array, zip(*answered, strict=True)))
    return 100 * np.mean([each.correct if isinstance(each, Answer) else each for each in outcomes])


def measure(parts: Sequence[str], recipe: Recipe, seed: int, work: Path) -> Outcomes:
    """With the encoder, which is slower, the lesser measures are left out."""
    out: Outcomes = defaultdict(list)
    quick = bool(recipe.features.encoder)
    if {"official", "unseen", "few-voices", "other-digits"} & set(parts):
        fit = Trainer(common.fsdd(work), recipe, seed)
    jobs = {
        "official": lambda: official(fit, out, quick),
        "unseen": lambda: unseen(fit, out, quick, work),
        "few-voices": lambda: few_voices(fit, out),
        "other-digits": lambda: other_digits(fit, out),
        "arabic": lambda: arabic(work, recipe, seed, out),
        "an4": lambda: an4_words(recipe, seed, out),
        "an4-digits": lambda: an4_digits(recipe, seed, out),
    }
    for part in parts:
        jobs[part]()
    return out


PARTS = ["official", "unseen", "few-voices", "other-digits", "arabic", "an4", "an4-digits"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default="")
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    reuse_freed_memory()
    figures = defaultdict(list)
    for seed in map(int, arguments.seeds.split(",")):
        found = measure(
            arguments.only, Recipe.of({"encoder": arguments.encoder}), seed, arguments.work
        )
        for name, outcomes in found.items():
            figures[name].append(figure(name, outcomes))
            print(f"seed {seed}: {name}: {figures[name][-1]:.3f}", file=sys.stderr)
    for name, values in figures.items():
        places = 3 if name.endswith("calibration error") else 2
        row(name, f"{np.mean(values):.{places}f}", ", ".join(f"{v:.{places}f}" for v in values))
