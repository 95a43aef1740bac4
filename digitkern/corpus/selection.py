"""Choosing utterances by a list of ids or files, or by name."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from digitkern.base.errors import UserError, listing
from digitkern.base.files import read_text
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.paths import Locator, PathIndex
from digitkern.corpus.tables import canonical

log = logging.getLogger(__name__)


def check_names(kind: str, wanted: Iterable[str], known: Collection[str]) -> None:
    """Refuses a name that the corpus lacks, as a slip would silently choose something else."""
    if unknown := sorted(set(wanted) - set(known)):
        names = ", ".join(sorted(set(known) - {""})[:20]) or "unknown"
        raise UserError(f"no {kind} is called {', '.join(unknown)}; the {kind}s are {names}")


def listed_ids(lists: Iterable[Path], utterances: Sequence[Utterance]) -> set[str]:
    """The utterances that the files name, one a line: by id, by recording, or by audio file."""
    by_name, by_file = defaultdict(list), defaultdict(list)
    for utterance in utterances:
        by_file[os.path.abspath(utterance.source)].append(utterance.id)
        if utterance.segment:
            by_name[utterance.segment.recording].append(utterance.id)
    by_name.update({u.id: [u.id] for u in utterances})
    index = PathIndex(by_file)
    return {key for path in lists for key in _read_list(path, by_name, by_file, index)}


def _read_list(
    path: Path, by_name: dict[str, list[str]], by_file: dict[str, list[str]], index: PathIndex
) -> list[str]:
    locate = Locator(path.parent)

    def meanings(entry: str) -> list[list[str]]:
        if entry in by_name:
            return [by_name[entry]]
        if len(files := index.find(entry)) != 1 and (beside := str(locate(entry))) in by_file:
            files = [beside]
        return [by_file[file] for file in files]

    chosen, unknown, ambiguous = [], [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (entry := canonical(line).strip().strip('",;')):
            continue
        # As in Kaldi, any table will do for a list of its keys.
        found = meanings(entry) or meanings(next(iter(entry.split()), entry))
        if len(found) == 1:
            chosen += found[0]
        elif found:
            ambiguous.append(f"{path}:{number}: {entry} may be {found[0][0]} or {found[1][0]}")
        elif not entry.startswith("#"):
            unknown.append(f"{path}:{number}: {entry}")
    if ambiguous:
        raise UserError(
            f"{path} has names that fit several files; give their folders too:"
            + listing(ambiguous, 5)
        )
    if not chosen:
        raise UserError(
            f"{path} names none of the utterances; give one id, or one audio file, on each line"
            + listing(unknown, 5)
        )
    if unknown:
        log.warning("%d line(s) name no utterance:%s", len(unknown), listing(unknown, 5))
    return chosen
