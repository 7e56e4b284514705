"""The shared core: file formats, text, a study's rules, and the corpus and model pipelines."""

__version__ = "0.1.0"
