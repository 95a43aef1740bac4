"""An evaluation as plain text and as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from digitkern.scoring.evaluation import Evaluation, Tally

_MOST_IN_MATRIX = 40
_ALTERED = re.compile(
    r"0\d+|\d{12,}|\d*[.,]\d+|\d+[eE][-+]?\d+"  # numbers that would not be shown as written
    r"|\d{1,4}[-/:.]\d{1,2}([-/:.]\d{1,4})?"  # dates and times
)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def headline(evaluation: Evaluation) -> list[str]:
    """The accuracy with its intervals, and all that qualifies it."""
    tally, (low, high) = evaluation.tally, evaluation.interval
    lines = [
        f"Accuracy {tally.accuracy:.2%} [ {tally.correct} / {tally.total} ], "
        f"95% interval {low:.2%} to {high:.2%}"
    ]
    if (over_speakers := evaluation.speaker_interval) and over_speakers != (low, high):
        lines[0] += " ({:.2%} to {:.2%} over speakers)".format(*over_speakers)
    if evaluation.of_strings:
        lines.append("Accuracy is of whole strings; labels and confusions count aligned words.")
    if evaluation.snr is not None:
        lines.append(f"Noise was added to the test audio at an SNR of {evaluation.snr:g} dB.")
    if evaluation.frame_accuracy is not None:
        lines.append(f"Frame accuracy {evaluation.frame_accuracy:.2%}")
    lines.append(evaluation.protocol.description)
    if evaluation.adapted:
        lines.append(
            f"{evaluation.adapted} of {tally.total} answers were adapted to their speaker's "
            "unlabelled recordings."
        )
    if unanswered := sum(bool(answer.error) for answer in evaluation.answers):
        lines.append(f"{unanswered} recording(s) got no answer and count as errors.")
    if evaluation.skipped:
        lines.append(
            f"{len(evaluation.skipped)} bad recording(s) were skipped and are not in the total."
        )
    return lines


def breakdowns(evaluation: Evaluation) -> dict[str, Mapping[str, Tally]]:
    folds = {str(number): Tally.of(fold) for number, fold in enumerate(evaluation.folds, 1)}
    every = {"fold": folds, "speaker": evaluation.speakers, "label": evaluation.labels}
    return {title: tallies for title, tallies in every.items() if tallies}


def as_text(evaluation: Evaluation) -> str:
    lines = headline(evaluation)
    for title, tallies in breakdowns(evaluation).items():
        rows = [(name, t.correct, t.total, f"{t.accuracy:.2%}") for name, t in tallies.items()]
        lines += ["", *table([(title, "correct", "total", "accuracy"), *rows])]
    names, matrix = evaluation.confusion
    if len(names) > _MOST_IN_MATRIX:
        lines += ["", "The confusion matrix is too wide to print; see --json or --report."]
    elif names:
        said = [
            (n, *(c or "." for c in row)) for n, row in zip(names, matrix, strict=True) if any(row)
        ]
        lines += [
            "",
            "Confusion matrix (rows: said; columns: recognised)",
            *table([("", *names), *said]),
        ]
    absent = sum(bool(answer.error) for answer in evaluation.answers)
    # Recipes find the score with `grep WER`, which a label such as POWER must not match.
    return "\n".join([*evaluation.errors.lines(absent), *(s.replace("WER", "Wer") for s in lines)])


def as_csv(evaluation: Evaluation) -> str:
    """A row for each utterance."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["id", "speaker", "reference", "hypothesis", "correct", "confidence"])
    for a in evaluation.answers:
        texts = map(inert, (a.id, a.speaker, a.reference, a.text))
        writer.writerow([*texts, int(a.correct), f"{a.confidence:.4f}"])
    return buffer.getvalue()


def inert(text: str) -> str:
    """Text that a spreadsheet will neither run as a formula nor rewrite, as it would 007."""
    risky = text.startswith(("=", "+", "-", "@", "\t", "\r", "'")) or _ALTERED.fullmatch(text)
    return "'" + text if risky else text
