"""Which values of a column are one value, spelt in several ways."""

import pytest

from pacwire.files.spellings import match_spellings, merge_spellings


@pytest.mark.parametrize(
    "values",
    [
        ["yes", "Yes", "YES"],
        ["no", "No", "NO"],
        ["high", "high.", "High"],
        [">50K", ">50K."],
        ["11", "11.0", "+11", "11,00"],
        ["-1", "-1.0"],
        ["New York", "new  york", "NEW YORK"],
        ["Type A", "type a"],
        ["iPhone", "iphone"],
        ["café", "cafe\u0301"],
        ["straße", "STRASSE"],
    ],
)
def test_spellings_of_one_value_take_the_name_of_the_commonest(values):
    spellings = merge_spellings(dict.fromkeys(values, 5) | {values[0]: 6, "other": 3})
    assert {spellings.name_of[value] for value in values} == {values[0]}
    (note,) = spellings.notes("column 'x'")
    assert note.startswith("In column 'x', read these as spellings of one value")


@pytest.mark.parametrize(
    "values",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "aabb"],
        ["a", "A"],
        ["mM", "mm"],
        ["10 mM", "10 mm"],
        ["Co", "CO"],
        ["MBps", "Mbps"],
        ["letter a", "letter A"],
        ["xKqPz", "XkQpz"],
        ["CO₂", "CO2"],
        ["non-spam", "non_spam", "non spam"],
    ],
)
def test_codes_that_look_alike_stay_apart_with_a_note(values):
    spellings = merge_spellings(dict.fromkeys(values, 5))
    assert sorted(spellings.names) == sorted(values)
    (note,) = spellings.notes("column 'x'")
    assert "kept as different values" in note
    assert all(repr(value) in note for value in values)


@pytest.mark.parametrize("values", [["007", "7"], ["3.1", "3.10"], ["1", "1.000"], ["-1", "1"]])
def test_different_numbers_stay_apart(values):
    spellings = merge_spellings(dict.fromkeys(values, 5))
    assert len(spellings.names) == 2
    assert spellings.notes("column 'x'") == []


def test_the_rest_of_the_column_can_show_that_case_is_a_slip():
    assert merge_spellings({"Y": 9, "y": 5, "N": 9, "n": 4}).names == ["N", "Y"]
    assert merge_spellings({"CA": 99, "ca": 1}).names == ["CA"]
    assert merge_spellings({"AA": 99, "Aa": 1}).names == ["AA", "Aa"]


def test_a_second_file_is_matched_by_case_only_where_neither_file_relies_on_it():
    assert match_spellings(["a", "b."], ["A", "B"]) == {"a": "A", "b.": "B"}
    assert match_spellings(["aa", "Aa.", "HIGH"], ["AA", "Aa", "high"]) == {
        "Aa.": "Aa",
        "HIGH": "high",
    }
    assert match_spellings(["a", "A"], ["a", "b"]) == {"a": "a"}
