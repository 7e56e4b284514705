"""The names of a study folder's files. An export holds the first two under the same names."""

SETTINGS = "study.toml"
ITEMS = "items.csv"
CONSENT = "consent.md"
INSTRUCTIONS = "instructions.md"
FILES = (SETTINGS, ITEMS, CONSENT, INSTRUCTIONS)

# These are optional.
OUTPUTS = "outputs.csv"
DEBRIEF = "debrief.md"
PREREGISTRATION = "preregistration.json"

# Only an export has these.
RATINGS = "ratings.csv"
SCORES = "scores.csv"
