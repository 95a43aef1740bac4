"""Recordings of several words with pauses: recognising them, and cutting them up for training."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, UserError, listing
from digitkern.base.run import Run
from digitkern.corpus import audio
from digitkern.corpus.datadir import Segment, Utterance
from digitkern.decoding import cutting
from digitkern.frontend.features import FrontEnd
from digitkern.frontend.spectrum import power_blocks
from digitkern.recognition.model import Model
from digitkern.recognition.recognize import Decoding, recognize_words
from digitkern.scoring.answers import Answer
from digitkern.training.featurize import digest_of

Result = TypeVar("Result")

_MARGIN = 0.1  # seconds of background that a segment keeps on each side
_USUAL_LONGEST = 1.0  # seconds, of a word, where there is no model to say


@dataclass
class Lattice:
    """A recording's candidate words. It holds no audio, so it stays small however long that is."""

    pieces: list[cutting.Piece] = field(default_factory=list)
    candidates: list[cutting.Candidate] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)  # of each candidate's word
    contexts: list[tuple[float, float]] = field(default_factory=list)
    scores: list[Floats] = field(default_factory=list)  # each candidate's classes, given a model
    digest: int = 0


def build_lattice(blocks: Iterable[Floats], frontend: FrontEnd, model: Model | None) -> Lattice:
    lattice, shift = Lattice(), frontend.settings.shift_seconds

    def watched() -> Iterator[Floats]:
        for block in blocks:
            lattice.digest ^= digest_of(block)
            yield block

    for offset, power in cutting.windows(power_blocks(watched(), frontend.settings), frontend):
        pieces, known, time = (
            cutting.find_pieces(power, frontend),
            len(lattice.pieces),
            offset * shift,
        )
        lattice.pieces += [p._replace(start=p.start + time, end=p.end + time) for p in pieces]
        for candidate in cutting.candidates(
            pieces, model.heard.duration if model else _USUAL_LONGEST
        ):
            start, end = (
                min(len(power), round(t / shift)) for t in cutting.context(pieces, candidate)
            )
            frames = frontend.find_word(power[start:end]).frames
            score = candidate.score
            if model:
                rows = model.chain.embed(frontend.features(power[start:end][frames]))
                lattice.scores.append(model.combine(model.row_scores(rows)))
                score += _evidence(model, float(lattice.scores[-1].max()))
            first, last = known + candidate.first, known + candidate.last
            lattice.candidates.append(cutting.Candidate(first, last, score))
            lattice.contexts.append((time + start * shift, time + end * shift))
            lattice.spans.append(
                (time + (start + frames.start) * shift, time + (start + frames.stop) * shift)
            )
    return lattice


def _evidence(model: Model, top: float) -> float:
    """How much like a known word a top score is, on the scale of the cutting's scores."""
    if not (known := model.calibration):
        return 0.0
    spread = max(known.typical - known.threshold, 0.1 * abs(known.typical), 1e-6)
    return float(np.clip((top - known.typical) / spread + 1.5, -1.5, 1.5))


def _each_lattice(
    title: str,
    utterances: Sequence[Utterance],
    frontend: FrontEnd,
    model: Model | None,
    reading: audio.Reading,
    run: Run,
    use: Callable[[Utterance, Lattice], Result],
) -> dict[str, Result | BadRecording]:
    reading.check(utterances)
    rate, longest = frontend.settings.sample_frequency, audio.LONGEST_RECORDING

    def one(utterance: Utterance, samples: Floats | BadRecording | None) -> Result | BadRecording:
        try:
            if isinstance(samples, BadRecording):
                return samples
            if samples is not None:
                return use(utterance, build_lattice([samples], frontend, model))
            with audio.open_audio(utterance.source, reading, longest) as stream:
                blocks = audio.mono_blocks(stream, rate, reading.channel)
                return use(utterance, build_lattice(blocks, frontend, model))
        except BadRecording as error:
            return error

    def work(groups: list[list[Utterance]]) -> dict[str, Result | BadRecording]:
        results: dict[str, Result | BadRecording] = {}
        for group in groups:
            if group[0].segment:
                results |= {
                    u.id: one(u, s) for u, s in audio.read_group(group, rate, reading, longest)
                }
            else:
                results[group[0].id] = one(group[0], None)
        return results

    parts = run.map(title, work, *audio.pieces(utterances, size=4))
    return {key: result for part in parts for key, result in part.items()}


def recognize_audio(
    model: Model,
    utterances: Sequence[Utterance],
    reading: audio.Reading,
    decoding: Decoding,
    run: Run,
) -> list[Answer]:
    """An answer for each utterance, as a sequence or as one word, whichever `decoding` asks."""
    if not decoding.sequence:
        return recognize_words(model, utterances, reading, decoding, run)
    decoding.threshold(model)

    def read(utterance: Utterance, lattice: Lattice) -> Answer:
        path = cutting.best_path(lattice.pieces, lattice.candidates, decoding.num_words)
        words = tuple(decoding.word(model, lattice.scores[at], lattice.spans[at]) for at in path)
        return Answer(utterance.id, utterance.text, utterance.speaker, lattice.digest, words)

    results = _each_lattice("recognize", utterances, model.frontend, model, reading, run, read)
    return [
        result
        if isinstance(result := results[u.id], Answer)
        else Answer(u.id, u.text, u.speaker, problem=str(result))
        for u in utterances
    ]


def segment(
    utterances: Sequence[Utterance], frontend: FrontEnd, reading: audio.Reading, run: Run
) -> list[Utterance]:
    """An utterance for each word of each transcript."""
    if untranscribed := [u.id for u in utterances if not u.text]:
        raise UserError(f"segment needs a transcript in `text` for:{listing(untranscribed, 5)}")
    results = _each_lattice("segment", utterances, frontend, None, reading, run, _cut_up)
    run.settle(audio.failures(utterances, results), len(utterances))
    words = [word for u in utterances if isinstance(cut := results[u.id], list) for word in cut]
    if not words:
        raise UserError("no recording could be cut into its words")
    return words


def _plain_path(lattice: Lattice, count: int) -> list[int]:
    """The cut into `count` words, or nothing if the sound does not bear that out."""
    path = cutting.best_path(lattice.pieces, lattice.candidates, max(0, count))
    words = [lattice.candidates[at] for at in path]
    return path if 0 < len(path) == count and cutting.is_plain(lattice.pieces, words) else []


def _cut_up(utterance: Utterance, lattice: Lattice) -> list[Utterance]:
    labels = utterance.text.split()
    if not (path := _plain_path(lattice, len(labels))):
        near = (len(labels) + step for step in (-1, 1, -2, 2))
        found = next((count for count in near if _plain_path(lattice, count)), None)
        found = found or len(cutting.best_path(lattice.pieces, lattice.candidates, None))
        doubt = ", with pauses too short to be sure of" if found == len(labels) else ""
        raise BadRecording(f"the transcript has {len(labels)} words, but {found} were found{doubt}")
    whole = utterance.segment or Segment(utterance.id, 0.0, None)
    prefix = "" if utterance.id.startswith(utterance.speaker) else f"{utterance.speaker}-"
    words = []
    for number, (label, at) in enumerate(zip(labels, path, strict=True), 1):
        start = max(lattice.spans[at][0] - _MARGIN, lattice.contexts[at][0])
        end = min(lattice.spans[at][1] + _MARGIN, lattice.contexts[at][1])
        times = round(whole.start + start, 3), round(whole.start + end, 3)
        part = Segment(whole.recording, *times, whole.channel)
        key = f"{prefix}{utterance.id}-{number:04d}"
        words.append(dataclasses.replace(utterance, id=key, text=label, segment=part))
    return words
