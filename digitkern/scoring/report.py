"""An evaluation as one self-contained HTML page, with no scripts."""

import base64
from collections.abc import Callable, Mapping
from html import escape
from typing import NamedTuple

from digitkern.scoring import figures
from digitkern.scoring.answers import Answer
from digitkern.scoring.evaluation import NO_ANSWER, Evaluation, Origin, Tally
from digitkern.scoring.grid import shown
from digitkern.scoring.text import breakdowns, headline

MOST_ERRORS = 24

_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 80rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.05rem; font-weight: 500; color: #566070; margin: 0 }
h2 { font-size: 1.05rem; margin: 1.4rem 0 .4rem }
p { margin: .15rem 0 }
.score { font-size: 2.4rem; font-weight: 650; line-height: 1.2 }
.row { display: flex; flex-wrap: wrap; gap: 0 1.6rem; align-items: flex-start }
.row section { max-width: 100% }
.scroll { overflow: auto; scrollbar-gutter: stable; max-height: 25rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .1rem .45rem; text-align: right }
th[scope=row] { text-align: left }
thead th { border-bottom: 1px solid #c9d0da }
.note { color: #566070; font-size: .9rem }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(16rem, 1fr)); gap: .8rem }
article { border: 1px solid #d8dee7; border-radius: .4rem; padding: .6rem }
.wide { grid-column: 1 / -1; max-width: 58rem }
img, audio { max-width: 100%; display: block }
audio { width: 100%; height: 2rem }
"""


class Clip(NamedTuple):
    """An utterance's audio. An archive has none, and a bad recording has only its place."""

    place: str = ""  # its path, and its times if it is a segment
    png: bytes = b""  # the spectrogram, with the endpoints
    wav: bytes = b""


def as_html(evaluation: Evaluation, title: str, clip_of: Callable[[Answer], Clip]) -> str:
    score, measure = evaluation.tally.accuracy, "accuracy"
    lines = [*headline(evaluation), evaluation.errors.lines()[0]]
    if evaluation.of_strings:
        score, measure, lines = evaluation.errors.rate, "word error rate", lines[-1:] + lines[:-1]
    tables = {name: _tallies(name, tallies) for name, tallies in breakdowns(evaluation).items()}
    curve = _image(
        figures.render(figures.rejection(evaluation), "png"), "Error against rejection", 300
    )
    panels = [
        _section("Confusion matrix", _confusion(evaluation)) if evaluation.pairs else "",
        _section("By speaker", tables.pop("speaker")) if "speaker" in tables else "",
        _section("Error against rejection", curve),
    ]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p class="score">{score:.2%} <span class="note">{measure}</span></p>
{"".join(f"<p>{escape(line)}</p>" for line in lines)}
<div class="row">{"".join(panels)}</div>
{_section("Worst errors", _errors(evaluation, clip_of))}
<div class="row">{"".join(_section(f"By {name}", table) for name, table in tables.items())}</div>
{_section("Made with", _origin(evaluation.origin))}
</html>
"""


def _section(title: str, body: str) -> str:
    return f"<section><h2>{title}</h2>{body}</section>"


def _text(text: str) -> str:
    """Users' text, kept apart from its neighbours whichever way its script runs."""
    return f"<bdi>{escape(text)}</bdi>"


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _image(png: bytes, description: str, width: int) -> str:
    return f'<img alt="{description}" width="{width}" src="{_data("image/png", png)}">'


def _table(header: list[str], rows: Mapping[str, str]) -> str:
    head = "".join(f'<th scope="col">{_text(name)}</th>' for name in header)
    body = "".join(
        f'<tr><th scope="row">{_text(name)}</th>{cells}</tr>' for name, cells in rows.items()
    )
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead>{body}</table></div>'


def _tallies(title: str, tallies: Mapping[str, Tally]) -> str:
    rows = {
        n: f"<td>{t.correct} / {t.total}</td><td>{t.accuracy:.1%}</td>" for n, t in tallies.items()
    }
    return _table([title, "correct", "accuracy"], rows)


def _confusion(evaluation: Evaluation) -> str:
    names, matrix = evaluation.confusion

    def cell(count: int, total: int, right: bool) -> str:
        colour = (
            f"{'36,99,168' if right else '214,69,54'},{0.08 + 0.45 * (count / total) ** 0.5:.2f}"
        )
        return f'<td style="background:rgba({colour})">{count}</td>' if count else "<td></td>"

    rows = {
        said: "".join(
            cell(count, sum(row), heard == said) for heard, count in zip(names, row, strict=True)
        )
        for said, row in zip(names, matrix, strict=True)
        if any(row)
    }
    note = "Rows: said. Columns: recognised."
    if evaluation.of_strings:
        note += f" {escape(NO_ANSWER)} marks insertions and deletions."
    return _table(["", *names], rows) + f'<p class="note">{note}</p>'


def _origin(origin: Origin) -> str:
    seed = "unknown" if origin.seed is None else origin.seed
    given = {name: value for name, value in origin.settings.items() if value not in (None, "")}
    settings = ", ".join(f"{name.replace('_', '-')}={shown(v)}" for name, v in given.items())
    return (
        f"<p>digitkern {origin.version}, seed {seed}, tested on {_text(origin.test)}</p>"
        f'<p class="note">{_text(settings)}</p>'
    )


def _errors(evaluation: Evaluation, clip_of: Callable[[Answer], Clip]) -> str:
    if not (wrong := evaluation.wrong):
        return "<p>None.</p>"
    cards = []
    for answer in wrong[:MOST_ERRORS]:
        wide = ' class="wide"' if answer.is_string else ""
        media = '<p class="note">The audio is not at hand.</p>'
        if (clip := clip_of(answer)).wav:
            media = _image(
                clip.png, "Spectrogram, with the detected endpoints", 910 if wide else 440
            )
            media += f'<audio controls src="{_data("audio/wav", clip.wav)}"></audio>'
        why = escape(answer.error or answer.reason) or f"confidence {answer.confidence:.2f}"
        cards.append(
            f"<article{wide}><p>said <b>{_text(answer.reference or NO_ANSWER)}</b>, got "
            f'<b>{_text(answer.text or NO_ANSWER)}</b></p><p class="note">{why}</p>'
            f'<p class="note">{_text(answer.id)}</p><p class="note">{_text(clip.place)}</p>'
            f"{media}</article>"
        )
    missing = " A star stands for a word that one row lacks." * evaluation.of_strings
    return (
        f'<p class="note">{len(cards)} of {len(wrong)}, most confident first: listen to these, as '
        "their labels may be wrong. <code>--suspects FILE.csv</code> writes the whole list, to "
        f"correct in a spreadsheet. Blue lines mark the detected endpoints.{missing}</p>"
        f'<div class="cards">{"".join(cards)}</div>'
    )
