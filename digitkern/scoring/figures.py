"""Figures for the report and for papers."""

import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from digitkern.base.arrays import Floats
from digitkern.scoring import wer
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import Evaluation
from digitkern.scoring.statistics import error_against_rejection, wilson_interval

# Labels are users' text, never TeX; PDF text stays text.
matplotlib.rcParams.update({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42})

_BLUE = "#2463a8"


def render(figure: Figure, form: str) -> bytes:
    """As "png" or "pdf"."""
    buffer = io.BytesIO()
    undated = {"CreationDate": None} if form == "pdf" else {"Software": None}
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "(Glyph|Matplotlib currently does not support|constrained_layout)"
        )
        figure.savefig(buffer, format=form, dpi=130, metadata=undated)
    return buffer.getvalue()


def confusion(evaluation: Evaluation) -> Figure:
    names, rows = evaluation.confusion
    counts = np.array(rows)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    side = min(16, 2 + 0.35 * len(names))
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="recognised", ylabel="said")
    for row, column in np.argwhere(counts) if len(names) <= 40 else ():
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", c=colour, size=8)
    return figure


def speakers(evaluation: Evaluation) -> Figure:
    """The forty least accurate, with their intervals."""
    worst = sorted(evaluation.speakers.items(), key=lambda pair: pair[1].accuracy)[:40]
    accuracies = np.array([100 * tally.accuracy for _, tally in worst])
    bounds = 100 * np.array([wilson_interval(*tally) for _, tally in worst])
    figure = Figure((5, 1 + 0.22 * len(worst)), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(
        accuracies, range(len(worst)), xerr=np.abs(bounds.T - accuracies), fmt="o", c=_BLUE
    )
    axes.set_yticks(range(len(worst)), [name for name, _ in worst])
    axes.set_xlabel("accuracy (%), with 95% interval")
    return figure


def rejection(evaluation: Evaluation) -> Figure:
    """A single word is rejected by its score, and a string by its confidence."""
    tops = [[w.score for w in answer.words if w.score is not None] for answer in evaluation.answers]
    scores = np.array([min(each, default=-np.inf) for each in tops])
    if evaluation.of_strings:
        scores = np.array([answer.confidence for answer in evaluation.answers])
    correct = np.array([answer.correct for answer in evaluation.answers])
    rejected, error = error_against_rejection(scores, correct)
    figure = Figure((3.4, 3.2), layout="constrained")
    axes = figure.subplots()
    shown = rejected <= 0.5
    axes.plot(100 * rejected[shown], 100 * error[shown], c=_BLUE, clip_on=False)
    axes.set(
        xlabel="rejected, lowest scores first (%)", ylabel="error among the rest (%)", xlim=(0, 50)
    )
    axes.set_ylim(0, max(1, 105 * error[shown].max()))
    axes.grid(alpha=0.3)
    return figure


def for_papers(evaluation: Evaluation) -> dict[str, Figure]:
    figures = {"rejection": rejection(evaluation)}
    if evaluation.pairs:
        figures["confusion"] = confusion(evaluation)
    if evaluation.speakers:
        figures["speakers"] = speakers(evaluation)
    return figures


def spectrogram(power: Floats, shift: float, rate: int, answer: Answer) -> Figure:
    """`power` is (T, bins). What lies outside the answer's words is dimmed, and over a string's
    words stand what was said and what was heard."""
    spans = [(w.start, w.end) for w in answer.words if w.start is not None and w.end is not None]
    decibels = 10 * np.log10(power.T / max(float(power.max()), 1e-30) + 1e-7)
    seconds = len(power) * shift
    figure = Figure((7, 2.1) if answer.is_string else (3.4, 1.7))
    axes = figure.add_axes(
        (0.07, 0.17, 0.91, 0.62) if answer.is_string else (0.11, 0.2, 0.86, 0.76)
    )
    axes.imshow(
        decibels, origin="lower", aspect="auto", cmap="magma", extent=(0, seconds, 0, rate / 2000)
    )
    edges = [0, *(min(time, seconds) for span in spans for time in span), seconds]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        axes.axvspan(start, end, color="white", alpha=0.35, linewidth=0)
    for time in edges[1:-1]:
        axes.axvline(time, c="#22d3ee", linewidth=1.5, clip_on=False)
    if answer.is_string:
        _label_words(axes, answer, spans, seconds)
    axes.tick_params(labelsize=7, length=2, pad=1)
    axes.set_xlim(0, seconds)
    axes.set_xlabel("seconds", size=7, labelpad=0)
    axes.set_ylabel("kHz", size=7, labelpad=1)
    return figure


def _label_words(
    axes: Axes, answer: Answer, spans: list[tuple[float, float]], seconds: float
) -> None:
    """A word that was missed stands between its neighbours."""
    pairs = wer.align(answer.reference.split(), answer.text.split() if spans else [])
    places = [-1, *(at for at, (_, heard) in enumerate(pairs) if heard), len(pairs)]
    middles = np.interp(range(len(pairs)), places, [0, *(sum(s) / 2 for s in spans), seconds])
    style: dict[str, Any] = {
        "size": 8,
        "transform": axes.get_xaxis_transform(),
        "parse_math": False,
    }
    for row, (height, name) in enumerate(((1.22, "said"), (1.08, "heard"))):
        axes.text(0, height, f"{name}  ", ha="right", color="#566070", **style)
        for pair, middle in zip(pairs, middles, strict=True):
            if middle < seconds:
                colour = "black" if pair[0] == pair[1] else "#d64536"
                axes.text(middle, height, pair[row] or "*", ha="center", color=colour, **style)
