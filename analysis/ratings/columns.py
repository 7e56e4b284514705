"""The columns to which ratings give a meaning. Any other column is the user's own."""

SYSTEMS = ("system_a", "system_b")
TEXTS = ("text_a", "text_b")
IDS = ("participant", "item", "item_set")
LABELS = (*IDS, "condition", "criterion", "arm", "turn", *SYSTEMS, *TEXTS, "prompt")
KEYWORDS = ("choice", "role", "left", "run")
AMOUNTS = ("position", "rt_ms", "chars", "strength")
SCORES = ("score_a", "score_b")
RANKS = ("rank_a", "rank_b")
# These are read into `choice`.
ANSWERS = ("system_chosen", "tie", "practice", *RANKS)
COLUMNS = (*LABELS, *KEYWORDS, *AMOUNTS, *SCORES, *ANSWERS, "passed")

# A table of ranks or scores has a row for each text, and these columns in place of the above.
PER_TEXT_ANSWERS = ("rank", "score")
PER_TEXT_LABELS = ("system", "trial", "text")
PER_TEXT_COLUMNS = (
    *(*IDS, "condition", "criterion", "arm", "turn", "prompt", "role", "run", "practice"),
    *("position", "rt_ms", "chars", "passed", *PER_TEXT_LABELS, *PER_TEXT_ANSWERS),
)

# What `delvelab judge` adds about how a model answered.
JUDGED = ("choice_a_left", "choice_b_left", "mean_answer")
# Added in reading: whether a rating's texts were found, and which pooled file it is from.
FOUND = "texts_found"
POOLED = "pooled"
# Added where there are ranks or scores: whether a row is a rank, a score or a comparison.
FORM = "form_of_answer"
