"""How a fit ends when it has no result."""

from delvelab.errors import UserError


class FitFailed(UserError):
    """The model has no trustworthy estimates on these data. The message names the cause."""
