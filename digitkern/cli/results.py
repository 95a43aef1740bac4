"""The forms in which `evaluate`, `crossval` and `recognize` give their results."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.errors import listing
from digitkern.base.outputs import REPORT, RESULTS_CSV, answers_to, figure_files, write_text
from digitkern.cli.base import gather, option
from digitkern.cli.options import PATH, Number, check_outputs, json_option, log

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.corpus.datadir import Utterance
    from digitkern.recognition.request import Request
    from digitkern.scoring.evaluation import Evaluation


@dataclass(frozen=True)
class AnswerForm:
    as_json: bool
    ctm: bool
    confidence: bool
    n_best: int | None

    def __post_init__(self) -> None:
        if self.ctm and self.as_json:
            raise click.UsageError("Give --ctm or --json, not both.")

    def extend(self, request: "Request") -> "Request":
        """`request`, asking also for what this form prints."""
        return replace(request, n_best=self.n_best or 1, sequence=request.sequence or self.ctm)


form_options = gather(
    "form",
    AnswerForm,
    option("--confidence", is_flag=True, help="Print each label's probability after it."),
    option(
        "--n-best",
        type=Number(int, 1, 1000),
        help="Print this many labels, with probabilities; for a string, a line a reading.",
    ),
    option("--json", "as_json", is_flag=True, help="Print JSON Lines."),
    option(
        "--ctm", is_flag=True, help="Print each word's times and confidence; implies --sequence."
    ),
)


@dataclass(frozen=True)
class ResultFiles:
    as_json: bool
    report: Path | None
    figures: Path | None
    csv: Path | None
    hyp: Path | None

    def check(self, inputs: Iterable[Path | str], references: Mapping[str, str]) -> None:
        """`references` has the words of each test utterance, by id."""
        hyp = self.hyp, answers_to(lambda: references)
        planned = [(self.report, REPORT), (self.csv, RESULTS_CSV), hyp, *figure_files(self.figures)]
        check_outputs(planned, inputs)


result_options = gather(
    "outputs",
    ResultFiles,
    json_option,
    option(
        "--report", type=PATH, help="Write an HTML page, with the audio of the worst errors in it."
    ),
    option("--figures", type=PATH, help="Write figures, as PDF and PNG, into this folder."),
    option("--csv", type=PATH, help="Write each utterance's result."),
    option(
        "--hyp", type=PATH, help="Write the answers as `id label` lines, for score and compare."
    ),
)


def present(
    evaluation: "Evaluation",
    title: str,
    utterances: Sequence["Utterance"],
    reading: "Reading",
    outputs: ResultFiles,
) -> None:
    from digitkern.scoring import text

    if unanswered := [f"{a.id}: {a.error}" for a in evaluation.answers if a.error]:
        log.warning("no answer, and so an error, for:%s", listing(unanswered))
    click.echo(json.dumps(evaluation.as_json()) if outputs.as_json else text.as_text(evaluation))
    if outputs.hyp:
        lines = (f"{a.id} {a.text}".rstrip() + "\n" for a in evaluation.answers)
        kind = answers_to(lambda: {a.id: a.reference for a in evaluation.answers})
        write_text(outputs.hyp, kind, "".join(lines))
    if outputs.csv:
        write_text(outputs.csv, RESULTS_CSV, "\ufeff" + text.as_csv(evaluation))  # for Excel
    if outputs.report or outputs.figures:
        from digitkern.workflows.report import write_figures, write_report

        if outputs.report:
            write_report(outputs.report, evaluation, title, utterances, reading)
        if outputs.figures:
            write_figures(outputs.figures, evaluation)
