"""Finding the file that a person, or another computer, has named."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from digitkern.corpus.spelling import skeleton
from digitkern.corpus.tables import canonical


class Locator:
    """Resolves the paths of one table, which count from its folder.

    A table from Windows has backslashes and may have another case, and macOS stores é in a file's
    name as e and an accent.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._real: dict[str, Path] = {}
        self._names: dict[str, dict[str, list[str]]] = {}

    def __call__(self, written: str) -> Path:
        """An absolute path, which does not exist if nothing fits."""
        path = os.path.join(self._folder, written)
        if not os.path.exists(path):
            path = self._as_stored(os.path.join(self._folder, written.replace("\\", "/")))
        parent, name = os.path.split(path)
        if parent not in self._real:
            self._real[parent] = Path(os.path.realpath(parent))
        return self._real[parent] / name

    def _as_stored(self, path: str) -> str:
        stored = ""
        for name in Path(path).parts:
            if not os.path.exists(os.path.join(stored, name)):
                alike = self._listing(stored or ".").get(skeleton(name), [])
                alike = [other for other in alike if canonical(other) == canonical(name)] or alike
                if len(alike) != 1:
                    return path
                name = alike[0]
            stored = os.path.join(stored, name)
        return stored

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._names:
            self._names[folder] = defaultdict(list)
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                self._names[folder][skeleton(name)].append(name)
        return self._names[folder]


class PathIndex:
    """Finds paths by their ends, such as `one/a.wav`, with or without the extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(set(paths))
        self._by_depth: dict[int, dict[str, list[str]]] = {}

    def find(self, ending: str) -> list[str]:
        parts = _parts(ending)
        if len(parts) not in self._by_depth:
            index = self._by_depth[len(parts)] = defaultdict(list)
            for path in self._paths:
                end = "/".join(_parts(path)[-len(parts) :])
                for key in {end, posixpath.splitext(end)[0]}:
                    index[key].append(path)
        return self._by_depth[len(parts)].get("/".join(parts), [])


def _parts(path: str) -> list[str]:
    names = canonical(path).replace("\\", "/").split("/")
    return [name for name in names if name not in ("", ".", "..")]
