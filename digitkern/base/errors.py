"""The errors that a user can cause and mend. Anything else is a fault in digitkern."""

from collections.abc import Sequence

_MOST_LISTED = 50


class UserError(Exception):
    """Bad input. The message names the place, the cause and, where there is one, the remedy."""


class SettingError(UserError):
    """A setting that is out of range or contradicts another: a wrong call."""


class BadRecording(UserError):
    """One recording cannot be used; the others may be fine."""


def listing(items: Sequence[str], most: int = _MOST_LISTED) -> str:
    """The items as indented lines, each starting with a newline, cut short after `most`."""
    shown = list(items[:most])
    if len(items) > most:
        shown.append(f"... and {len(items) - most} more")
    return "".join(f"\n  {item}" for item in shown)
