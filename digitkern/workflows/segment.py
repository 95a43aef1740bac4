"""Cuts recordings of several words into an utterance for each word.

Pauses decide where they plainly agree with the transcript. Otherwise the words are aligned, by an
HMM that the user gives or one trained on these same recordings.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digitkern.base.errors import BadRecording, UserError, listing
from digitkern.base.run import Run
from digitkern.base.settings import FeatureSettings, HmmSettings
from digitkern.base.spool import Spool
from digitkern.corpus import audio
from digitkern.corpus.datadir import Segment, Utterance
from digitkern.data.chain import Chain
from digitkern.decoding import pauses
from digitkern.decoding.grammars import AnyWords, Grammar, WordCount
from digitkern.decoding.search import search
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.spectrum import power_blocks
from digitkern.recognition.inputs import Clip, read_clips
from digitkern.training.align import align_each
from digitkern.training.featurize import Featurizer
from digitkern.training.hmm import train_hmm

_MARGIN = 0.1  # seconds of background that a segment keeps on each side
_USUAL_LONGEST = 1.0  # seconds, of a word
_FEWEST_TAKES = 5  # of the usual word, for an HMM to be trained from nothing
_BEAM, _WIDTH = 60.0, 200

Times = list[tuple[float, float]]


class _Cut(NamedTuple):
    times: Times  # of each word; empty if the pauses do not bear the transcript out
    seconds: float
    doubt: str


def segment(
    utterances: Sequence[Utterance], chain: Chain | None, reading: audio.Reading, run: Run
) -> list[Utterance]:
    if untranscribed := [u.id for u in utterances if not u.text]:
        raise UserError(f"segment needs a transcript in `text` for:{listing(untranscribed, 5)}")
    said = {word for u in utterances for word in u.text.split()}
    if chain and (foreign := sorted(said - set(chain.need_hmm().labels))):
        raise UserError(
            f"the transcripts have words that --model does not know ({', '.join(foreign[:10])}); "
            "give a model that does, or leave --model out"
        )
    cuts = _at_pauses(utterances, reading, run)
    found: dict[str, Times | BadRecording] = {
        key: cut if isinstance(cut, BadRecording) else cut.times or BadRecording(cut.doubt)
        for key, cut in cuts.items()
    }
    short = [
        u
        for u in utterances
        if isinstance(cut := cuts[u.id], _Cut) and 0.05 < cut.seconds < audio.LONGEST_WORD
    ]
    doubtful = {u.id for u in short if isinstance(found[u.id], BadRecording)}
    counts = Counter(word for u in short for word in u.text.split())
    trainable = len(counts) > 1 and np.median(list(counts.values())) >= _FEWEST_TAKES
    if chain or (doubtful and trainable):
        # Among fluent takes, pauses that happen to give the right count prove little.
        everything = chain or 2 * len(doubtful) > len(short)
        aligned = _aligned(short, chain, reading, run)
        found |= {key: times for key, times in aligned.items() if everything or key in doubtful}
    run.check_bad(audio.failures(utterances, found), len(utterances))
    words = [w for u in utterances if isinstance(t := found[u.id], list) for w in _words(u, t)]
    if not words:
        raise UserError("no recording could be cut into its words")
    return words


def _at_pauses(
    utterances: Sequence[Utterance], reading: audio.Reading, run: Run
) -> dict[str, _Cut | BadRecording]:
    reading.check(utterances)
    frontend = FrontEnd.build(FeatureSettings())
    rate = frontend.settings.sample_frequency

    def work(groups: list[list[Utterance]]) -> dict[str, _Cut | BadRecording]:
        cuts: dict[str, _Cut | BadRecording] = {}
        for group in groups:
            for clip in read_clips(group, rate, reading, audio.LONGEST_RECORDING):
                try:
                    cuts[clip.utterance.id] = _cut(clip, frontend)
                except BadRecording as error:
                    cuts[clip.utterance.id] = error
        return cuts

    parts = run.map("segment", work, *audio.pieces(utterances, size=4))
    return {key: cut for part in parts for key, cut in part.items()}


def _cut(clip: Clip, frontend: FrontEnd) -> _Cut:
    shift, limits = frontend.settings.shift_seconds, frontend.thresholds.pauses
    pieces: list[pauses.Piece] = []
    candidates, times = [], []
    for offset, power in pauses.windows(power_blocks(clip.blocks(), frontend.settings), frontend):
        [own], known, time = pauses.find_pieces([power], frontend), len(pieces), offset * shift
        pieces += [p._replace(start=p.start + time, end=p.end + time) for p in own]
        found = list(pauses.candidates(own, _USUAL_LONGEST, limits))
        around = [pauses.surroundings(power, own, each, frontend) for each in found]
        for each, (frames, _) in zip(found, pauses.endpoints(around, frontend), strict=True):
            start, end = (shift * at for at in frames)
            first, last = pauses.context(own, each, limits)
            times.append((time + max(start - _MARGIN, first), time + min(end + _MARGIN, last)))
            candidates.append(pauses.Candidate(known + each.first, known + each.after, each.score))
    nodes = np.array([c[:2] for c in candidates], int).reshape(-1, 2)
    scores = np.array([(c.score, -np.inf) for c in candidates]).reshape(-1, 2)

    def best(grammar: Grammar) -> list[int]:
        return [at for h in search(nodes, scores, grammar, _BEAM, _WIDTH)[:1] for at, _ in h.path]

    def plain(count: int) -> list[int]:
        path = best(WordCount(count, count)) if count > 0 else []
        return (
            path
            if path and pauses.is_plain(pieces, [candidates[at] for at in path], limits)
            else []
        )

    count, (start, end) = len(clip.utterance.text.split()), clip.item().extent
    if path := plain(count):
        return _Cut([times[at] for at in path], end - start, "")
    heard = next((n for step in (-1, 1, -2, 2) if plain(n := count + step)), len(best(AnyWords())))
    doubt = f"the transcript has {count} words, but {heard} were found"
    if heard == count:
        doubt += ", with pauses too short to be sure of"
    return _Cut([], end - start, f"{doubt}; fluent speech needs --model, or more takes")


def _aligned(
    utterances: Sequence[Utterance], chain: Chain | None, reading: audio.Reading, run: Run
) -> dict[str, Times | BadRecording]:
    frontend = chain.frontend if chain else FrontEnd.build(FeatureSettings().resolved(True))
    if not frontend:
        raise UserError("the model was trained on imported features, so it cannot read audio")
    features = Featurizer(frontend, reading, whole=True)(utterances, Spool, run)
    chain = chain or train_hmm(features, HmmSettings(), run)
    found: dict[str, Times | BadRecording] = {}
    for item, (spans, misfit) in zip(
        features.index.items(), align_each(chain, features, run), strict=True
    ):
        if misfit:
            found[item.id] = BadRecording(f"it does not fit its transcript: {misfit}")
            continue
        starts, ends = spans.T * chain.frame_shift
        limits = np.concatenate(
            [[0], (ends[:-1] + starts[1:]) / 2, [item.extent[1] - item.extent[0]]]
        )
        wide = np.maximum(starts - _MARGIN, limits[:-1]), np.minimum(ends + _MARGIN, limits[1:])
        found[item.id] = list(zip(wide[0].tolist(), wide[1].tolist(), strict=True))
    return found


def _words(utterance: Utterance, times: Times) -> list[Utterance]:
    whole = utterance.segment or Segment(utterance.id, 0.0, None)
    prefix = "" if utterance.id.startswith(utterance.speaker) else f"{utterance.speaker}-"
    words = []
    for number, (label, span) in enumerate(zip(utterance.text.split(), times, strict=True), 1):
        start, end = (round(whole.start + time, 3) for time in span)
        part = dataclasses.replace(whole, start=start, end=end)
        key = f"{prefix}{utterance.id}-{number:04d}"
        words.append(dataclasses.replace(utterance, id=key, text=label, segment=part))
    return words
