"""Reference and hypothesis files, named as Kaldi's scoring programs take them."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.corpus.tables import read_transcripts

log = logging.getLogger(__name__)


def _path(name: str) -> Path:
    name = re.sub(r"^ark(,\w+)*:", "", name)
    return Path("/dev/stdin" if name == "-" else name)


def read_references(name: str) -> dict[str, str]:
    path = _path(name)
    references = read_transcripts(path / "text" if path.is_dir() else path)
    if not any(references.values()):
        raise UserError(f"{name} holds no reference words")
    return references


def read_hypotheses(name: str, references: Mapping[str, str]) -> dict[str, str]:
    hypotheses = read_transcripts(_path(name))
    if not hypotheses.keys() & references.keys():
        raise UserError(f"{name} has none of the reference's ids; expected `id word ...` lines")
    if extra := len(hypotheses.keys() - references.keys()):
        log.warning("%s has %d id(s) that the reference lacks, which are not scored", name, extra)
    return hypotheses


def read_speakers(folder: Path) -> dict[str, str]:
    """Each utterance's speaker; empty if they are unknown, or `folder` is no data directory."""
    speakers = read_transcripts(folder / "utt2spk") if (folder / "utt2spk").exists() else {}
    return {} if all(key == speaker for key, speaker in speakers.items()) else speakers
