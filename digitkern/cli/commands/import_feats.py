from pathlib import Path

import click

from digitkern.cli.base import command
from digitkern.cli.options import PATH, check_output, log


@command("import-feats")
@click.argument("source")
@click.argument("data_dir", type=PATH)
@click.argument("feats", type=PATH)
def main(source: str, data_dir: Path, feats: Path) -> None:
    """SOURCE is ark:FILE, ark:- or scp:FILE, in binary, text or compressed form; or an .npz file
    or a folder of .npy files, with a (frames, values) matrix for each utterance. DATA_DIR gives
    `text` and `utt2spk`. A model trained on imported features cannot read audio.

    \b
    Examples:
      digitkern import-feats scp:data/train/feats.scp data/train train.feats.h5
      digitkern import-feats train.npz data/train train.feats.h5
    """
    from digitkern.corpus.ark import files_read
    from digitkern.corpus.datadir import input_paths
    from digitkern.store.archives import write_archive
    from digitkern.workflows.exchange import import_features

    check_output(feats, "features", [*files_read(source), *input_paths(data_dir, [])])
    archive = write_archive(feats, "features", lambda sink: import_features(source, data_dir, sink))
    log.info("wrote %s: %d utterances", feats, len(archive))
