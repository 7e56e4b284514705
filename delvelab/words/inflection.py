"""English inflection, and a or an."""

import re

PARTICLES = ("into", "in", "on", "upon", "with", "to", "at", "of", "for", "out", "up", "through")

# Each verb's past and past participle, where they do not simply end in -ed.
_IRREGULAR_VERBS = """
    arise arose arisen, bear bore borne, beat beat beaten, become became become, begin began begun,
    bind bound bound, break broke broken, bring brought brought, build built built,
    buy bought bought, cast cast cast, catch caught caught, choose chose chosen, come came come,
    cost cost cost, cut cut cut, deal dealt dealt, dig dug dug, do did done, draw drew drawn,
    drive drove driven, fall fell fallen, feed fed fed, feel felt felt, fight fought fought,
    find found found, fit fit fit, forget forgot forgotten, get got got, give gave given,
    go went gone, grow grew grown, have had had, hear heard heard, hide hid hidden, hit hit hit,
    hold held held, hurt hurt hurt, keep kept kept, know knew known, lay laid laid, lead led led,
    leave left left, lend lent lent, let let let, light lit lit, lose lost lost, make made made,
    mean meant meant, meet met met, pay paid paid, put put put, read read read, rise rose risen,
    run ran run, say said said, see saw seen, seek sought sought, sell sold sold, send sent sent,
    set set set, shed shed shed, shine shone shone, show showed shown, shrink shrank shrunk,
    speak spoke spoken, speed sped sped, spend spent spent, split split split,
    spread spread spread, stand stood stood, strike struck struck, take took taken,
    teach taught taught, tell told told, think thought thought, throw threw thrown,
    weave wove woven, win won won, write wrote written
"""
_PAST = {verb: forms for verb, *forms in map(str.split, _IRREGULAR_VERBS.split(","))}
_PREFIX = re.compile(r"(?:out|over|under|up|with|fore|re(?!lay))(?=\w\w)")
_IRREGULAR_S = {"have": "has", "criterion": "criteria", "phenomenon": "phenomena"}
_IRREGULAR_S |= {"child": "children", "person": "people", "life": "lives", "half": "halves"}
# The last consonant doubles after a short, stressed vowel.
_DOUBLES = re.compile(
    r"(?:(?:un|out|over|under|up)?(?:[^aeiou]*|s?qu)[aeiou][bdgklmnprtv]"
    r"|(?:re|pre|in|con|de|trans)fer|\w*(?:cur|pel|[^il]mit|trol)"
    r"|emit|omit|excel|equip|begin|deter|regret|forget|embed|program)"
)
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|once|one\b|uni(?!n|m[pa]|den)|u[bfkrst][aeiou]|unanim)[aeiou]|h(?:our|onest|onou?r|eir)"
)


def article_for(word: str) -> str:
    """Return "a" or "an", whichever goes before `word`."""
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


def ending_of(phrase: str) -> str:
    """Return the inflectional ending of a phrase's first word: "s", "ing", "ed" or ""."""
    found = re.fullmatch(r".*[aeiouy].*?(?:(ing)|(?<!e)(ed)|(?<![siu])(s))", phrase.split()[0])
    return "".join(found.groups("")) if found else ""


def inflect(phrase: str, form: str) -> str:
    """Return a base `phrase` in the `form` "s", "ing", "ed" (the past), "participle" or ""."""
    words = phrase.split()
    # A verb leads its phrase (looks into), but a noun ends its own (subject areas).
    at = -1 if form == "s" and not set(words[1:]).intersection(PARTICLES) else 0
    words[at] = _inflected(words[at], form) if form else words[at]
    return " ".join(words)


def _inflected(word: str, form: str) -> str:
    if form == "s":
        regular = re.sub(r"(?:[sxz]|[cs]h|[dg]o)$", r"\g<0>e", re.sub(r"(?<=s)is$", "e", word))
        return _IRREGULAR_S.get(word) or re.sub(r"(?<=[^aeiou])y$", "ie", regular) + "s"
    stem = word + word[-1] if _DOUBLES.fullmatch(word) else word
    if form == "ing":
        return re.sub(r"(?<![eoy])e$", "", re.sub(r"ie$", "y", stem)) + "ing"
    prefix = found[0] if word not in _PAST and (found := _PREFIX.match(word)) else ""
    if irregular := _PAST.get(word.removeprefix(prefix)):
        return prefix + irregular[form == "participle"]
    return re.sub(r"(?<=[^aeiou])y$", "i", stem.removesuffix("e")) + "ed"


def stem_of(word: str) -> str:
    """Return what a word's regular forms have in common, such as "delv" for "delves"."""
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|(?<![siu])s)$", "", word)


def inflections(word: str) -> set[str]:
    """Return the regular English forms that may share a stem with a word, the word among them.

    Spelling alone cannot tell "boast" from "boaste", so some are no words. Those match nothing.
    """
    stems = {word}
    if len(stem := re.sub(r"(?:ing|ed|es|(?<![siu])s)$", "", word)) >= 3 and stem != word:
        stems = {stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem), re.sub(r"i$", "y", stem)}
    return {word}.union(*map(forms, stems))


def forms(lemma: str) -> set[str]:
    """Return a lemma with its regular forms, in both British and American spelling."""
    stems = {lemma.removesuffix("e")}
    if re.search(r"[^aeiou][aeiou][bdglmnprt]$", lemma):
        stems.add(lemma + lemma[-1])
    past = {re.sub(r"(?<=[^aeiou])y$", "i", stem) + "ed" for stem in stems}
    return {lemma, _inflected(lemma, "s"), *past, *(f"{stem}ing" for stem in stems)}
