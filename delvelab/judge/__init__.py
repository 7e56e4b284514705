"""Language models as raters of the texts that people rate."""

from lazy_loader import attach_stub

# The public names are in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
