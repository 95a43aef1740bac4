"""The command line. A command's module is imported only when that command is called."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from digitkern import __version__
from digitkern.base.errors import SettingError, UserError

SECTIONS = {
    "Everyday commands": {
        "prepare": "Make a data directory from recordings or a manifest.",
        "validate": "Report every problem in a data directory.",
        "mend": "Combine data directories, take a subset, or correct one.",
        "split": "Divide a data directory into training and test parts.",
        "segment": "Cut long recordings into the words of their transcripts.",
        "train": "Train a recogniser: all the training stages in one step.",
        "recognize": "Label recordings.",
        "crossval": "Measure accuracy on speakers held out in turn.",
        "enrol": "Improve a model for one person from a few labelled takes.",
        "info": "Describe and check an archive or a model.",
    },
    "The five stages": {
        "featurize": "Turn recordings into feature frames.",
        "train-gmm": "Fit Gaussian mixtures to frames.",
        "fisher-embed": "Turn each utterance's frames into a Fisher vector.",
        "train-svm": "Train the SVM, which completes the model.",
        "evaluate": "Score a model on labelled recordings.",
    },
    "Before train-gmm, for strings of words": {
        "train-hmm": "Train word HMMs from transcripts alone.",
        "align": "Find where each word of each transcript lies.",
    },
    "Experiments": {
        "pool": "Turn frames into vectors by time slices, with no GMM.",
        "pairs": "Tabulate each pair of classes of a one-versus-one model.",
        "score": "Compute the word error rate of a file of answers.",
        "compare": "Test whether two systems differ.",
        "tabulate": "Make one table, and a figure, of many results.",
    },
    "Clusters and other toolkits": {
        "gmm-acc-stats": "Gather one EM pass's statistics from a shard.",
        "gmm-est": "Update a GMM from its shards' statistics.",
        "merge": "Join shards, or archives, into one file.",
        "import-feats": "Read features from Kaldi or numpy files.",
        "export-feats": "Write an archive as Kaldi ark and scp files.",
        "export-libsvm": "Write vectors or a kernel as LIBSVM text.",
        "completion": "Print a script for shell completion.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"digitkern.cli.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.main
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], COMMANDS, 1)
            ctx.fail(
                f"No such command {args[0]!r}." + "".join(f" Did you mean {c!r}?" for c in close)
            )
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(13), text) for name, text in commands.items()])


@click.group("digitkern", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="digitkern")
def group() -> None:
    """Train and run recognisers for spoken digits and other small vocabularies.

    \b
    Example:
      digitkern prepare recordings data --pattern '{label}_{speaker}_{take}.wav'
      digitkern train data model.h5
      digitkern recognize model.h5 new.wav
    """


def main() -> NoReturn:
    # --nj alone decides how many cores work. This must precede the import of numpy and libsvm.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    # Fresh huge pages are slow to clear, above all in virtual machines, for arrays used only once.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    # Our tables are UTF-8 in any locale, and a file's name is printed as the bytes it came in.
    for stream in (sys.stdin, sys.stdout):
        if stream and hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    terminated = False

    def terminate(*_: object) -> NoReturn:
        """SIGTERM unwinds as Ctrl-C does, which removes unfinished outputs."""
        nonlocal terminated
        terminated = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, terminate)
    try:
        status = group.main(prog_name="digitkern", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        _stop(*(("terminated", 143) if terminated else ("interrupted", 130)))
    except BrokenPipeError:
        os._exit(1)
    except UserError as error:
        _stop(str(error), 2 if isinstance(error, SettingError) else 1)
    except OSError as error:
        _stop(f"{error.filename or 'input or output'}: {error.strerror or error}", 1)
    except MemoryError:
        _stop("out of memory; lower --nj, or use smaller settings", 1)
    sys.stderr.flush()
    os._exit(status)  # all is written and closed; taking the interpreter apart only costs time


def _stop(message: str, status: int) -> NoReturn:
    """Exits at once: a thread may still be inside a solve, which cannot be cancelled."""
    click.echo(f"Error: {message}", err=True)
    os._exit(status)
