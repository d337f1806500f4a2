"""The types of a portable model's arrays. In JSON, an array is the name under which it is stored.

The context of pydantic's dump is a function that stores an array and returns its name. The context
of its validation is a function that returns the array of a name.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo


def _store(array: NDArray[Any], info: SerializationInfo) -> str:
    assert info.context is not None
    return str(info.context(array.astype(np.int32) if array.dtype.kind in "iu" else array))


def _fetcher(dimensions: int, *dtypes: str) -> PlainValidator:
    def fetch(name: Any, info: ValidationInfo) -> Any:
        assert info.context is not None
        array = info.context(str(name))
        if array.ndim != dimensions or array.dtype.name not in dtypes or not array.dtype.isnative:
            raise ValueError(f"expected {dimensions}-dimensional {' or '.join(dtypes)}")
        return array

    return PlainValidator(fetch)


Numbers = Annotated[NDArray[Any], _fetcher(1, "float32", "float64"), PlainSerializer(_store)]
Matrix = Annotated[NDArray[Any], _fetcher(2, "float32", "float64"), PlainSerializer(_store)]
Integers = Annotated[NDArray[Any], _fetcher(1, "int32"), PlainSerializer(_store)]
Flags = Annotated[NDArray[Any], _fetcher(1, "bool"), PlainSerializer(_store)]
