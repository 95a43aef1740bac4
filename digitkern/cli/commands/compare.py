import json
from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import json_option


def _sides(hyps: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(hyps) == 2 and "vs" not in hyps:
        return hyps[:1], hyps[1:]
    if hyps.count("vs") != 1 or not 0 < (place := hyps.index("vs")) < len(hyps) - 1:
        raise click.UsageError("Give two files of answers, or two lists with vs between them.")
    sides = hyps[:place], hyps[place + 1 :]
    if any(len(set(side)) < len(side) for side in sides):
        raise click.UsageError("A list names one file twice; give one file for each seed.")
    return sides


@command("compare")
@click.argument("ref")
@click.argument("hyps", metavar="HYP_A... [vs] HYP_B...", nargs=-1, required=True)
@json_option
def main(ref: str, hyps: tuple[str, ...], as_json: bool) -> None:
    """HYP_A and HYP_B are two systems' answers for the utterances of REF, in any form that score
    reads. To pool seeds, give each system's files, with the word vs between the two lists. If REF
    is a data directory, whole speakers are tested too: the fair test for new voices.

    \b
    Examples:
      digitkern compare data/all plain.hyp adapted.hyp
      digitkern compare data/all linear.*.hyp vs rbf.*.hyp
    """
    from digitkern.corpus.transcripts import read_references, read_runs, read_speakers
    from digitkern.scoring.comparison import as_text, compare

    sides, references = _sides(hyps), read_references(ref)
    first, second = (read_runs(side, references) for side in sides)
    result = compare(references, first, second, read_speakers(Path(ref)))
    a, b = (side[0] + (f" and {len(side) - 1} more" if side[1:] else "") for side in sides)
    click.echo(json.dumps(result) if as_json else as_text(result, (a, b)))
