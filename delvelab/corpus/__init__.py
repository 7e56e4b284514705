"""From source files to word counts: fetch, ingest, count, sample, and rates over time."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.corpus.counting import count
    from delvelab.corpus.counts import Counts, read_counts
    from delvelab.corpus.download import fetch_files
    from delvelab.corpus.eutils import Fetched, fetch_query
    from delvelab.corpus.ingesting import Ingested, ingest
    from delvelab.corpus.plots import plot_compare, plot_trend
    from delvelab.corpus.rates import compare, trend
    from delvelab.corpus.sampling import sample
    from delvelab.corpus.store import Accounts

__all__ = [
    "Accounts",
    "Counts",
    "Fetched",
    "Ingested",
    "compare",
    "count",
    "fetch_files",
    "fetch_query",
    "ingest",
    "plot_compare",
    "plot_trend",
    "read_counts",
    "sample",
    "trend",
]
__getattr__ = exports(
    __name__,
    {
        "counting": "count",
        "counts": "Counts read_counts",
        "download": "fetch_files",
        "eutils": "Fetched fetch_query",
        "ingesting": "Ingested ingest",
        "plots": "plot_compare plot_trend",
        "rates": "compare trend",
        "sampling": "sample",
        "store": "Accounts",
    },
)
