"""Which of a column's values are one value, spelt in several ways.

Values that differ in the file stay different, with these exceptions:

- spacing, and the way that Unicode stores an accent;
- a final full stop (`high.`), or a whole number's zero decimals (`11.0`);
- letter case in a word (`Yes`, `yes`, `YES`).

In a short code, case often carries meaning (`AA`, `Aa`, `aa`; `mM`, `mm`). Such values stay
different, and a note points them out.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from pacwire.errors import some_of

SHORTEST_WORD = 3
SHORTEST_BRAND_NAME = 5  # such as "iPhone", which may have a capital inside it
SHORT_WORDS = frozenset({"no", "ok", "ja", "si", "sí", "да", "up", "on", "in"})
# If a column's only single letters are one of these pairs, they are initials, as of yes and no.
INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
# Other casings of a two-letter code, such as "ca" among many "CA", are slips if this rare.
MAX_SHARE_OF_SLIPS = 0.05
GROUPS_IN_A_NOTE = 3

_WHOLE_NUMBER = re.compile(r"^(?:\+|(-))?(\d+)(?:[.,]0{1,2})?$")
_FINAL_STOP = re.compile(r"(?<=[^.\s])[.。]$")
_LETTERS = re.compile(r"[^\W\d_]+")
_WORD_JOINER = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])")  # as in non-spam and non_spam
_ONLY_DOUBLED_LETTERS = re.compile(r"(?:(.)\1++)+")


@dataclass(frozen=True)
class Spellings:
    """The outcome of `merge_spellings`.

    Attributes:
        name_of: For every value, the spelling that stands for it.
        merged: Each group of spellings that was read as one value, the commonest first.
        kept_apart: Each group of values that look alike, but were not merged.
    """

    name_of: Mapping[str, str]
    merged: list[list[str]]
    kept_apart: list[list[str]]

    @property
    def names(self) -> list[str]:
        """The distinct values after merging, in alphabetical order."""
        return sorted(set(self.name_of.values()), key=lambda name: (loose_key(name), name))

    def notes(self, where: str) -> list[str]:
        """Sentences for the user. `where` completes "In ...", as "column 'band'" does."""
        notes = []
        if self.merged:
            notes.append(f"In {where}, read these as spellings of one value: {_list(self.merged)}.")
        if self.kept_apart:
            notes.append(
                f"In {where}, these look alike but were kept as different values: "
                f"{_list(self.kept_apart)}. If they mean the same, spell them alike."
            )
        return notes


def merge_spellings(counts: "pd.Series | Mapping[str, int]") -> Spellings:
    """Decide which values are spellings of one value, given how often each occurs in a column.

    >>> merge_spellings({"yes": 5, "YES": 1, "AA": 3, "aa": 2}).names
    ['AA', 'aa', 'yes']
    """
    frequency = {str(value): int(count) for value, count in counts.items()}
    commonest_first = sorted(frequency, key=lambda value: (-frequency[value], len(value), value))
    case_variants = _group_by(loose_key, commonest_first)
    letters = {key for key in case_variants if len(key) == 1 and key.isalpha()}
    initials = letters if letters in INITIALS else set()

    groups: list[list[str]] = []
    for key, values in case_variants.items():
        if len(values) == 1 or key in initials or _case_is_incidental(values, frequency):
            groups.append(values)
        else:
            groups += _group_by(strict_key, values).values()

    look_alikes = _group_by(_appearance, (group[0] for group in groups))
    return Spellings(
        name_of={value: group[0] for group in groups for value in group},
        merged=[group for group in groups if len(group) > 1],
        kept_apart=[names for names in look_alikes.values() if len(names) > 1],
    )


def match_spellings(values: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Match the values of a second file to the `names` of the first. Unmatched ones are left out.

    Letter case is ignored, unless either file uses it to tell two values apart.

    >>> match_spellings(["High.", "11.0", "N"], ["high", "11", "north"])
    {'High.': 'high', '11.0': '11'}
    """
    values = list(values)
    exact = {strict_key(name): name for name in names}
    alike = _group_by(loose_key, names)
    own_names = merge_spellings(dict.fromkeys(values, 1)).names
    own_alike = _group_by(loose_key, own_names)
    case_matters = len(alike) < len(set(names)) or len(own_alike) < len(own_names)

    matches = {}
    for value in values:
        candidates = alike.get(loose_key(value), [])
        if strict_key(value) in exact:
            matches[value] = exact[strict_key(value)]
        elif len(candidates) == 1 and not (case_matters and _is_code([value, *candidates])):
            matches[value] = candidates[0]
    return matches


def strict_key(value: str) -> str:
    """The value without the differences that never matter. Letter case is kept."""
    spaced = " ".join(unicodedata.normalize("NFC", value).split())
    return _WHOLE_NUMBER.sub(r"\1\2", _FINAL_STOP.sub("", spaced))


def loose_key(value: str) -> str:
    """As `strict_key`, and without letter case. Values with different keys are never merged."""
    return strict_key(value).casefold()


def _appearance(value: str) -> str:
    """Equal for values that a reader could take for each other, such as full-width letters."""
    plain = loose_key(unicodedata.normalize("NFKC", value))
    return _WORD_JOINER.sub(" ", plain).rstrip(".! ") or value


def _case_is_incidental(values: list[str], frequency: Mapping[str, int]) -> bool:
    casings: Counter[str] = Counter()
    for value in values:
        casings[strict_key(value)] += frequency[value]
    if len(casings) == 1 or not _is_code(casings):
        return True
    commonest = max(casings, key=casings.__getitem__)
    is_abbreviation = commonest.isalpha() and commonest.isupper() and len(set(commonest)) == 2
    return is_abbreviation and 1 - casings[commonest] / casings.total() <= MAX_SHARE_OF_SLIPS


def _is_code(values: Iterable[str]) -> bool:
    """Whether these case variants differ only in parts that are not ordinary words."""
    parts = zip(*(_LETTERS.findall(strict_key(value)) for value in values), strict=False)
    return not any(len(casings) > 1 and _is_word(casings) for casings in map(set, parts))


def _is_word(casings: set[str]) -> bool:
    letters = min(casings).casefold()
    if letters in SHORT_WORDS:
        return True
    if len(letters) < SHORTEST_WORD or _ONLY_DOUBLED_LETTERS.fullmatch(letters):
        return False
    unusual = [each for each in casings if not (each.islower() or each.isupper() or each.istitle())]
    return len(unusual) <= (1 if len(letters) >= SHORTEST_BRAND_NAME else 0)


def _group_by(key: Callable[[str], str], values: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return dict(groups)


def _list(groups: list[list[str]]) -> str:
    shown = "; ".join(some_of(group) for group in groups[:GROUPS_IN_A_NOTE])
    hidden = len(groups) - GROUPS_IN_A_NOTE
    return f"{shown}; and {hidden:,} more" if hidden > 0 else shown
