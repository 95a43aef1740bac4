"""Live recognition against the same strings as files: agreement, delay, CPU time and memory.

    python benchmarks/live.py MODEL DATA [--minutes 5] [--snr 20] [--noise FILE]

DATA is a data directory. Single words are joined into PINs with pauses of up to 0.6 s, and longer
transcripts are taken as they are. The background changes its level and colour every 20 s or so.
"""

import argparse
import resource
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import digitkern
from digitkern.corpus.audio import Reading, read_samples
from digitkern.corpus.datadir import read_data_dir

RATE, BLOCK = 8000, 160


def speech(utterance):
    """Its samples from the first sound to the last, at one level."""
    samples = read_samples(utterance.source, RATE, Reading(), 120)
    samples = samples - samples.mean()
    power = np.convolve(samples**2, np.ones(BLOCK), "same")
    loud = np.flatnonzero(power > max(power.max() / 1000, 4 * np.quantile(power, 0.02)))
    samples = samples[loud[0] : loud[-1]] if len(loud) > 2 * BLOCK else samples
    return 0.05 * samples / samples.std()


def strings(data, random):
    """Without end: (samples, text)."""
    voices = defaultdict(list)
    for utterance in read_data_dir(data):
        voices[utterance.speaker].append(utterance)
    while True:
        own = voices[random.choice(sorted(voices))]
        chosen = [own[at] for at in random.integers(len(own), size=4)]
        if any(" " in each.text for each in own):
            chosen = chosen[:1]
        parts = [
            part
            for each in chosen
            for part in (np.zeros(int(random.uniform(0.05, 0.6) * RATE)), speech(each))
        ]
        yield np.concatenate(parts[1:]), " ".join(each.text for each in chosen)


def scenes(arguments):
    """Without end: a string between two silences, in noise; where it starts and ends; its text."""
    random = np.random.default_rng(0)
    recorded = arguments.noise and read_samples(arguments.noise, RATE, Reading(), 3600)
    for count, (samples, text) in enumerate(strings(arguments.data, random)):
        if count % 4 == 0:
            level = 0.05 * 10 ** (-(arguments.snr + random.uniform(0, 20)) / 20)
            colour = random.uniform(0, 0.9) ** np.arange(30)
        before = int(random.uniform(0.5, 2) * RATE)
        scene = np.pad(samples, (before, RATE))
        noise = np.convolve(random.standard_normal(len(scene)), colour, "same")
        if arguments.noise:
            noise = np.resize(np.roll(recorded, random.integers(len(recorded))), len(scene))
        yield scene + level * noise / noise.std(), before, before + len(samples), text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--snr", type=float, default=20, help="in dB, at the worst")
    parser.add_argument("--noise", help="a recording to use in place of made-up noise")
    arguments = parser.parse_args()
    recognizer = digitkern.load(arguments.model).using(sequence=True)
    stream, fed, busy = recognizer.stream(RATE), 0, 0.0
    rows, delays, waits, memory = [], [], [], []
    for scene, _, end, text in scenes(arguments):
        lines = []
        for at in range(0, len(scene), BLOCK):
            began = time.process_time()
            answers = stream.feed(scene[at : at + BLOCK])
            busy += (spent := time.process_time() - began)
            lines += [answer.text for answer in answers]
            if answers and at > end:
                delays.append((at + BLOCK - end) / RATE)
                waits.append(spent)
        as_file = recognizer.recognize(scene, RATE).text
        rows.append([len(lines) == 1, lines == [as_file], " ".join(lines) == as_file])
        rows[-1] += [lines == [text], as_file == text]
        memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        if (fed := fed + len(scene)) > arguments.minutes * 60 * RATE:
            break
    print(
        "{} strings: on one line {:.1%}, as the file {:.1%} (words alone {:.1%}), "
        "right live {:.1%}, right as a file {:.1%}".format(len(rows), *np.mean(rows, axis=0))
    )
    print(
        "delay in audio: median {:.2f} s, 95% {:.2f} s, most {:.2f} s; ".format(
            *np.quantile(delays, [0.5, 0.95, 1])
        )
        + f"within 0.7 s {np.mean(np.array(delays) <= 0.7):.1%}; "
        + f"then at most {1000 * max(waits):.0f} ms of work"
    )
    print(
        f"{busy * RATE / fed:.1%} of a core; peak memory {memory[len(memory) // 10]:.0f} MB "
        f"after a tenth of the time, and {memory[-1]:.0f} MB at the end"
    )


if __name__ == "__main__":
    main()
