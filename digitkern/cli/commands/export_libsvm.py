from pathlib import Path

import click

from digitkern.base.settings import SvmSettings
from digitkern.cli.base import command, option
from digitkern.cli.options import (
    PATH,
    check_outputs,
    log,
    settings_options,
)


@command("export-libsvm")
@click.argument("emb", type=PATH)
@click.argument("text", type=PATH)
@option(
    "--train", type=PATH, help="The training embeddings, when EMB is a test set.  [default: EMB]"
)
@option(
    "--precomputed",
    is_flag=True,
    help="Write the kernel with each training vector, for svm-train -t 4.",
)
@settings_options(SvmSettings, only=["kernel", "degree", "gamma", "scale"])
def main(
    emb: Path, text: Path, train: Path | None, precomputed: bool, settings: SvmSettings
) -> None:
    """Writes a line for each vector to TEXT, their ids to TEXT.ids, and the labels' numbers to
    TEXT.labels. The training embeddings decide the scaling and those numbers.

    \b
    Examples:
      digitkern export-libsvm train.emb.h5 train.txt
      digitkern export-libsvm --train train.emb.h5 test.emb.h5 test.txt
    """
    from digitkern.store.archives import read_archives
    from digitkern.workflows.exchange import export_libsvm, libsvm_files

    if settings.kernel != "linear" and not precomputed:
        raise click.UsageError("--kernel applies only with --precomputed.")
    check_outputs(libsvm_files(text), [emb, train])
    vectors, training = (read_archives([path], "embeddings") for path in (emb, train or emb))
    export_libsvm(vectors, training, settings, precomputed, text)
    log.info("wrote %s: %d lines", text, len(vectors))
