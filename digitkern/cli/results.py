"""The forms in which `evaluate`, `crossval` and `recognize` give their results."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from digitkern.base.errors import UserError, listing
from digitkern.base.files import is_stream
from digitkern.base.outputs import (
    REPORT,
    RESULTS_CSV,
    SUSPECTS,
    Output,
    answers_to,
    figure_files,
    write_text,
)
from digitkern.cli.base import gather, option
from digitkern.cli.options import PATH, Number, check_outputs, json_option, log

if TYPE_CHECKING:
    from digitkern.corpus.audio import Reading
    from digitkern.corpus.datadir import Utterance
    from digitkern.recognition.request import Request
    from digitkern.workflows.evaluate import Trial


@dataclass(frozen=True)
class AnswerForm:
    as_json: bool
    ctm: bool
    confidence: bool
    n_best: int | None
    csv: Path | None = field(repr=False)  # no part of a shard's fingerprint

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
    option("--csv", type=PATH, help="Also write a table for a spreadsheet, with a row an answer."),
)


@dataclass(frozen=True)
class ResultFiles:
    """With several seeds or SNRs, each run has files of its own, named for what differs."""

    as_json: bool
    report: Path | None
    figures: Path | None
    csv: Path | None
    hyp: Path | None
    suspects: Path | None
    seeds: Sequence[int | None] = (None,)
    snrs: Sequence[float | None] = (None,)

    def tags(self, seed: int | None, snr: float | None) -> list[str]:
        """What tells this run from the others, such as seed1 and snr10."""
        level = "clean" if snr is None else f"snr{snr:g}"
        return [f"seed{seed}"] * (len(self.seeds) > 1) + [level] * (len(self.snrs) > 1)

    def of_run(self, seed: int | None, snr: float | None) -> "ResultFiles":
        if not (tag := ".".join(self.tags(seed, snr))):
            return self

        def tagged(path: Path | None) -> Path | None:
            if path and (is_stream(path) or path.is_dir()):
                raise UserError(
                    f"each seed and SNR has a file of its own, so {path} must be a file's name"
                )
            return path and path.with_name(f"{path.stem}.{tag}{path.suffix}")

        report, csv, hyp, suspects = map(tagged, (self.report, self.csv, self.hyp, self.suspects))
        figures = self.figures and self.figures / tag
        return ResultFiles(self.as_json, report, figures, csv, hyp, suspects)

    def check(self, inputs: Iterable[Path | str | None], references: Mapping[str, str]) -> None:
        """`references` has the words of each test utterance, by id."""
        planned: list[Output] = []
        for own in itertools.starmap(self.of_run, itertools.product(self.seeds, self.snrs)):
            planned += [(own.report, REPORT), (own.csv, RESULTS_CSV), (own.suspects, SUSPECTS)]
            planned += [(own.hyp, answers_to(lambda: references)), *figure_files(own.figures)]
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
    option(
        "--suspects",
        type=PATH,
        help="Write a CSV table of the labels that may be wrong, to edit and give to mend.",
    ),
)


def present(
    trials: Iterable["Trial"],
    title: str,
    transcripts: Mapping[str, str],
    utterances: Sequence["Utterance"],
    reading: "Reading",
    outputs: ResultFiles,
) -> bool:
    """Prints and writes each run's results as they come; whether some recording got no answer."""
    from digitkern.scoring import grid, text

    by_id, results, failed = {u.id: u for u in utterances}, [], False
    for trial in trials:
        evaluation = trial.evaluation
        seed, snr, tally = evaluation.origin.seed, evaluation.snr, evaluation.tally
        if unanswered := [f"{a.id}: {a.error}" for a in evaluation.answers if a.error]:
            log.warning("no answer, and so an error, for:%s", listing(unanswered))
            failed = True
        name = " ".join(outputs.tags(seed, snr))
        if outputs.as_json:
            click.echo(json.dumps(evaluation.as_json()))
        else:
            shown = text.as_text(evaluation)
            click.echo(f"== {name} ==\n{shown}\n" if name else shown)
        own_title = f"{title}, {name}" if name else title
        _write(trial, own_title, transcripts, by_id, reading, outputs.of_run(seed, snr))
        rates = tally.accuracy, evaluation.errors.rate
        results.append(grid.Result("", 0, {"snr": snr}, seed, tally.total, *rates))
    if len(results) > 1:
        (log.info if outputs.as_json else click.echo)(grid.as_text(grid.tabulate(results)))
    return failed


def _write(
    trial: "Trial",
    title: str,
    transcripts: Mapping[str, str],
    utterances: Mapping[str, "Utterance"],
    reading: "Reading",
    outputs: ResultFiles,
) -> None:
    from digitkern.scoring import suspects, text

    evaluation = trial.evaluation
    if outputs.hyp:
        lines = (f"{a.id} {a.text}".rstrip() + "\n" for a in evaluation.answers)
        write_text(outputs.hyp, answers_to(lambda: transcripts), "".join(lines))
    if outputs.csv:
        write_text(outputs.csv, RESULTS_CSV, "\ufeff" + text.as_csv(evaluation))  # for Excel
    if outputs.suspects:
        table = suspects.as_csv(evaluation, transcripts, utterances)
        write_text(outputs.suspects, SUSPECTS, "\ufeff" + table)
    if outputs.report or outputs.figures:
        from digitkern.workflows.report import write_figures, write_report

        if outputs.report:
            write_report(outputs.report, trial, title, utterances, reading)
        if outputs.figures:
            write_figures(outputs.figures, evaluation)
