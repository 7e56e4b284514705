"""The kinds of array that the statistical routines pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.integer[Any]]
"""For each row, the number of its group, from 0 up."""
