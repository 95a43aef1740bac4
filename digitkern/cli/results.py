"""The outputs that `evaluate` and `crossval` share."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from digitkern.base.errors import listing
from digitkern.base.files import write_text
from digitkern.cli.base import option, together
from digitkern.cli.options import PATH, Values, json_option, log, reading_of

if TYPE_CHECKING:
    from digitkern.corpus.datadir import Utterance
    from digitkern.frontend.features import FrontEnd
    from digitkern.scoring.evaluation import Evaluation

FILES = ("report", "csv", "hyp")

result_options = together(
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
    frontend: "FrontEnd | None",
    values: Values,
) -> None:
    from digitkern.scoring import text

    if unanswered := [f"{a.id}: {a.problem}" for a in evaluation.answers if a.problem]:
        log.warning("no answer, and so an error, for:%s", listing(unanswered))
    click.echo(json.dumps(evaluation.as_json()) if values["as_json"] else text.as_text(evaluation))
    if values["hyp"]:
        lines = (f"{a.id} {a.hypothesis}".rstrip() + "\n" for a in evaluation.answers)
        write_text(values["hyp"], "".join(lines))
    if values["csv"]:
        write_text(values["csv"], "\ufeff" + text.as_csv(evaluation))  # Excel needs the mark
    if values["report"] or values["figures"]:
        from digitkern.workflows.report import write_figures, write_report

        if values["report"]:
            write_report(
                values["report"], evaluation, title, utterances, frontend, reading_of(values)
            )
        if values["figures"]:
            write_figures(values["figures"], evaluation)
