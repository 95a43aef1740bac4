"""The endings of the names of audio files that can be read."""

TELEPHONE = {
    **dict.fromkeys((".ulaw", ".ul", ".ulw", ".mu"), ("mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw"), ("alaw", 8000)),
    **{f".sln{khz}": ("s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln": ("s16le", 8000),
    ".sln44": ("s16le", 44100),
    ".gsm": ("gsm", 8000),
    ".g722": ("g722", 16000),
}
"""Files with no header, as Asterisk names them: the encoding and the rate of their one channel."""

RAW = frozenset((".raw", ".pcm"))
"""Files with no header, whose rate the user must give."""

_SELF_DESCRIBING = (
    ".wav .wave .wav49 .bwf .rf64 .w64 .flac .sph .nist .aif .aiff .aifc .au .snd .caf .wv "
    ".mp3 .mp2 .mpga .ogg .oga .opus .spx .aac .m4a .m4b .m4r .mp4 .mov .3gp .3gpp .3ga .3g2 "
    ".webm .weba .mka .mkv .amr .awb .wma .asf .ac3"
)
WITH_HEADER = frozenset(_SELF_DESCRIBING.split())

READABLE = WITH_HEADER | RAW | frozenset(TELEPHONE)
