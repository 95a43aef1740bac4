"""Writes what transformers' Whisper gives for seeded synthetic inputs, for tests/test_encoder.py.

usage: python tools/make_encoder_reference.py tests/fixtures/whisper.npz

Run it in an environment of its own: pip install torch transformers soxr
"""

import sys

import numpy as np
import soxr
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

REPOSITORY, REVISION = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"


def vowel(rate: int) -> np.ndarray:
    """0.4 s of a gliding buzz with two formants, which swells and fades over faint noise."""
    time = np.arange(round(0.4 * rate)) / rate
    pitch = 110 + 100 * time
    harmonics = np.arange(1, 25)[:, None]
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 150) ** 2) for formant in (600, 1700))
    buzz = (gains * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / rate)).sum(axis=0)
    noise = np.random.default_rng(0).standard_normal(len(time))
    return (0.1 * buzz * np.hanning(len(time)) + 0.003 * noise).astype(np.float32)


@torch.no_grad()
def blocks_2_and_3(encoder: torch.nn.Module, log_mel: np.ndarray) -> np.ndarray:
    """The encoder's own forward pass, told that its input is as long as this one."""
    frames = -(-len(log_mel) // 2)
    table = encoder.embed_positions
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(table.weight[:frames])
    vars(encoder.config)["max_source_positions"] = len(log_mel) / 2  # a half, if the length is odd
    states = encoder(torch.tensor(log_mel.T[None]), output_hidden_states=True).hidden_states
    encoder.embed_positions = table
    normal = [torch.nn.functional.layer_norm(states[n][0], states[n].shape[-1:]) for n in (2, 3)]
    return torch.cat(normal, dim=1).numpy()


def main(path: str) -> None:
    extractor = WhisperFeatureExtractor()
    encoder = WhisperModel.from_pretrained(REPOSITORY, revision=REVISION).encoder.eval()
    values = {"filters": extractor.mel_filters.astype(np.float32)}
    for rate in (8000, 16000):
        samples = values[f"samples_{rate}"] = vowel(rate)
        heard = extractor(
            soxr.resample(samples, rate, 16000), sampling_rate=16000, padding="longest"
        )
        values[f"log_mel_{rate}"] = heard.input_features[0].T
    # The tests repeat the vowel to the same lengths. Long outputs are thinned to a dozen frames.
    for length in (1, 2, 23, 40, 1000):
        frames = blocks_2_and_3(encoder, np.resize(values["log_mel_8000"], (length, 80)))
        chosen = np.unique(np.linspace(0, len(frames) - 1, 12).astype(int))
        values[f"chosen_{length}"], values[f"frames_{length}"] = chosen, frames[chosen]
    np.savez_compressed(path, **values)


if __name__ == "__main__":
    main(*sys.argv[1:])
