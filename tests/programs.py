"""The system programs that tests need. A test is skipped where one is missing."""

import shutil
import subprocess
from functools import cache

import pytest


def program(*names):
    """The path of the first of these programs that is installed. A name may also be a path."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not installed")


def rscript(*packages):
    """The path of Rscript, if R can load these packages."""
    path = program("Rscript")
    for package in packages:
        if not _r_can_load(path, package):
            pytest.skip(f"The R package {package} is not installed")
    return path


@cache
def _r_can_load(path, package):
    loaded = subprocess.run([path, "-e", f"loadNamespace('{package}')"], capture_output=True)
    return loaded.returncode == 0
