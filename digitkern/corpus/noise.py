"""A user's folder of background recordings, and mixing them into speech."""

from pathlib import Path

from digitkern.base.arrays import Floats
from digitkern.base.errors import BadRecording, UserError
from digitkern.corpus import audio
from digitkern.corpus.importing import is_audio_name, visible_files

_LONGEST = 3600  # seconds, of one recording


def read_noise_folder(folder: Path, rate: int, most: int) -> list[Floats]:
    """The start of each recording: `most` samples in all, or a second of each if that is more."""
    paths = [path for path in visible_files(folder) if is_audio_name(path)]
    if not paths:
        raise UserError(f"the noise folder {folder} holds no recordings")
    noises = []
    for path in paths:
        try:
            samples = audio.read_samples(str(path), rate, audio.Reading(), _LONGEST)
        except BadRecording as error:
            raise UserError(f"the noise recording {path} cannot be used: {error}") from None
        noises.append(samples[: max(rate, most // len(paths))].copy())
        if noises[-1].std() < 1e-6:
            raise UserError(f"the noise recording {path} cannot be used: it is silent")
    return noises
