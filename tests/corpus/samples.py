"""Small source files written for the tests."""

import gzip
import json
from pathlib import Path


def article(pmid, text="Some words.", year=2020, version=1, after=""):
    abstract = f"<Abstract><AbstractText>{text}</AbstractText></Abstract>" if text else ""
    date = f"<Year>{year}</Year>" if isinstance(year, int) else year or ""
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<Journal><JournalIssue><PubDate>{date}</PubDate></JournalIssue></Journal>{abstract}"
        f"</Article>{after}</MedlineCitation></PubmedArticle>\n"
    )


def deletion(*pmids):
    listed = "".join(f'<PMID Version="1">{pmid}</PMID>' for pmid in pmids)
    return f"<DeleteCitation>{listed}</DeleteCitation>"


def xml(*records):
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{"".join(records)}</PubmedArticleSet>\n'


def save(path: Path, content, encoding="utf-8"):
    data = content if isinstance(content, bytes) else content.encode(encoding)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
    return path


def jsonl(path, rows):
    return save(path, "".join(json.dumps(row) + "\n" for row in rows))


def by_id(texts):
    return dict(zip(texts["id"], texts["text"], strict=True))
