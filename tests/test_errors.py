import numpy as np
import pytest

from pacwire.errors import count_of


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0, "task"), "0 tasks"),
        ((1, "task"), "1 task"),
        ((1200, "task"), "1,200 tasks"),
        ((260.0, "row"), "260 rows"),
        ((np.float64(1), "row"), "1 row"),
        ((np.int64(2), "class", "classes"), "2 classes"),
    ],
)
def test_a_count_is_whole_and_agrees_with_its_noun(arguments, expected):
    assert count_of(*arguments) == expected
