import json
import shutil

import pytest
from helpers import fails, out, run

from digitkern.scoring.grid_figure import error_against
from digitkern.workflows.tabulate import read_grid


def line(seed, wer, **settings):
    facts = {"version": "1", "test": "d", "total": 100, "accuracy": 1 - wer, "wer": wer}
    return json.dumps({**facts, "seed": seed, "settings": {"cost": 1.0, **settings}}) + "\n"


@pytest.fixture
def results(tmp_path):
    (tmp_path / "a").write_text(
        line(0, 0.02, kernel="rbf")
        + line(0, 0.1, kernel="rbf", snr=10.0)
        + line(0, 0.5, kernel="rbf", snr=-5.0)
    )
    (tmp_path / "b").write_text(line(1, 0.04, kernel="rbf") + line(1, 0.2, kernel="=x", snr=10.0))
    return [tmp_path / "a", tmp_path / "b"]


def test_a_column_for_each_setting_that_differs_and_a_row_for_all_seeds(results, tmp_path):
    assert [row.split() for row in out("tabulate", *results).splitlines()] == [
        ["kernel", "snr", "seeds", "total", "accuracy", "accuracy_sd", "wer", "wer_sd"],
        ["=x", "10", "1", "100", "80.00", "-", "20.00", "-"],
        ["rbf", "-5", "1", "100", "50.00", "-", "50.00", "-"],
        ["rbf", "10", "1", "100", "90.00", "-", "10.00", "-"],
        ["rbf", "none", "2", "100", "97.00", "1.41", "3.00", "1.41"],
    ]
    run("tabulate", "--csv", "t", "--figure", "f.png", "--against", "snr", *results, cwd=tmp_path)
    rows = (tmp_path / "t").read_text().splitlines()
    assert rows[1:3] == ["'=x,10,1,100,80.00,,20.00,", "rbf,-5,1,100,50.00,,50.00,"]
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    run("tabulate", "--csv", shutil.copy(tmp_path / "t", tmp_path / "copy"), results[0])
    assert "would replace" in fails("tabulate", "--csv", *results)


def test_the_figure_has_a_line_for_each_combination_of_the_other_settings(results):
    figure = error_against(read_grid(results), "snr")
    [axes] = figure.axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["-5", "10", "none"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["kernel =x", "kernel rbf"]
    points = [bars[0].get_xydata().tolist() for bars in axes.containers]
    assert points == [[[1, 20]], [[0, 50], [1, 10], [2, 3]]]


def test_results_that_cannot_be_told_apart_are_not_averaged(demo, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(out("evaluate", "--json", "model.h5", "test.emb.h5", cwd=demo))
    rows = out("tabulate", "a", "b", cwd=tmp_path).splitlines()
    assert [row.split()[:3] for row in rows[1:]] == [["a", "1", "90"], ["b", "1", "90"]]
    assert "same settings and seed" in fails("tabulate", "-", input=line(0, 0.1) + line(0, 0.2))


@pytest.mark.parametrize("text", ["%WER 2.00", "[1]", '{"id": "a"}', line(0, 0.1)[:-9]])
def test_a_line_that_is_no_result_is_named(text):
    assert "stdin:2: expected a result" in fails("tabulate", "-", input=line(0, 0.1) + text)
