"""Writes an evaluation's page and figures, fetching the audio of the worst errors."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from digitkern.base import outputs
from digitkern.base.errors import BadRecording
from digitkern.base.settings import FeatureSettings
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.frontend.spectrum import power_spectrum
from digitkern.scoring import figures, report
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation

_LONGEST_CLIP = 15  # seconds


def write_report(
    path: Path,
    evaluation: Evaluation,
    title: str,
    utterances: Sequence[Utterance],
    reading: audio.Reading,
) -> None:
    settings = FeatureSettings()
    by_id = {utterance.id: utterance for utterance in utterances}

    def clip_of(answer: Answer) -> report.Clip | None:
        if answer.id not in by_id:
            return None
        rate, shift = settings.sample_frequency, settings.shift_seconds
        [(_, samples)] = audio.read_group(
            [by_id[answer.id]], rate, reading, audio.LONGEST_RECORDING
        )
        if isinstance(samples, BadRecording) or not len(samples):
            return None
        samples = samples[: _LONGEST_CLIP * rate]
        figure = figures.spectrogram(power_spectrum(samples, settings), shift, rate, answer)
        wav = io.BytesIO()
        soundfile.write(wav, 0.9 * samples / max(np.abs(samples).max(), 1e-6), rate, format="WAV")
        return report.Clip(figures.render(figure, "png"), wav.getvalue())

    outputs.write_text(path, outputs.REPORT, report.as_html(evaluation, title, clip_of))


def write_figures(folder: Path, evaluation: Evaluation) -> None:
    """Also removes an earlier run's figures for which this evaluation has none."""
    drawn = figures.for_papers(evaluation)
    for name, figure in drawn.items():
        for form in ("pdf", "png"):
            with outputs.writing(folder / f"{name}.{form}", outputs.FIGURE) as stream:
                stream.write(figures.render(figure, form))
    for path, kind in outputs.figure_files(folder):
        if path.stem not in drawn and outputs.is_earlier(path, kind):
            path.unlink()
