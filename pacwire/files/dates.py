"""Dates as people write them. pandas parses them; the patterns here find the ambiguous ones."""

import pandas as pd

MONTHS_IN_A_YEAR = 12

_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The year comes first, or the month is a word.
_UNAMBIGUOUS = (
    rf"(?i)(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    + _TIME
)
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](?:\d\d|\d{4})" + _TIME


class DateTexts:
    """Some texts, indexed by themselves, and what they show of the order of day and month.

    Attributes:
        day_first: The texts that can only have the day first, such as 25/12/2024.
        month_first: Those that can only have the month first.
        ambiguous: Those that could have either first, such as 01/02/2024.
    """

    def __init__(self, texts: pd.Series) -> None:
        self._texts = texts
        self._year_last = texts[texts.str.fullmatch(_YEAR_LAST)]
        first, second = self._year_last.str.extract(_YEAR_LAST).astype(int).to_numpy().T
        first_is_day, second_is_day = first > MONTHS_IN_A_YEAR, second > MONTHS_IN_A_YEAR
        index = self._year_last.index
        self.day_first = index[first_is_day & ~second_is_day]
        self.month_first = index[second_is_day & ~first_is_day]
        self.ambiguous = index[~first_is_day & ~second_is_day & (first != second)]

    @property
    def shows_day_first(self) -> bool | None:
        """Whether the day comes first, or None if the texts show neither order or both."""
        if self.day_first.empty == self.month_first.empty:
            return None
        return not self.day_first.empty

    def days(self, day_first: bool) -> pd.Series:
        """Each text as days since 1970, or NaN if it is no date."""
        unambiguous = self._texts[self._texts.str.fullmatch(_UNAMBIGUOUS)]
        days = [_days(unambiguous, day_first=False), _days(self._year_last, day_first)]
        return pd.concat(days).reindex(self._texts.index)


def format_day(days: float) -> str:
    """Days since 1970, as a date such as 2024-12-25."""
    return str(pd.Timestamp(round(days * 24 * 60 * 60), unit="s").date())


def _days(dates: pd.Series, day_first: bool) -> pd.Series:
    moments = pd.to_datetime(dates, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
