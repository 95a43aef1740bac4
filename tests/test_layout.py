"""Imports run downward, and two libraries are each confined to one module."""

import ast
import graphlib

import pytest
from helpers import ROOT

LAYERS = [
    ["__main__"],
    ["cli"],
    ["__init__"],
    ["api"],
    ["workflows"],
    ["store"],
    ["training"],
    ["recognition"],
    ["corpus", "scoring", "data"],
    ["decoding"],
    ["frontend"],
    ["numerics"],
    ["base"],
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported(path):
    """The dotted names that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """(module, imported name), each as a tuple of its parts."""
    return [
        (path.relative_to(ROOT / "digitkern").with_suffix("").parts, tuple(name.split(".")))
        for path in (ROOT / "digitkern").rglob("*.py")
        for name in imported(path)
    ]


def test_imports_run_downward(imports):
    upward, graph = [], graphlib.TopologicalSorter()
    for module, name in imports:
        if name[0] == "digitkern" and name[1:] != ("__version__",):  # which loads nothing
            target = name[1] if name[1:] and name[1] in DEPTHS else "__init__"
            if DEPTHS[target] < DEPTHS[module[0]]:
                upward.append(f"{'.'.join(module)} imports {'.'.join(name)}")
            elif target != module[0]:
                graph.add(module[0], target)
    assert not upward
    assert set(graph.static_order()) == set(DEPTHS)  # and the packages of one layer have no cycle


@pytest.mark.parametrize(
    ("library", "owner"), [("h5py", ("store", "hdf")), ("libsvm", ("numerics", "solver"))]
)
def test_only_one_module_imports(imports, library, owner):
    assert {module for module, name in imports if name[0] == library} == {owner}
