import json
from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import json_option, log


@command("compare")
@click.argument("ref")
@click.argument("hyp_a")
@click.argument("hyp_b")
@json_option
def main(ref: str, hyp_a: str, hyp_b: str, as_json: bool) -> None:
    """HYP_A and HYP_B are two systems' answers for the utterances of REF, from recognize or --hyp.
    If REF is a data directory, whole speakers are tested too: the fair test for new voices.

    \b
    Example:
      digitkern compare data/all plain.hyp adapted.hyp
    """
    from digitkern.corpus.transcripts import read_hypotheses, read_references, read_speakers
    from digitkern.scoring.comparison import as_text, compare

    references = read_references(ref)
    first, second = (read_hypotheses(name, references) for name in (hyp_a, hyp_b))
    for name, answers in ((hyp_a, first), (hyp_b, second)):
        if absent := len(references.keys() - answers.keys()):
            log.warning("%s lacks %d utterance(s), which count as its errors", name, absent)
    result = compare(references, first, second, read_speakers(Path(ref)))
    click.echo(json.dumps(result) if as_json else as_text(result, (hyp_a, hyp_b)))
