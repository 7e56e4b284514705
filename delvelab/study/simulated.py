"""How simulated participants choose: the main model, run forwards."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from delvelab.errors import UserError


@dataclass(frozen=True)
class Preference:
    """A planted preference.

    `effect` is by how many percentage points a typical participant's share of text a, on a typical
    critical item, lies above 50; negative favours text b. The spreads of items and of
    participants' tastes are standard deviations in log-odds.
    """

    effect: float = 10.0
    item_sd: float = 0.2
    taste_sd: float = 0.3

    def __post_init__(self) -> None:
        if not -50 < self.effect < 50:
            raise UserError("The effect is in percentage points, between -50 and 50.")

    def chance_of_b(
        self, critical: ArrayLike, item_z: ArrayLike, taste_z: ArrayLike
    ) -> NDArray[np.float64]:
        """The chance of choosing text b, given standard normal draws for item and participant.

        Taste acts on critical trials only, since a distractor's texts are a and b at random.
        """
        towards_b = np.log((50 - self.effect) / (50 + self.effect))
        taste = np.asarray(critical) * (towards_b + self.taste_sd * np.asarray(taste_z))
        return np.asarray(1 / (1 + np.exp(-taste - self.item_sd * np.asarray(item_z))), float)
