"""Writes an evaluation's page and figures, fetching the audio of the worst errors."""

import io
from collections.abc import Mapping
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
from digitkern.workflows.evaluate import Trial

_LONGEST_CLIP = 15  # seconds


def write_report(
    path: Path,
    trial: Trial,
    title: str,
    utterances: Mapping[str, Utterance],
    reading: audio.Reading,
) -> None:
    """The audio is as the model heard it, with any noise that was added."""
    evaluation, mixer = trial
    settings = FeatureSettings(sample_frequency=mixer.rate) if mixer else FeatureSettings()
    rate, shift = settings.sample_frequency, settings.shift_seconds

    def clip_of(answer: Answer) -> report.Clip:
        if not (utterance := utterances.get(answer.id)):
            return report.Clip()
        [(_, samples)] = audio.read_group([utterance], rate, reading, audio.LONGEST_RECORDING)
        if isinstance(samples, BadRecording) or not len(samples):
            return report.Clip(_place(utterance))
        samples = mixer(samples) if mixer else samples
        cut = f" (the first {_LONGEST_CLIP} s of it)" * (len(samples) > _LONGEST_CLIP * rate)
        samples = samples[: _LONGEST_CLIP * rate]
        figure = figures.spectrogram(power_spectrum(samples, settings), shift, rate, answer)
        wav = io.BytesIO()
        soundfile.write(wav, 0.9 * samples / max(np.abs(samples).max(), 1e-6), rate, format="WAV")
        return report.Clip(_place(utterance) + cut, figures.render(figure, "png"), wav.getvalue())

    outputs.write_text(path, outputs.REPORT, report.as_html(evaluation, title, clip_of))


def _place(utterance: Utterance) -> str:
    if not (segment := utterance.segment):
        return utterance.source
    end = "the end" if segment.end is None else f"{segment.end:.2f} s"
    return f"{utterance.source}, from {segment.start:.2f} s to {end}"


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
