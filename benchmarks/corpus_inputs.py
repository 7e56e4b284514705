"""Inputs for the corpus benchmarks, built from the reference data."""

import gzip
import re
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from delvelab.texts import read_texts

ABSTRACTS_A_FILE = 20_000
RARE_SHARE = 0.03
RARE_SCALE = 20_000
STEMS = 5_000


def real_records(reference, path, n, first_pmid=1):
    """A gzipped PubMed file of `n` whole 2026 records, repeated under new PMIDs."""
    files = sorted((reference / "pubmed").glob("*/pubmed26*.xml.gz"))
    whole = b"".join(gzip.decompress(file.read_bytes()) for file in files)
    records = re.findall(rb"(?s)(<PubmedArticle>.*?<PMID[^>]*>)\d+(.*?</PubmedArticle>)", whole)
    path.parent.mkdir(parents=True, exist_ok=True)
    with igzip.open(path, "wb", compresslevel=3) as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<PubmedArticleSet>\n')
        for place in range(n):
            head, tail = records[place % len(records)]
            file.write(b"%b%d%b\n" % (head, first_pmid + place, tail))
        file.write(b"</PubmedArticleSet>\n")
    return path


def simulated_pubmed(reference, folder, files, years):
    """PubMed files of simulated abstracts, about 3.3 million tokens each, spread over `years`."""
    folder.mkdir(parents=True)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_write_file, reference, folder, files, years), range(files)))
    return folder


def simulated_abstracts(reference, n, seed):
    """Real abstracts drawn at random, with 3% of their words replaced by made-up rare ones.

    The rare words' ranks have a Pareto tail, so that the vocabulary grows as tokens ** (2 / 3)
    without end (Heaps' law).
    """
    forms, abstracts, stems = _real_abstracts(reference)
    random = np.random.default_rng(seed)
    drawn = abstracts.take(random.integers(len(abstracts), size=n))
    codes = drawn.values.to_numpy().copy()
    places = random.integers(len(codes), size=int(len(codes) * RARE_SHARE))
    ranks = (RARE_SCALE / random.uniform(1e-7, 1, len(places)) ** 2).astype(np.int64)
    numbers = pa.array(ranks // STEMS).cast(pa.string())
    rare = pc.binary_join_element_wise(stems.take(ranks % STEMS), numbers, "")
    codes[places] = len(forms) + np.arange(len(places))
    words = pa.concat_arrays([forms, rare]).take(codes)
    return pc.binary_join(pa.ListArray.from_arrays(drawn.offsets, words), " ")


@cache
def _real_abstracts(reference):
    texts = read_texts(reference / "abstracts" / "conferences.jsonl.gz")["text"]
    safe = [escape(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text)) for text in texts]
    pieces = pc.ascii_split_whitespace(pa.array(safe))
    encoded = pc.dictionary_encode(pieces.flatten())
    forms = encoded.dictionary
    stems = forms.filter(pc.match_substring_regex(forms, "^[a-z-]{6,}$"))[-STEMS:]
    return forms, pa.ListArray.from_arrays(pieces.offsets, encoded.indices), stems


def _write_file(reference, folder, files, years, number):
    places = np.arange(ABSTRACTS_A_FILE)
    # Like PubMed's own files, each holds a few neighbouring years.
    year = years[0] + (number * len(years) // files + places % 4) % len(years)
    records = pc.binary_join_element_wise(
        '<PubmedArticle><MedlineCitation><PMID Version="1">',
        pa.array(1 + number * ABSTRACTS_A_FILE + places).cast(pa.string()),
        "</PMID><Article><Journal><JournalIssue><PubDate><Year>",
        pa.array(year).cast(pa.string()),
        "</Year></PubDate></JournalIssue></Journal><Abstract><AbstractText>",
        simulated_abstracts(reference, ABSTRACTS_A_FILE, number),
        "</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>\n",
        "",
    )
    body = records.buffers()[2][: pc.sum(pc.binary_length(records)).as_py()]
    with igzip.open(folder / f"pubmed26n{number + 1:04d}.xml.gz", "wb", compresslevel=1) as file:
        for piece in (b"<PubmedArticleSet>\n", body, b"</PubmedArticleSet>\n"):
            file.write(piece)
