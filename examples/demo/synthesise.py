"""Makes the synthetic corpus in recordings/: English digits in many espeak-ng voices.

usage: python examples/demo/synthesise.py    (needs espeak-ng on PATH)

It shows that the commands work. It is not human speech, so accuracy on it means nothing.
"""

import io
import subprocess
from pathlib import Path

import soundfile
import soxr

RATE = 8000
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
ACCENTS = ["en-us", "en", "en-gb-x-rp", "en-us-nyc"]
VARIANTS = ["m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m6", "f5", "m7", "klatt"]
TAKES = [(150, 40), (175, 50), (200, 60)]  # words a minute, and pitch


def main() -> None:
    folder = Path(__file__).with_name("recordings")
    folder.mkdir(exist_ok=True)
    for number, variant in enumerate(VARIANTS):
        voice = f"{ACCENTS[number // 3]}+{variant}"
        for digit, word in enumerate(WORDS):
            for take, (speed, pitch) in enumerate(TAKES):
                line = [
                    "espeak-ng",
                    "--stdout",
                    "-v",
                    voice,
                    "-s",
                    str(speed),
                    "-p",
                    str(pitch),
                    word,
                ]
                wav = subprocess.run(line, capture_output=True, check=True).stdout
                samples, rate = soundfile.read(io.BytesIO(wav))
                sound = 0.8 * soxr.resample(samples, rate, RATE)
                soundfile.write(folder / f"{digit}_{variant}_{take}.flac", sound, RATE)


if __name__ == "__main__":
    main()
