"""The encoder's speed on one core: against its matrix products alone, and against Whisper tiny.

usage: DIGITKERN_CORPORA=DIR python benchmarks/encoder.py MODEL [WORDS]

MODEL is from `train --encoder whisper-tiny`.
WORDS is how many of FSDD's test takes both systems hear (60). The peers:
  pip install torch transformers
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common
import numpy as np
import soxr
import threadpoolctl
import torch
from common import RATE, medians, row
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import digitkern
from digitkern.base.parallel import reuse_freed_memory
from digitkern.corpus.weights import RELEASES, fetch_encoder
from digitkern.numerics.whisper import BANDS, STRIDE, Encoder, encode

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def products(encoder: Encoder, count: int, frames: int) -> Callable[[], None]:
    """The matrix products of `count` utterances, with no padding and no output to allocate."""
    random = partial(np.random.default_rng(0).random, dtype=np.float32)
    conv1, conv2, _, blocks = encoder.layers
    rows = count * frames
    sizes = [(STRIDE * rows, conv1), (rows, conv2)]
    sizes += [(rows, layer) for block in blocks for layer in block]
    pairs = [(random((n, layer.weight.shape[1])), layer.weight.T) for n, layer in sizes]
    heads, keys = count * len(conv1.bias) // 64, frames + encoder.silence[0].shape[2]
    pairs += len(blocks) * [
        (random((heads, frames, 64)), random((heads, 64, keys))),
        (random((heads, frames, keys)), random((heads, keys, 64))),
    ]
    outputs = [left @ right for left, right in pairs]

    def multiply() -> None:
        for (left, right), out in zip(pairs, outputs, strict=True):
            np.matmul(left, right, out=out)

    return multiply


def against_products(encoder: Encoder) -> None:
    row("Batch", "Forward pass", "Its matrix products", "Ratio")
    row(*["---"] * 4)
    for count, seconds in ((64, 0.6), (12, 3.0)):
        length = round(100 * seconds)
        log_mels = list(np.random.default_rng(0).random((count, length, BANDS), np.float32))
        floor = products(encoder, count, length // STRIDE)
        ours, least = medians([partial(encode, encoder, log_mels), floor], 7)
        times = (f"{1000 * taken / count:.1f} ms each" for taken in (ours, least))
        row(f"{count} of {seconds} s", *times, f"{ours / least:.2f}")


def whisper_chooser() -> Callable[[list[Path]], list[int]]:
    """Whisper tiny at its cheapest: one step of the decoder, which picks the likeliest digit."""
    release = RELEASES["whisper-tiny"]
    source = {"pretrained_model_name_or_path": release.repository, "revision": release.revision}
    processor = WhisperProcessor.from_pretrained(**source)
    model = WhisperForConditionalGeneration.from_pretrained(**source).eval()
    tokenizer = processor.tokenizer
    prompt = tokenizer.convert_tokens_to_ids(
        ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    )
    spellings = [
        [
            tokenizer.encode(f" {word}", add_special_tokens=False)[0]
            for word in (digit, name, name.title())
        ]
        for digit, name in enumerate(NAMES)
    ]

    @torch.inference_mode()
    def choose(paths: list[Path]) -> list[int]:
        answers = []
        for start in range(0, len(paths), 4):
            sounds = [soxr.resample(common.read(path), RATE, 16000) for path in paths[start:][:4]]
            padded = processor(sounds, sampling_rate=16000, return_tensors="pt").input_features
            logits = model(padded, decoder_input_ids=torch.tensor([prompt] * len(sounds))).logits
            answers += logits[:, -1, torch.tensor(spellings)].logsumexp(2).argmax(1).tolist()
        return answers

    return choose


def against_whisper(model: str, count: int) -> None:
    takes = sorted((common.corpora() / "fsdd/recordings").glob("*_[0-4].wav"))
    paths = [takes[index] for index in np.random.default_rng(0).permutation(len(takes))[:count]]
    choose, answers = whisper_chooser(), {}
    # Each job takes the same files, and is timed in turn with the peer.
    jobs = {"digitkern": partial(digitkern.load(model).using(nj=1).recognize_all, paths)}
    *ours, peer = medians(
        [*jobs.values(), lambda: answers.update(zip(paths, choose(paths), strict=True))], 1
    )
    right = sum(path.name[0] == str(answer) for path, answer in answers.items())
    row(f"{len(paths)} words", "Time for a word", "Times as fast as Whisper tiny")
    row(*["---"] * 3)
    for name, taken in zip([*jobs, f"Whisper tiny ({right} right)"], [*ours, peer], strict=True):
        row(name, f"{1000 * taken / len(paths):.1f} ms", f"{peer / taken:.0f}")


def main(model: str, words: str = "60") -> None:
    reuse_freed_memory()
    torch.set_num_threads(1)
    encoder = fetch_encoder("whisper-tiny")
    with threadpoolctl.threadpool_limits(1):
        against_products(encoder)
        print()
        against_whisper(model, int(words))


if __name__ == "__main__":
    main(*sys.argv[1:])
