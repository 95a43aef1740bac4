from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, check_outputs


@command("export-feats")
@click.argument("archive", type=PATH)
@click.argument("wspecifier")
def main(archive: Path, wspecifier: str) -> None:
    """ARCHIVE holds features or embeddings; perturbed copies are left out. WSPECIFIER is ark:FILE,
    ark,t:FILE, ark:- or ark,scp:ARK,SCP.

    \b
    Example:
      digitkern export-feats train.feats.h5 ark,scp:feats.ark,feats.scp
    """
    from digitkern.corpus.ark import files_written
    from digitkern.store.archives import read_archive
    from digitkern.workflows.exchange import export_features

    check_outputs(files_written(wspecifier), [archive])
    export_features(read_archive(archive), wspecifier)
