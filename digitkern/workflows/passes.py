"""One training pass of a GMM or of word HMMs, in two steps, so that shards can share the first."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from digitkern.base.arrays import Floats
from digitkern.base.run import Run
from digitkern.data.archive import Archive
from digitkern.data.chain import Chain
from digitkern.store.models import read_statistics
from digitkern.training import gmm, hmm


def accumulate(chain: Chain, features: Archive, run: Run) -> Mapping[str, Floats]:
    stage = gmm.accumulate if chain.mixtures else hmm.accumulate
    return stage(chain, features, run)._asdict()


def update(chain: Chain, name: str, paths: Sequence[Path]) -> Chain:
    """`chain`, the file `name`, after the pass whose statistics are at `paths`."""
    if chain.mixtures:
        sums = read_statistics(paths, chain, name, gmm.blank(chain.mixtures)._asdict())
        return gmm.update(chain, gmm.GmmStatistics(**sums), name)
    sums = read_statistics(paths, chain, name, hmm.blank(chain.need_hmm())._asdict())
    return hmm.update(chain, hmm.HmmStatistics(**sums))
