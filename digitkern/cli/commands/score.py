import json

import click

from digitkern.base.errors import UserError, listing
from digitkern.cli.base import command, option
from digitkern.cli.options import json_option


@command("score")
@click.argument("ref")
@click.argument("hyp")
@option(
    "--mode",
    type=click.Choice(["all", "present", "strict"]),
    default="all",
    help="An utterance that HYP lacks counts as deleted, is left out, or is an error.",
)
@option("--text", is_flag=True, hidden=True, expose_value=False)  # compute-wer ignores it too
@json_option
def main(ref: str, hyp: str, mode: str, as_json: bool) -> None:
    """REF and HYP have `id word ...` lines, or are sclite's trn or HTK's MLF. REF may be a data
    directory, and - is standard input. The counts are those of Kaldi's compute-wer.

    \b
    Example:
      digitkern recognize model.h5 data/test | digitkern score data/test/text -
    """
    from digitkern.corpus.transcripts import read_hypotheses, read_references
    from digitkern.scoring.wer import count_errors

    references = read_references(ref)
    hypotheses = read_hypotheses(hyp, references)
    absent = [key for key in references if key not in hypotheses]
    if absent and mode == "strict":
        raise UserError(f"{hyp} has no line for:{listing(absent, 10)}")
    scored = [key for key in references if mode == "all" or key in hypotheses]
    errors = count_errors((references[key], hypotheses.get(key, "")) for key in scored)
    facts = {"wer": errors.rate, **errors._asdict(), "absent": len(absent)}
    click.echo(json.dumps(facts) if as_json else "\n".join(errors.lines(len(absent))))
