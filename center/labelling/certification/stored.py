"""The base of everything in a checkpoint: plain data, with arrays that are stored as JSON lists."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from pacwire.learning.sample import Indices, Mask

_AS_LIST = PlainSerializer(lambda array: array.astype(np.int64).tolist())
StoredIndices = Annotated[Indices, PlainValidator(partial(np.array, dtype=np.int64)), _AS_LIST]
StoredMask = Annotated[Mask, PlainValidator(partial(np.array, dtype=np.bool_)), _AS_LIST]


class CheckpointPart(BaseModel):
    model_config = ConfigDict(extra="forbid")
