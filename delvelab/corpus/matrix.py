"""Texts as a sparse matrix of word counts, at about the cost of splitting them at spaces."""

import string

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
    plain, tokenize = cores.filter(is_plain), TOKENIZERS[tokenizer]
    tokens: list[str] = []
    ends = []
    for form in forms.filter(~is_plain).to_pylist():
        tokens += tokenize(form)
        ends.append(len(tokens))
    encoded = pc.dictionary_encode(pa.concat_arrays([plain, pa.array(tokens, pa.string())]))
    starts = np.concatenate([np.arange(len(plain) + 1), len(plain) + np.array(ends, int)])
    plain_first = _incidence(encoded, starts.astype(np.int32))
    places = np.where(is_plain, is_plain.cumsum(), len(plain) + (~is_plain).cumsum()) - 1
    return plain_first[places], encoded.dictionary


def _incidence(values: pa.DictionaryArray, starts: np.ndarray) -> csr_array:
    """A row for each run of values, from one start to the next, with a 1 for each value."""
    columns = values.indices.to_numpy()
    shape = (len(starts) - 1, len(values.dictionary))
    return csr_array((np.ones(len(columns), np.int32), columns, starts), shape)
