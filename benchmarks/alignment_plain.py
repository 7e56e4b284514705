"""LAS from two CoNLL-U files in plain Python, as one would write it from the paper."""

import csv
import hashlib
import sys
from collections import Counter

WINDOW, SEED = 50, 42


def read(path):
    documents = {}
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        for line in file:
            line = line.strip()
            if line.startswith("# newdoc id"):
                words = documents[line.partition("=")[2].strip()] = []
            elif line and not line.startswith("#"):
                fields = line.split("\t")
                if fields[0].isdigit():
                    words.append(f"{fields[2].lower()}_{fields[3]}")
    return documents


def las(human_path, model_path):
    human, model = read(human_path), read(model_path)
    kept = [name for name in human if min(len(human[name]), len(model[name])) >= WINDOW]
    in_human, in_model = Counter(), Counter()
    for name in kept:
        digest = hashlib.sha256(f"{SEED}:{name}".encode()).digest()
        offset = (int.from_bytes(digest[:8]) >> 11) / 2**53
        for words, counts in (human[name], in_human), (model[name], in_model):
            start = int(offset * (len(words) - WINDOW + 1))
            counts.update(set(words[start : start + WINDOW]))
    return {w: (in_model[w] - in_human[w]) / (len(kept) + 1) for w in in_human | in_model}


if __name__ == "__main__":
    csv.writer(sys.stdout).writerows(las(*sys.argv[1:]).items())
