"""The labels that a model lacks: which of them are new words and not slips, and adding those."""

import difflib
import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from digitkern.base.errors import UserError, listing
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance
from digitkern.data.index import Index
from digitkern.data.training_set import Limits, unlike, word_limits
from digitkern.recognition.inputs import Analysed, analyse, read_clips
from digitkern.recognition.model import Model
from digitkern.training.labels import vocabulary
from digitkern.training.new_words import add_words

log = logging.getLogger(__name__)

MOST_NEW_WORDS = 20  # at once; the cost is cubic
_FEWEST_TAKES = 2
_SAME_SPELLING = 0.75
_RENAMED = 3, 0.7  # how many of the new labels, and what share, suggest other names for old words


def new_labels(model: Model, utterances: Sequence[Utterance], name: str) -> list[str]:
    """The words to add. Fails, before any audio is read, if they cannot be added."""
    said = {word for u in utterances for word in u.text.split()}
    if not (words := sorted(said - set(model.labels))):
        return []
    lacks = f"{name} has labels that {model.name} lacks"
    takes = Counter(u.text for u in utterances)
    if scarce := [word for word in words if takes[word] < _FEWEST_TAKES]:
        lines = [f"{word} ({_nearest(word, model)})" for word in scarce[:10]] + scarce[10:]
        raise UserError(
            f"{lacks}:{listing(lines, 10)}\nMend them if they are slips. To add a new word, give "
            f"at least {_FEWEST_TAKES} takes of it, each a recording of that word alone"
        )
    classifier = model.svm("enrol").classifier
    if classifier.bases is None:
        paired = classifier.settings.multiclass == "ovo"
        raise UserError(
            f"{lacks} ({', '.join(words[:10])}), and words cannot be added to a model that "
            f"{'is one-versus-one' if paired else 'has no subspaces'}; train a new model, with "
            "the defaults for --multiclass, --embedding, --normalize and --subspace-weight"
        )
    if len(words) > MOST_NEW_WORDS:
        raise UserError(
            f"enrol adds up to {MOST_NEW_WORDS} words at once, and {name} has {len(words)} that "
            f"{model.name} lacks"
        )
    vocabulary([*model.labels, *words], f"{model.name} with {name}")
    return words


def with_new_words(
    model: Model,
    words: Sequence[str],
    utterances: Sequence[Utterance],
    reading: audio.Reading,
    seed: int,
    trust_labels: bool,
) -> Model:
    """Recordings that cannot be read are passed over: the caller has reported them."""
    rate = model.frontend.settings.sample_frequency
    clips = (
        clip
        for group in audio.by_recording([u for u in utterances if " " not in u.text])
        for clip in read_clips(group, rate, reading, audio.LONGEST_WORD)
    )
    takes = [each for each in analyse(clips, model.frontend, False) if isinstance(each, Analysed)]
    takes, limits = _usable(model, words, takes, trust_labels)
    if not trust_labels:
        _check_new(model, words, takes)
    model = add_words(model, takes, limits, seed)
    counts = Counter(take.item.label for take in takes)
    log.info("added %s", ", ".join(f"the word {w} from {counts[w]} takes" for w in words))
    return model


def _usable(
    model: Model, words: Sequence[str], takes: list[Analysed], trust_labels: bool
) -> tuple[list[Analysed], dict[str, Limits]]:
    """The takes that are like their words, and the new words' limits."""
    own = [take.item for take in takes if take.item.label in words]
    limits = word_limits(Index.of(own)) if own else {}
    # Among spoken words, takes with nothing above the background are failed recordings.
    if not (trust_labels or model.has_steady_words):
        limits = {word: each._replace(steady=False) for word, each in limits.items()}
    every = {**model.chain.training.limits, **limits}
    remarks = {take.item.id: unlike(take.item, every[take.item.label]) for take in takes}
    if odd := [f"{item.id}: {remarks[item.id]}" for item in own if remarks[item.id]]:
        log.warning("these takes of new words are left out:%s", listing(odd))
    takes = [take for take in takes if not remarks[take.item.id]]
    counts = Counter(take.item.label for take in takes)
    if scarce := [word for word in words if counts[word] < _FEWEST_TAKES]:
        raise UserError(
            f"a new word needs {_FEWEST_TAKES} usable takes; record {', '.join(scarce)} again"
        )
    return takes, limits


def _check_new(model: Model, words: Sequence[str], takes: Sequence[Analysed]) -> None:
    """A second name for a known word would take that word's recordings from it."""
    twins = {word: twin for word in words if (twin := _heard_as(model, word, takes))}
    folded = {label.casefold(): label for label in model.labels}
    same = {w: twin for w, twin in twins.items() if _likeness(w, twin) >= _SAME_SPELLING}
    if len(set(twins.values())) >= max(_RENAMED[0], _RENAMED[1] * len(words)):
        same = twins
    same = same | {word: folded[word.casefold()] for word in words if word.casefold() in folded}
    if same:
        lines = [f"{word} seems to be {twin}" for word, twin in same.items()]
        raise UserError(
            f"some new labels seem to name words that {model.name} knows:{listing(lines, 10)}\n"
            "Use the model's labels, or give --trust-labels if these are other words"
        )
    for word, twin in twins.items():
        log.warning("%s sounds like %s; if it is the same word, label it %s", word, twin, twin)


def _heard_as(model: Model, word: str, takes: Sequence[Analysed]) -> str:
    """The known word that all the takes of `word` pass for, if there is one."""
    scorer, own = model.svm("enrol"), [take.kept for take in takes if take.item.label == word]
    frames = model.frontend.source.frames(own, model.fluent)
    scores = scorer.of_vectors(scorer.embedding(frames)).words
    best, known = scores.argmax(axis=1), scorer.calibration
    familiar = known and np.median(scores.max(axis=1)) >= known.threshold
    return model.labels[best[0]] if familiar and (best == best[0]).all() else ""


def _nearest(word: str, model: Model) -> str:
    label = max(model.labels, key=lambda label: _likeness(word, label))
    if _likeness(word, label):
        return f"the nearest known label is {label}"
    return f"the known labels include {', '.join(model.labels[:12])}"


def _likeness(first: str, second: str) -> float:
    """Of their spellings, from 0 to 1."""
    return difflib.SequenceMatcher(None, first.casefold(), second.casefold()).ratio()
