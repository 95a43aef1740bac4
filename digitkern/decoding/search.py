"""The search for the best strings of words in a lattice, under a grammar.

A lattice is N spans, each from one node to a later one, with a score in nats for each of C words
and, last, for a sound that is no word. A path is any spans that do not overlap, each with one of
these readings, and its score is their sum: what lies between spans is silence, which scores 0.
A word may also score for the word before it.
"""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints
from digitkern.decoding.grammars import Grammar

Arc = tuple[int, int, int, int, float]
"""Start node, end node, span, word and score."""

Trail = tuple[int, int, "Trail"] | None
"""A path's last span, its word, and the trail before them."""


class Hypothesis(NamedTuple):
    path: list[tuple[int, int]]  # (span, word); a word of C is a sound that was passed over
    log_probability: float  # of all the paths with these words, among all the lattice's paths


class _Token(NamedTuple):
    score: float  # of the best path with these words
    total: float  # the log sum over all of them
    state: Hashable
    trail: Trail
    last: int = -1  # word
    context: float = 0.0  # what its words score for those before them, which is in neither sum


def search(
    nodes: Ints,
    scores: Floats,
    grammar: Grammar,
    beam: float,
    width: int,
    pairs: Floats | None = None,
) -> list[Hypothesis]:
    """The distinct valid strings, best first, from `nodes`, (N, 2), and `scores`, (N, C + 1).

    `pairs`, (C, C), is what the column's word scores after the row's. Only paths within `beam` of
    the best without those scores are followed, and at most `width` of them past any node.
    """
    (nodes, count), no_word = _renumbered(nodes), scores.shape[1] - 1
    arcs, ahead = _pruned(nodes, scores, count, beam)
    least = ahead[0] - beam
    # The last row is for a word with none before it.
    follows = np.zeros((no_word + 1, no_word)) if pairs is None else np.pad(pairs, ((0, 1), (0, 0)))
    arriving: dict[int, dict[int, _Token]] = {0: {0: _Token(0.0, 0.0, grammar.start, None)}}
    tokens: dict[int, _Token] = {}
    for node in range(count):
        for string, token in arriving.pop(node, {}).items():
            _merge(tokens, string, token)
        tokens = {key: t for key, t in tokens.items() if t.score + ahead[node] >= least}
        if len(tokens) > width:
            tokens = dict(sorted(tokens.items(), key=lambda item: _rank(item[1]))[:width])
        best_first = sorted(tokens.items(), key=lambda item: -item[1].score) if arcs[node] else []
        for _, end, span, word, gain in arcs[node]:
            needed, reached = least - gain - ahead[end], arriving.setdefault(end, {})
            for string, (score, total, state, trail, last, context) in best_first:
                if score < needed:
                    break
                if word != no_word:
                    if (state := grammar.step(state, word)) is None:
                        continue
                    string = hash((string, word))  # names the words so far, and takes no memory
                    last, context = word, context + follows.item(last, word)
                token = _Token(
                    score + gain, total + gain, state, (span, word, trail), last, context
                )
                _merge(reached, string, token)
    valid = sorted((t for t in tokens.values() if grammar.accepts(t.state)), key=_rank)
    everything = _total(arcs, follows)
    return [
        Hypothesis(_unwound(t.trail), min(0.0, t.total + t.context - everything)) for t in valid
    ]


def best_spans(nodes: Ints, scores: Floats) -> Ints:
    """Those on the best path, in order, from `nodes`, (N, 2), and one score for each, (N,)."""
    nodes, count = _renumbered(nodes)
    spans = list(zip(*nodes.T.tolist(), scores.tolist(), strict=True))
    best, path, node = _best_scores(sorted(spans), count), [], count - 1
    for at in np.argsort(-nodes[:, 1], kind="stable").tolist():
        start, end, gain = spans[at]
        if end <= node and gain > 0 and best[start] + gain == best[node]:
            path.append(at)
            node = start
    return np.array(path[::-1], int)


def _renumbered(nodes: Ints) -> tuple[Ints, int]:
    """The nodes counted from 0 with no gaps, and how many there are."""
    places, numbers = np.unique(nodes, return_inverse=True)
    return numbers.reshape(-1, 2), max(1, len(places))


def _rank(token: _Token) -> float:
    return -token.score - token.context


def _total(arcs: list[list[Arc]], follows: Floats) -> float:
    """The log sum over all the paths along the arcs, by the forward algorithm."""
    no_word, odds = follows.shape[1], np.exp(follows)
    reached = np.full(no_word + 1, -np.inf)  # by the last word so far
    reached[-1] = 0
    arriving: dict[int, Floats] = {}
    for node, leaving in enumerate(arcs):
        if node in arriving:
            np.logaddexp(reached, arriving.pop(node), out=reached)
        if not leaving:
            continue
        peak = reached.max()
        entering = (peak + np.log(np.exp(reached - peak) @ odds)).tolist()
        for _, end, _, word, gain in leaving:
            if (sums := arriving.get(end)) is None:
                sums = arriving[end] = np.full_like(reached, -np.inf)
            if word == no_word:
                np.logaddexp(sums, reached + gain, out=sums)
            else:
                sums[word] = _log_add(sums.item(word), entering[word] + gain)
    return float(np.logaddexp.reduce(reached))


def _pruned(
    nodes: Ints, scores: Floats, count: int, beam: float
) -> tuple[list[list[Arc]], list[float]]:
    """The arcs on paths within `beam` of the best, by start; the best score on from each node."""
    spans = sorted(zip(*nodes.T.tolist(), scores.max(axis=1).tolist(), strict=True))
    behind = _best_scores(spans, count)
    mirrored = sorted((count - 1 - end, count - 1 - start, gain) for start, end, gain in spans)
    ahead = _best_scores(mirrored, count)[::-1]
    needed = ahead[0] - beam - np.take(behind, nodes[:, 0]) - np.take(ahead, nodes[:, 1])
    places, words = np.nonzero(scores >= needed[:, None])
    arcs: list[list[Arc]] = [[] for _ in range(count)]
    columns = *nodes[places].T, places, words, scores[places, words]
    for arc in zip(*(column.tolist() for column in columns), strict=True):
        arcs[arc[0]].append(arc)
    return arcs, ahead


def _best_scores(spans: list[tuple[int, int, float]], count: int) -> list[float]:
    """The best score up to each node, from (start, end, score) in order of start."""
    best, place = [0.0] * count, 0
    for node in range(count):
        best[node] = max(best[node], best[max(0, node - 1)])
        while place < len(spans) and spans[place][0] == node:
            _, end, gain = spans[place]
            best[end] = max(best[end], best[node] + gain)
            place += 1
    return best


def _merge(tokens: dict[int, _Token], string: int, token: _Token) -> None:
    if other := tokens.get(string):
        best = token if token.score > other.score else other
        token = _Token(best.score, _log_add(token.total, other.total), *best[2:])
    tokens[string] = token


def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def _unwound(trail: Trail) -> list[tuple[int, int]]:
    path = []
    while trail:
        span, word, trail = trail
        path.append((span, word))
    return path[::-1]
