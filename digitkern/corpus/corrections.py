"""A table of corrections, as the user hands it back from a spreadsheet."""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from digitkern.base.errors import UserError, listing
from digitkern.base.files import read_text
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.faults import Fault, fault_listing
from digitkern.corpus.sheets import SEPARATORS, Row, read_sheet, split_rows
from digitkern.corpus.tables import canonical, read_entries, token, words

log = logging.getLogger(__name__)

_COLUMNS = {
    "id": ("id", "uttid", "utteranceid", "utterance", "utt"),
    "label": ("label", "text", "transcript"),
    "proposed": ("proposed", "newlabel"),
    "speaker": ("speaker",),
    "action": ("action",),
}


def correct(utterances: Sequence[Utterance], path: Path) -> list[Utterance]:
    """The utterances as the table would have them."""
    before = {u.id: u for u in utterances}
    labels = {word for u in utterances for word in u.text.split()}
    known = {*before, *labels, *(u.speaker for u in utterances)}
    faults: list[Fault] = []
    after, lines, unapplied = dict[str, Utterance | None](), dict[str, int](), []
    for line, written in _read_rows(path, before, faults):
        cells = {column: _unguarded(cell, known) for column, cell in written.items()}
        key, place = cells["id"], f"{path}:{line}"
        try:
            if (action := _action(cells)) == "keep":
                if key in before and _label(cells.get("label", ""), labels) not in (
                    "",
                    before[key].text,
                ):
                    unapplied.append(f"{place}: {key} stays {before[key].text}")
                if key not in before or not cells["action"]:
                    continue
            elif key not in before:
                raise ValueError(f"no utterance has the id {key!r}")
            changed = _changed(before[key], action, cells, labels)
            if after.setdefault(key, changed) != changed:
                raise ValueError(f"line {lines[key]} says something else of {key}")
            lines.setdefault(key, line)
        except ValueError as error:
            faults.append(Fault(" ".join(str(error).split()[:2]), f"{place}: {error}"))
    if faults:
        raise UserError(f"{path} has rows that cannot be used:{fault_listing(faults)}")
    if unapplied:
        log.warning(
            "a label cell differs from the corpus's, but changes nothing; to relabel, edit "
            "`proposed` and set `action` to relabel:%s",
            listing(unapplied, 5),
        )
    kept = [changed for u in utterances if (changed := after.get(u.id, u))]
    if new := sorted({word for u in kept for word in u.text.split()} - labels):
        log.warning("%s brings labels that the corpus did not have:%s", path, listing(new, 10))
    corrected = sum(u != before[u.id] for u in kept)
    log.info("%s: %d corrected, %d dropped", path, corrected, len(utterances) - len(kept))
    return kept


def _read_rows(path: Path, ids: Collection[str], faults: list[Fault]) -> list[Row]:
    text = read_text(path)
    rows = read_sheet(path, text, _COLUMNS, lambda found: "id" in found and len(found) > 1, faults)
    if rows is not None:
        if rows and {"proposed", "label"} <= rows[0].cells.keys() and "action" not in rows[0].cells:
            raise UserError(f"{path} proposes labels, but has no action column to accept them")
        return rows
    # With no header there must be just an id and a label, so the first id shows the separator.
    for separator in SEPARATORS:
        first = next(split_rows(path, text.lstrip().partition("\n")[0], separator), (0, [""]))[1]
        if len(first) > 1 and _unguarded(first[0], ids) in ids:
            pairs = list(split_rows(path, text, separator))
            if wide := [line for line, cells in pairs if any(cells[2:])]:
                raise UserError(f"{path}:{wide[0]}: more than an id and a label; add a header row")
            return [
                Row(line, {"id": cells[0], "label": "".join(cells[1:])}) for line, cells in pairs
            ]
    rows = [
        Row(entry.line, {"id": key, "label": entry.value})
        for key, entry in read_entries(path, text)
    ]
    if not rows or rows[0].cells["id"] not in ids:
        raise UserError(
            f"{path} has no header row with the columns id and label (or id and action), and does "
            "not start with the id of an utterance"
        )
    return rows


def _unguarded(cell: str, known: Collection[str]) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking it for a number or a formula."""
    cell = canonical(cell)
    return cell if cell in known else cell.removeprefix("'")


def _action(cells: Mapping[str, str]) -> str:
    """In a table with no action column, every row is a correction."""
    if "action" not in cells:
        return "set"
    if (action := cells["action"].lower() or "keep") not in ("relabel", "drop", "keep"):
        raise ValueError(f"the action is {cells['action']!r}; write relabel, drop or keep")
    return action


def _changed(
    utterance: Utterance, action: str, cells: Mapping[str, str], labels: Collection[str]
) -> Utterance | None:
    if action in ("keep", "drop"):
        return utterance if action == "keep" else None
    text = _label(cells.get("proposed", cells.get("label", "")), labels)
    speaker = token(cells.get("speaker", "")) if action == "set" else ""
    if not (text or speaker):
        raise ValueError(f"no new label for {utterance.id}")
    if "<unk>" in text.split():
        raise ValueError("<unk> is no label; write the right one, or drop the utterance")
    return dataclasses.replace(
        utterance, text=text or utterance.text, speaker=speaker or utterance.speaker
    )


def _label(cell: str, labels: Collection[str]) -> str:
    """`zoom in` is two words, unless the corpus has the label zoom_in."""
    return token(cell) if token(cell) in labels else words(cell)
