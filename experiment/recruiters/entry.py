"""The parts of an entry link: Prolific's ids, and the key of a preview."""

import hmac

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
ENTRY_QUERY = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)


def preview_key(secret: object) -> str:
    """Return the unguessable part of a study's preview address, given the study's secret."""
    return hmac.new(str(secret).encode(), b"preview", "sha256").hexdigest()[:24]
