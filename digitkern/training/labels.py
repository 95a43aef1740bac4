"""The checks that training data's labels must pass."""

from collections.abc import Iterable, Sequence

from digitkern.base.errors import UserError, listing
from digitkern.base.settings import SvmSettings
from digitkern.data.archive import NO_WORD, Archive

MOST_CLASSES = 500
_MOST_PAIRED_CLASSES = 100


def check_labelled(ids: Sequence[str], texts: Sequence[str], name: str) -> None:
    if unlabelled := [key for key, text in zip(ids, texts, strict=True) if not text]:
        raise UserError(
            f"{name} has {len(unlabelled)} utterance(s) with no label; give each a line in the "
            f"data directory's `text`:{listing(unlabelled, 5)}"
        )


def check_aligned(features: Archive) -> None:
    if features.whole and features.spans is None:
        raise UserError(
            f"{features.name} holds whole utterances of several words. Find the words in them "
            "with `digitkern train-hmm` and `digitkern align`; evaluate and recognize take the "
            "archive as it is"
        )


def vocabulary(texts: Iterable[str], name: str) -> tuple[str, ...]:
    labels = tuple(sorted({word for text in set(texts) for word in text.split()}))
    if len(labels) < 2:
        found = f"only one class, {labels[0]}" if labels else "no usable recordings"
        raise UserError(f"{name} has {found}; training needs at least two different labels")
    if len(labels) > MOST_CLASSES:
        raise UserError(
            f"{name} has {len(labels)} different labels, and the limit is {MOST_CLASSES}; check "
            "that `text` holds words, not names of recordings"
        )
    if NO_WORD in labels:
        raise UserError(f"{name} uses the label {NO_WORD}, which stands for a rejection; rename it")
    return labels


def word_labels(words: Archive) -> tuple[str, ...]:
    """The vocabulary of an archive of single words, which may hold wrong spans from align too."""
    index = words.index
    texts = index.labels[(index.labels != NO_WORD) | (index.copies == 0)].tolist()
    check_labelled(index.ids.tolist(), index.labels.tolist(), words.name)
    if several := [text for text in texts if " " in text]:
        raise UserError(
            f"{words.name} has {len(several)} transcript(s) of several words, such as "
            f"{several[0]!r}, but only one word's frames for each; run featurize again"
        )
    return vocabulary(texts, words.name)


def check_pairs(labels: Sequence[str], settings: SvmSettings) -> None:
    if settings.multiclass == "ovo" and len(labels) > _MOST_PAIRED_CLASSES:
        raise UserError(
            f"one-versus-one takes up to {_MOST_PAIRED_CLASSES} labels, not {len(labels)}"
        )
