"""The checks that training data's labels must pass."""

from collections.abc import Iterable, Sequence

from digitkern.base.errors import UserError, listing
from digitkern.scoring.answers import UNKNOWN

MOST_CLASSES = 500


def check_single_words(ids: Sequence[str], texts: Sequence[str], name: str) -> None:
    if unlabelled := [key for key, text in zip(ids, texts, strict=True) if not text]:
        raise UserError(
            f"{name} has {len(unlabelled)} utterance(s) with no label; give each a line in the "
            f"data directory's `text`:{listing(unlabelled, 5)}"
        )
    if several := [f"{key}: {text}" for key, text in zip(ids, texts, strict=True) if " " in text]:
        raise UserError(
            f"{name} has {len(several)} transcript(s) of several words; training takes one word "
            "a recording. Cut them up with `digitkern segment`, or join a phrase's words with _:"
            + listing(several, 5)
        )


def vocabulary(texts: Iterable[str], name: str) -> tuple[str, ...]:
    labels = tuple(sorted(set(texts)))
    if len(labels) < 2:
        found = f"only one class, {labels[0]}" if labels else "no usable recordings"
        raise UserError(f"{name} has {found}; training needs at least two different labels")
    if len(labels) > MOST_CLASSES:
        raise UserError(
            f"{name} has {len(labels)} different labels, and the limit is {MOST_CLASSES}; check "
            "that `text` holds words, not names of recordings"
        )
    if UNKNOWN in labels:
        raise UserError(f"{name} uses the label {UNKNOWN}, which stands for a rejection; rename it")
    return labels
