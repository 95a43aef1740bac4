"""The rule for every output: it replaces only an earlier output of its own kind, or an empty file.

An earlier output is known by the mark that `writing` leaves in its extended attributes. Copies and
some file systems lose the mark, so each kind can also tell its own files by what they hold.
"""

import contextlib
import itertools
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from digitkern.base import files
from digitkern.base.errors import UserError

_MARK = "user.digitkern"
_HEAD_BYTES = 1 << 16


class Kind(NamedTuple):
    name: str  # completes "it is not ..."
    holds: Callable[[Path], bool]  # whether a file that has no mark is of this kind


class FolderKind(NamedTuple):
    """A folder that is replaced as a whole."""

    name: str
    required: str
    allowed: Collection[str]


Output = tuple[Path | None, Kind | FolderKind]  # None is an output that was not asked for


def _head(path: Path) -> bytes:
    with open(path, "rb") as stream:
        return stream.read(_HEAD_BYTES)


def starts(pattern: bytes) -> Callable[[Path], bool]:
    """Whether the start of a file matches a regular expression."""
    return lambda path: path.is_file() and bool(re.match(pattern, _head(path)))


def headed(*columns: str) -> Callable[[Path], bool]:
    """Whether a file is CSV with just these columns."""
    return starts(rb"(\xef\xbb\xbf)?%b\r?\n" % re.escape(",".join(columns).encode()))


def _is_figure(path: Path) -> bool:
    """Unlike other figures from matplotlib, ours name no software (PNG) and no date (PDF)."""
    if starts(b"%PDF")(path):
        return b"/Creator (Matplotlib" in (data := path.read_bytes()) and b"/CreationD" not in data
    return starts(rb"(?s)\x89PNG.{33}pHYs\0\0\x13\xfe")(path)  # 130 dots an inch


_is_libsvm = starts(rb"\d+ (0:1 )?1:\S+\s")

RESULTS_CSV = Kind(
    "a table from --csv",
    headed("id", "speaker", "reference", "hypothesis", "correct", "confidence"),
)
SUSPECT_COLUMNS = (
    *("id", "path", "start", "end", "speaker"),
    *("label", "proposed", "confidence", "action"),
)
SUSPECTS = Kind(
    "a table from --suspects with no action filled in",
    lambda path: (
        headed(*SUSPECT_COLUMNS)(path)
        and all(row.endswith(b",") for row in path.read_bytes().splitlines()[1:])
    ),
)
ANSWER_COLUMNS = ("id", "channel", "text", "confidence", "reason", "heard", "error")
ANSWERS_CSV = Kind("a table from recognize --csv", headed(*ANSWER_COLUMNS))
GRID_CSV = Kind(
    "a table from tabulate", starts(rb".*seeds,total,accuracy,accuracy_sd,wer,wer_sd\r?\n")
)
REPORT = Kind("a report", starts(rb"<!doctype html>\n.*\n.*'none'; img-src data:; media-src data:"))
ALIGNMENT = Kind("a CTM from align", starts(rb"\S+ \d+ \d+\.\d\d \d+\.\d\d \S+ 1\.000\n"))
FIGURE = Kind("a figure from digitkern", _is_figure)
ARK = Kind("an ark from export-feats", starts(rb"\S+ (\0BFM | \[\n  \S)"))
LIBSVM = Kind("text from export-libsvm", lambda p: _is_libsvm(p) and Path(f"{p}.ids").exists())
LIBSVM_SIDE = Kind("a side file from export-libsvm", lambda p: LIBSVM.holds(p.with_suffix("")))


def figure_files(folder: Path | None) -> list[tuple[Path, Kind]]:
    """Every file that --figures may write. The folder may hold others, which are left alone."""
    names = itertools.product(("confusion", "rejection", "speakers"), ("pdf", "png"))
    return [(folder / f"{name}.{form}", FIGURE) for name, form in names] if folder else []


def scp_of(ark: str) -> Kind:
    line = rb"\S+ %b:\d+\n" % re.escape(os.fsencode(ark))
    return Kind("an scp from export-feats", starts(line))


_has_answer_form = starts(
    rb"# digitkern shard "
    rb'|\{"id": ".*, "label": .*"(n_best|words|error)": '
    rb"|\S+ \w+ \d+\.\d\d \d+\.\d\d \S+ [01]\.\d{3}\n"  # CTM
    rb"|(.*\t\n|\S+\n)*+(.*\t|\S+ )(\S+ [01]\.\d{4} ?)+\n"  # with confidences
)
_ANSWERS_NAME = re.compile(r"(?<![a-z])(hyp|ans|out|pred|result|recog|decod)")
_TRANSCRIPT_NAME = re.compile(r"(?<![a-z])(ref|text|trans|truth|gold|utt2|spk2|scp)")


def plain_answers(text: str) -> dict[str, str]:
    """The words by id, from `id label` or `path<TAB>label` lines."""
    return dict(line.partition("\t" if "\t" in line else " ")[::2] for line in text.splitlines())


def answers_to(references: Callable[[], Mapping[str, str]]) -> Kind:
    """Answers in any form. `references` gives the ids to be answered, each with its words or "".

    Plain `id label` lines look just like a transcript. Without the mark they must be for these
    same utterances, and either be named as answers or be right in part but not in whole.
    """

    def holds(path: Path) -> bool:
        if _has_answer_form(path):
            return True
        found = plain_answers(path.read_text("utf-8", "replace"))
        known, name = references(), path.name.lower()
        right = [words == known[key] != "" for key, words in found.items() if key in known]
        if 2 * len(right) <= len(found) or _TRANSCRIPT_NAME.search(name):
            return False
        return bool(_ANSWERS_NAME.search(name)) or 0 < sum(right) < len(right)

    return Kind("a file of answers from digitkern", holds)


def check(outputs: Iterable[Output], inputs: Iterable[Path | str | None] = ()) -> None:
    """Fails unless all the outputs can be written with nothing lost. Call it before the work."""
    planned = [(path, kind) for path, kind in outputs if path]
    stored = [(p, k) for p, k in planned if isinstance(k, FolderKind) or not files.is_stream(p)]
    paths = [path for path, _ in stored]
    _check_apart(paths)
    _check_not_inputs(paths, inputs)
    for path, kind in stored:
        with files.naming(path):
            target = Path(os.path.realpath(path))
            if target.exists():
                if isinstance(kind, FolderKind):
                    _check_folder(path, target, kind)
                else:
                    _check_file(path, target, kind)
                if not os.access(target, os.W_OK):
                    raise UserError(f"cannot write {path}: it is write-protected")
            tempfile.TemporaryFile(dir=next(filter(os.path.lexists, target.parents))).close()


def _check_apart(paths: list[Path]) -> None:
    real = [Path(os.path.realpath(path)) for path in paths]
    uses = Counter(each for path in real for each in (path, *path.parents))
    for path, target in zip(paths, real, strict=True):
        if uses[target] > 1:
            raise UserError(f"{path} is needed for two outputs; give each a path of its own")


def _check_not_inputs(paths: list[Path], inputs: Iterable[Path | str | None]) -> None:
    existing = {_identity(path): path for path in paths if os.path.exists(path)}
    for source in inputs if existing else ():
        if source and os.path.exists(source) and (path := existing.get(_identity(source))):
            raise UserError(f"{path} is both an input and the output; choose another output path")


def _identity(path: Path | str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _check_file(path: Path, target: Path, kind: Kind) -> None:
    if not target.is_file():
        raise UserError(f"cannot write {path}: it exists and is not an ordinary file")
    if target.stat().st_size and not is_earlier(target, kind):
        raise UserError(
            f"the output {path} would replace a file that is not known to be {kind.name}. "
            "Was the output's name left out? Give another path, or remove the file first"
        )


def _check_folder(path: Path, target: Path, kind: FolderKind) -> None:
    if not target.is_dir():
        raise UserError(f"{path} is a file; the output must be a folder")
    if target.samefile("."):
        raise UserError("the output would replace the working directory; name a new folder")
    names = {entry.name for entry in target.iterdir()} - {".DS_Store"}
    ours = {name for name in kind.allowed if (target / name).is_file()}
    if others := sorted(names - ours if kind.required in ours else names):
        raise UserError(
            f"{path} holds files that would be lost ({', '.join(others[:5])}), and so is not just "
            f"{kind.name}; choose a new folder, or move them"
        )


def _mark(kind: Kind, status: os.stat_result) -> bytes:
    """It no longer fits once the file has been edited."""
    return f"{kind.name}, {status.st_size}, {status.st_mtime_ns}".encode()


def is_earlier(path: Path, kind: Kind) -> bool:
    """Whether `path` is an earlier output of this kind."""
    with contextlib.suppress(OSError):
        if hasattr(os, "getxattr") and os.getxattr(path, _MARK) == _mark(kind, path.stat()):
            return True
    return path.is_file() and kind.holds(path)


@contextlib.contextmanager
def writing(path: Path, kind: Kind, *, seekable: bool = False) -> Iterator[BinaryIO]:
    """The output's bytes. A file appears whole, and only if the block ends well."""
    if files.is_stream(path):
        with files.streaming(path, seekable) as stream:
            yield stream
        return
    check([(path, kind)])
    with files.replacing(path) as stream:
        yield stream
        stream.flush()
        if hasattr(os, "setxattr"):
            with contextlib.suppress(OSError):
                os.setxattr(stream.fileno(), _MARK, _mark(kind, os.fstat(stream.fileno())))


def write_text(path: Path, kind: Kind, text: str) -> None:
    with writing(path, kind) as stream:
        stream.write(text.encode(errors="replace"))


def write_folders(folders: Mapping[Path, Mapping[str, str]], kind: FolderKind) -> None:
    """Makes each a folder of just these text files. None changes until all have been written."""
    check((folder, kind) for folder in folders)
    files.replace_folders(folders)
