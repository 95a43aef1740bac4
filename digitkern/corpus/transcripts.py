"""Reference and hypothesis files: Kaldi's `id word ...`, sclite's trn, and HTK's MLF."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.base.files import read_text
from digitkern.corpus.mlf import is_mlf, parse_mlf
from digitkern.corpus.tables import read_transcripts, token

log = logging.getLogger(__name__)


_TRN = re.compile(r"(.*)\( *([^()\s]+)(?: +-?[0-9.]+)? *\)")  # PocketSphinx adds a score


def _read(name: str) -> dict[str, str]:
    """The words by id. Every form becomes Kaldi's, with each utterance on its own line still."""
    name = re.sub(r"^(\w+,)*ark(,\w+)*:", "", name)
    path = Path("/dev/stdin" if name == "-" else name)
    path = path / "text" if path.is_dir() else path
    text = read_text(path)
    return read_transcripts(path, (_from_mlf if is_mlf(text) else _from_trn)(text, path))


def _from_mlf(text: str, path: Path) -> str:
    """An id is the file's name, with its folders only if names repeat."""
    entries, lines = parse_mlf(text, str(path)), [""] * (text.count("\n") + 1)
    stems = [entry.name.rpartition("/")[2] for entry in entries]
    distinct = len(set(stems)) == len(stems)
    for stem, (name, labels, line) in zip(stems, entries, strict=True):
        words = [stem if distinct else name, *(row.label for row in labels)]
        lines[line - 1] = " ".join(map(token, words))
    return "\n".join(lines)


def _from_trn(text: str, path: Path) -> str:
    """The text is trn if most lines end in an `(id)` of their own; otherwise it stays as it is."""
    lines = ["" if line.startswith(";;") else line.strip() for line in text.split("\n")]
    matches = [_TRN.fullmatch(line) if line.endswith(")") else None for line in lines]
    ids = {found[2] for found in matches if found}
    if 2 * len(ids) <= sum(map(bool, lines)) and not (ids and path.suffix.lower() == ".trn"):
        return text
    for number, (line, found) in enumerate(zip(lines, matches, strict=True), 1):
        if line and not found:
            raise UserError(f"{path}:{number}: expected `word ... (id)`, as on the other lines")
        if re.search(r"\{[^{}]*/", line):
            raise UserError(f"{path}:{number}: alternatives in braces are not scored; choose one")
    return "\n".join(f"{m[2]} {m[1].lstrip(chr(0xFEFF))}" if m else "" for m in matches)


def read_references(name: str) -> dict[str, str]:
    references = _read(name)
    if not any(references.values()):
        raise UserError(f"{name} holds no reference words")
    return references


def read_hypotheses(name: str, references: Mapping[str, str]) -> dict[str, str]:
    hypotheses = _read(name)
    if not hypotheses.keys() & references.keys():
        raise UserError(
            f"{name} has none of the reference's ids, such as {next(iter(references))}; expected "
            "`id word ...` lines, trn or MLF"
        )
    if extra := len(hypotheses.keys() - references.keys()):
        log.warning("%s has %d id(s) that the reference lacks, which are not scored", name, extra)
    return hypotheses


def read_runs(names: Iterable[str], references: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Each file's hypotheses in turn, for a comparison in which an absent one is an error."""
    for name in names:
        hypotheses = read_hypotheses(name, references)
        if absent := len(references.keys() - hypotheses.keys()):
            log.warning("%s lacks %d utterance(s), which count as its errors", name, absent)
        yield hypotheses


def read_speakers(folder: Path) -> dict[str, str]:
    """Each utterance's speaker; empty if they are unknown, or `folder` is no data directory."""
    speakers = read_transcripts(folder / "utt2spk") if (folder / "utt2spk").exists() else {}
    return {} if all(key == speaker for key, speaker in speakers.items()) else speakers
