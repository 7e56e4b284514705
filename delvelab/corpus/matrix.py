"""Texts as a sparse matrix of word counts, at about the cost of splitting them at spaces."""

import string
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from delvelab.text import TOKENIZERS, Tokenizer


def word_matrix(texts: pa.Array, tokenizer: Tokenizer) -> tuple[csr_array, pa.Array]:
    """How often each text (row) holds each word (column), and the words.

    It is the product of two matrices: texts by their space-separated forms, and each distinct
    form by the tokens in it. So the tokeniser meets a form once, however often it occurs.
    """
    pieces = pc.ascii_split_whitespace(texts)
    forms = pc.dictionary_encode(pieces.flatten())
    by_form = _incidence(forms, pieces.offsets.to_numpy())
    by_word, words = _tokens_of(forms.dictionary.cast(pa.string()), tokenizer)
    return by_form @ by_word, words


def _tokens_of(forms: pa.Array, tokenizer: Tokenizer) -> tuple[csr_array, pa.Array]:
    # Most forms are ASCII letters and digits with punctuation around: one token to any tokeniser.
    cores = pc.ascii_lower(pc.ascii_trim(forms, string.punctuation))
    is_plain = pc.ascii_is_alnum(cores).to_numpy(zero_copy_only=False)
    others = list(map(TOKENIZERS[tokenizer], forms.filter(~is_plain).to_pylist()))
    tokens = [cores.filter(is_plain), pa.array(list(chain.from_iterable(others)), pa.string())]
    encoded = pc.dictionary_encode(pa.concat_arrays(tokens))
    lengths = np.concatenate([[0], np.ones(len(tokens[0])), list(map(len, others))])
    plain_first = _incidence(encoded, np.cumsum(lengths, dtype=np.int32))
    places = np.argsort(np.argsort(~is_plain, kind="stable"), kind="stable")
    return plain_first[places], encoded.dictionary


def _incidence(values: pa.DictionaryArray, starts: np.ndarray) -> csr_array:
    """A row for each run of values, from one start to the next, with a 1 for each value."""
    columns = values.indices.to_numpy()
    shape = (len(starts) - 1, len(values.dictionary))
    return csr_array((np.ones(len(columns), np.int32), columns, starts), shape)
