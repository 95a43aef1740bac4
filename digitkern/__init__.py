"""Recognisers for spoken digits and other small vocabularies.

>>> recognizer = digitkern.load("model.h5")  # or digitkern.train("data/train")
>>> recognizer.recognize("seven.wav").text
'7'
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing typing would be most of the time of `import digitkern`
if TYPE_CHECKING:
    from digitkern.api import (
        Alternative,
        Answer,
        BadRecording,
        Recognizer,
        SettingError,
        Stream,
        UserError,
        Word,
        load,
        train,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'digitkern' has no attribute {name!r}")
        import digitkern.api

        return getattr(digitkern.api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Alternative",
    "Answer",
    "BadRecording",
    "Recognizer",
    "SettingError",
    "Stream",
    "UserError",
    "Word",
    "load",
    "train",
]
