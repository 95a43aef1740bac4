"""Progress bars, on a terminal only."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator


def bars_are_shown() -> bool:
    """Only the command line shows them; it alone keeps the log from its host's handlers."""
    log = logging.getLogger("digitkern")
    return not log.propagate and log.isEnabledFor(logging.INFO) and sys.stderr.isatty()


@contextlib.contextmanager
def progress(title: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Gives a function that advances the bar."""
    log = logging.getLogger("digitkern")
    if not bars_are_shown() or total == 1:
        yield lambda steps: None
        return
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    tqdm.monitor_interval = 0  # no thread, as workers are forked while a bar is open
    with logging_redirect_tqdm([log]), tqdm(desc=title, total=total, unit=unit, leave=False) as bar:
        yield bar.update
