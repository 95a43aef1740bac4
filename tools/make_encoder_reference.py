"""Writes what transformers' Whisper gives for seeded synthetic inputs, for tests/test_encoder.py.

usage: python tools/make_encoder_reference.py tests/fixtures/whisper.npz

Run it in an environment of its own: pip install torch transformers soxr
"""

import sys

import numpy as np
import soxr
import torch
from torch.nn.functional import gelu, layer_norm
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
def frames_of(encoder: torch.nn.Module, log_mel: np.ndarray) -> np.ndarray:
    """The encoder's own layers on one sequence: 36 silent frames, and then the input's.

    A mask hides the input from the silent frames, and makes each of them count five times for it.
    """

    def convolved(bands: torch.Tensor) -> torch.Tensor:
        return gelu(encoder.conv2(gelu(encoder.conv1(bands.T[None]))))[0].T

    positions = encoder.embed_positions.weight
    silence = (convolved(torch.full((20, 80), -0.85))[5] + positions)[::42]
    speech, silent = convolved(torch.tensor(log_mel)), len(silence)
    hidden = torch.cat([silence, speech + positions[80 : 80 + len(speech)]])[None]
    mask = torch.zeros(hidden.shape[1], hidden.shape[1])
    mask[:silent, silent:], mask[silent:, :silent] = -torch.inf, np.log(5)
    outputs = []
    for layer in encoder.layers:
        hidden = layer(hidden, mask[None, None])
        outputs.append(layer_norm(hidden[0, silent:], hidden.shape[-1:]))
    return torch.cat([torch.stack(outputs[:3]).mean(dim=0), outputs[3]], dim=1).numpy()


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
        frames = frames_of(encoder, np.resize(values["log_mel_8000"], (length, 80)))
        chosen = np.unique(np.linspace(0, len(frames) - 1, 12).astype(int))
        values[f"chosen_{length}"], values[f"frames_{length}"] = chosen, frames[chosen]
    np.savez_compressed(path, **values)


if __name__ == "__main__":
    main(*sys.argv[1:])
