from pathlib import Path

import click

from digitkern.base.run import Run
from digitkern.cli.base import command, option
from digitkern.cli.options import PATH, check_outputs, log, run_options, seed_option, shard_option
from digitkern.data.shards import Shard


@command("align")
@click.argument("hmm", type=PATH)
@click.argument("feats", type=PATH, nargs=-1, required=True)
@click.argument("words", type=PATH)
@option("--ctm", type=PATH, help="Also write each word's times to this file.")
@shard_option
@run_options(seed_option)
def main(
    hmm: Path, feats: tuple[Path, ...], words: Path, ctm: Path | None, shard: Shard | None, run: Run
) -> None:
    """WORDS is FEATS with the span of each word, which train-gmm and fisher-embed take as they take
    isolated words. An utterance that does not fit its transcript is named and left out.

    \b
    Example:
      digitkern align --ctm train.ctm hmm.h5 train.feats.h5 train.words.h5
    """
    from digitkern.base import outputs
    from digitkern.scoring.lines import alignment_ctm
    from digitkern.store import archives, hdf, models
    from digitkern.training.align import align

    check_outputs([(words, hdf.output_kind("features")), (ctm, outputs.ALIGNMENT)], [hmm, *feats])
    chain, features = models.read_hmm(hmm), archives.read_part(feats, "features", shard)
    chain.check_same(features.chain, str(hmm), features.name)
    archives.check_not_unaligned(words)
    aligned = archives.write_archive(words, "features", align(chain, features, run).copy_to)
    if ctm:
        outputs.write_text(ctm, outputs.ALIGNMENT, alignment_ctm(aligned))
    log.info(
        "wrote %s: %d of %d utterances", words, len(aligned.originals), len(features.originals)
    )
