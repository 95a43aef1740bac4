"""Adds a word to models that lack it, from three takes, and prints the table of docs/enrolment.md.

usage: python benchmarks/new_words.py WORK_DIR
"""

import sys
from pathlib import Path

import common
import numpy as np
from common import take

import digitkern

PINS = 20  # of each kind, for each speaker


def accuracy(recognizer, utterances, **options):
    answers = recognizer.recognize_all(utterances, **options)
    return np.mean([answer.text == u.text for answer, u in zip(answers, utterances, strict=True)])


def pins(recognizer, old, new):
    """The share that are wholly right, of strings of four takes with pauses. Each holds one of the
    `new` takes, if there are any."""
    rng, right = np.random.default_rng(0), 0
    for _ in range(PINS):
        said = [old[at] for at in rng.integers(len(old), size=4)]
        if new:
            said[rng.integers(4)] = new[rng.integers(len(new))]
        samples = np.concatenate([np.pad(common.read(u.source), 1200) for u in said])
        samples += 3e-4 * rng.standard_normal(len(samples))
        answer = recognizer.recognize(samples, common.RATE, sequence=True)
        right += answer.text == " ".join(u.text for u in said)
    return right / PINS


def trained(work, corpus, takes, **settings):
    """A model, and the same with the takes' word."""
    before = digitkern.train(common.subset(work / "corpus", corpus), nj=1, **settings)
    return before, before.enrol(common.subset(work / "takes", takes))


def fsdd(work, utterances, speaker, training, testing, **settings):
    """Trains on that many takes of 0 to 8 by the other speakers, and tests on later ones."""
    own = [u for u in utterances if u.speaker == speaker]
    others = [u for u in utterances if u.speaker != speaker]
    corpus = [u for u in others if u.text != "9" and take(u) < training]
    before, after = trained(
        work, corpus, [u for u in own if u.text == "9" and take(u) < 3], **settings
    )
    own = [u for u in own if take(u) >= 50 - testing]
    others = [u for u in others if take(u) >= 50 - testing // 5]
    new, old = ([u for u in own if (u.text == "9") == wanted] for wanted in (True, False))
    theirs = [u for u in others if u.text != "9"]
    return {
        "the new word, by its speaker": [0, accuracy(after, new)],
        "the same with --reject": [0, accuracy(after, new, reject=True)],
        "the new word, by others": [0, accuracy(after, [u for u in others if u.text == "9"])],
        "the old words, by that speaker": [accuracy(r, old) for r in (before, after)],
        "the old words, by others": [accuracy(r, theirs) for r in (before, after)],
        "PINs that hold the new word": [0, pins(after, old, new)],
        "PINs of old words": [pins(r, old, []) for r in (before, after)],
    }


def arabic(work):
    """Each speaker says the new word once, so its three takes are by three people."""
    digits, words = common.arabic("digits", work), common.arabic("other-words", work)
    unseen = sorted({u.speaker for u in digits})[:10]
    new = [u for u in words if u.text == "cancel"]
    before, after = trained(work, [u for u in digits if u.speaker not in unseen], new[:3])
    old = [u for u in digits if u.speaker in unseen]
    return {
        "the new word, by others": [0, accuracy(after, new[3:])],
        "the old words, by unseen speakers": [accuracy(r, old) for r in (before, after)],
    }


def show(name, runs):
    for measure in runs[0]:
        before, after = 100 * np.mean([run[measure] for run in runs], axis=0)
        common.row(name, measure, f"{before:.1f}", f"{after:.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    every = common.fsdd(folder)
    voices = sorted({u.speaker for u in every})
    show("FSDD", [fsdd(folder, every, voice, 20, 30) for voice in voices])
    show("Arabic", [arabic(folder)])
    show("FSDD, encoder", [fsdd(folder, every, "nicolas", 4, 15, encoder="whisper-tiny")])
