"""Utterances' samples as the front end takes them, and what is noted of each on the way."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, is_pipe, read_data_dir
from digitkern.corpus.mono import end_to_end
from digitkern.data import fingerprints
from digitkern.data.fingerprints import Fingerprinter, Prints, fingerprint
from digitkern.data.index import Item
from digitkern.frontend.endpoint import Endpoints
from digitkern.frontend.pipeline import FrontEnd
from digitkern.frontend.spectrum import power_spectra

log = logging.getLogger(__name__)

SILENT = "silent: the signal never changes"

_SHORTEST = 0.05  # seconds
_BLOCK, _BATCH = 1 << 18, 1 << 20  # samples
_SILENT = 1e-6  # from lowest to highest sample, of a full scale of 2


class Silent(BadRecording):
    """A sound file with no sound in it."""


def check_audible(samples: Floats, rate: int) -> None:
    _check_audible(len(samples) / rate, float(np.ptp(samples)) if len(samples) else 0)


def _check_audible(seconds: float, swing: float) -> None:
    if seconds < _SHORTEST:
        raise BadRecording(f"too short: {seconds:.4f} s, and the least is {_SHORTEST} s")
    if swing < _SILENT:
        raise Silent(SILENT)


class Clip:
    """One utterance's mono samples, to be read once. A bad recording fails only when it is read."""

    def __init__(
        self,
        utterance: Utterance,
        blocks: Iterable[Floats],
        rate: int,
        channel: int = 0,
        recording: Prints | None = None,  # its fingerprint, if the utterance is a segment
    ) -> None:
        self.utterance, self._blocks, self._rate = utterance, blocks, rate
        self.channel, self._recording = channel, recording
        self._hash: hashlib._Hash | None = hashlib.sha256()
        self.fingerprinter = Fingerprinter() if recording is None else None
        self._count, self._range = 0, 0.0
        self._change: Callable[[Floats], Floats] | None = None

    def anonymous(self) -> "Clip":
        """The clip with no digest or fingerprint, for when nobody will ask which sound it was."""
        self._hash = self.fingerprinter = None
        return self

    def through(self, change: Callable[[Floats], Floats]) -> "Clip":
        """The clip with all its samples changed at once. Its item is still of the sound before."""
        self._change = change
        return self

    def blocks(self) -> Iterator[Floats]:
        if not self._change:
            yield from self._noted()
        elif blocks := list(self._noted()):
            samples = self._change(np.concatenate(blocks))
            yield from np.split(samples, range(_BLOCK, len(samples), _BLOCK))

    def _noted(self) -> Iterator[Floats]:
        for block in self._blocks:
            if len(block):
                if self._hash:
                    self._hash.update(np.ascontiguousarray(block).data)
                if self.fingerprinter:
                    self.fingerprinter.add(block)
                self._count += len(block)
                self._range = max(self._range, float(block.max() - block.min()))
                yield block

    def samples(self) -> Floats:
        blocks = list(self.blocks())
        self.check_audible()
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def check_audible(self) -> None:
        """Of what has been read."""
        _check_audible(self._count / self._rate, self._range)

    def failure(self, error: BadRecording) -> "Failure":
        key, text, speaker = self.utterance.id, self.utterance.text, self.utterance.speaker
        return Failure(Item(key, text, speaker, channel=self.channel), error)

    def item(self, own: Sequence[int] = (0, 0)) -> Item:
        """Of what has been read, whose `own` fingerprint is given."""
        utterance, segment = self.utterance, self.utterance.segment
        start = segment.start if segment else 0.0
        return Item(
            utterance.id,
            utterance.text,
            utterance.speaker,
            source=utterance.id,
            digest=int.from_bytes(self._hash.digest()[:8]) if self._hash else 0,
            recording=segment.recording if segment else "",
            channel=self.channel,
            extent=(start, start + self._count / self._rate),
            fingerprint=own if self._recording is None else self._recording.tolist(),
        )


class Failure(NamedTuple):
    item: Item
    error: BadRecording


def items_of(clips: Sequence[Clip]) -> list[Item]:
    """The items of clips that have been read, with their fingerprints."""
    wanted = [clip.fingerprinter for clip in clips if clip.fingerprinter]
    own = iter(fingerprints.values(wanted).tolist() if wanted else ())
    return [clip.item(next(own)) if clip.fingerprinter else clip.item() for clip in clips]


def read_clips(
    group: Sequence[Utterance], rate: int, reading: audio.Reading, longest: float
) -> Iterator[Clip]:
    """The utterances of one recording, as `audio.by_recording` groups them."""
    first, reading = group[0], reading.of(group[0])
    limit = audio.LONGEST_RECORDING if first.segment else longest
    blocks = _streamed(first.source, rate, reading, limit)
    return clips_of(group, blocks, rate, reading.channel or 0, longest)


def clips_of(
    group: Sequence[Utterance], blocks: Iterable[Floats], rate: int, channel: int, longest: float
) -> Iterator[Clip]:
    """From the blocks of one channel of the utterances' recording."""
    if not group[0].segment:
        yield Clip(group[0], blocks, rate, channel)
        return
    try:
        samples = end_to_end(list(blocks))
    except BadRecording as error:
        yield from failed_clips(group, error, rate, channel)
        return
    whole = fingerprint(samples)
    for utterance in group:
        yield Clip(utterance, _segment(samples, rate, utterance, longest), rate, channel, whole)


def failed_clips(
    group: Sequence[Utterance], error: BadRecording, rate: int, channel: int = 0
) -> list[Clip]:
    return [Clip(utterance, _failing(error), rate, channel) for utterance in group]


def is_data_dir(folder: Path) -> bool:
    return (folder / "wav.scp").exists()


def folder_utterances(folder: Path) -> list[Utterance]:
    """Those of a data directory; or else one for each audio file, at any depth, by its path."""
    if is_data_dir(folder):
        return read_data_dir(folder, text=False)
    from digitkern.corpus.importing import is_audio_name, visible_files

    files = list(visible_files(folder))
    if not (found := [file_utterance(str(path)) for path in files if is_audio_name(path)]):
        return [file_utterance(str(folder))]  # a bad recording, which stops no other
    if others := [path for path in files if not is_audio_name(path)]:
        log.info("passed over %d file(s) not named as audio, such as %s", len(others), others[0])
    return found


def file_utterance(path: str) -> Utterance:
    """A path is never a command, even if it ends in |."""
    return Utterance(path, audio.LITERAL + path if is_pipe(path) else path)


def array_clips(
    key: str, samples: ArrayLike, own_rate: int, rate: int, reading: audio.Reading, longest: float
) -> Iterator[Clip]:
    """The clip of a caller's samples, which are at `own_rate`."""

    def blocks() -> Iterator[Floats]:
        decoded = audio.from_array(samples, own_rate, reading, longest)
        yield from audio.mono_blocks(decoded, rate, reading.channel)

    yield Clip(Utterance(key, ""), blocks(), rate, reading.channel or 0)


def _streamed(source: str, rate: int, reading: audio.Reading, longest: float) -> Iterator[Floats]:
    with audio.open_audio(source, reading, longest) as stream:
        yield from audio.mono_blocks(stream, rate, reading.channel)


def _segment(samples: Floats, rate: int, utterance: Utterance, longest: float) -> Iterator[Floats]:
    yield audio.cut(samples, rate, utterance, longest)


def _failing(error: BadRecording) -> Iterator[Floats]:
    raise error
    yield


class Analysed(NamedTuple):
    item: Item
    power: Floats  # the spectra of the whole clip, (T, bins)
    speech: slice  # the frames of its word; all of them, if it stays whole
    kept: Floats  # the spectra that become its frames


def analyse(clips: Iterable[Clip], frontend: FrontEnd, whole: bool) -> list[Analysed | Failure]:
    """Each clip's spectra, with the endpoints of its word unless it is to stay `whole`."""
    return [each for batch in analyse_in_batches(clips, frontend, whole) for each in batch]


def analyse_in_batches(
    clips: Iterable[Clip], frontend: FrontEnd, whole: bool
) -> Iterator[list[Analysed | Failure]]:
    """A few minutes of audio at a time, so that long recordings do not fill the memory."""
    remaining = iter(clips)
    while batch := _next_batch(remaining, frontend, whole):
        yield batch


def _next_batch(clips: Iterator[Clip], frontend: FrontEnd, whole: bool) -> list[Analysed | Failure]:
    outcomes: list[Failure | None] = []
    good, signals, room = [], [], _BATCH
    while room > 0 and (clip := next(clips, None)):
        try:
            signals.append(clip.samples())
            good.append(clip)
            outcomes.append(None)
            room -= len(signals[-1])
        except BadRecording as error:
            outcomes.append(clip.failure(error))
    if not outcomes:
        return []
    spectra, shift = power_spectra(signals, frontend.settings), frontend.settings.shift_seconds

    def described(item: Item, power: Floats, found: Endpoints) -> Analysed:
        frames = slice(0, len(power)) if whole else found.frames
        duration, onset = (frames.stop - frames.start) * shift, frames.start * shift
        item = item._replace(
            contrast=found.contrast, duration=duration, pause=found.pause, onset=onset
        )
        return Analysed(item, power, frames, frontend.in_context(power, frames))

    analysed = map(described, items_of(good), spectra, frontend.endpoints_of_each(spectra))
    return [failure or next(analysed) for failure in outcomes]
