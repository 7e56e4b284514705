"""Let any source stand in for a corpus, by ingesting it into a temporary folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from delvelab.corpus.folder import Corpus, read_corpus
from delvelab.corpus.ingestion.pipeline import ingest
from delvelab.corpus.sources.formats import MANIFEST
from delvelab.corpus.sources.rows import ANY_YEAR


@contextmanager
def open_corpus(path: Path | str) -> Iterator[Corpus]:
    """Yield the corpus in `path`, or a temporary one of anything else that `ingest` reads."""
    path = Path(path)
    if (path / MANIFEST).exists():
        yield read_corpus(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        ingest([path], folder, columns=ANY_YEAR)
        yield read_corpus(Path(folder))
