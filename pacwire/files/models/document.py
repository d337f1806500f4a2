"""Everything that a model file holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, with_config

from pacwire.files.classes import LabelColumn
from pacwire.files.models.columns import SavedColumn
from pacwire.files.quantities import DecimalMark
from pacwire.files.schema import TableSchema
from pacwire.learning.portable.from_pacwire import PortableClassifier
from pacwire.learning.portable.steps import require_width


@dataclass(frozen=True, eq=False)
class SiteModel:
    """A `classifier`, and the `sites` that use it. Its `weight` is their share of the rows."""

    sites: list[str]
    weight: Annotated[float, Field(gt=0, le=1)]
    classifier: PortableClassifier


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, eq=False, kw_only=True)
class ModelDocument:
    """The contents of model.json, with its arrays. docs/saved-models.md explains them."""

    pacwire_model_format: int
    protocol: str
    seed: int
    label: str
    classes: Annotated[list[str], Field(min_length=2)]
    columns: Annotated[list[SavedColumn], Field(min_length=1)]
    optional_columns: list[str]
    missing: list[str]
    decimal: DecimalMark | None
    day_first: bool | None
    site_column: str | None
    models: Annotated[list[SiteModel], Field(min_length=1)]

    @cached_property
    def schema(self) -> TableSchema:
        classes = tuple(self.classes)
        return TableSchema(
            tuple(column.to_feature() for column in self.columns),
            LabelColumn(self.label, classes, classes, {c: i for i, c in enumerate(classes)}),
            self.decimal,
            self.day_first,
            tuple(self.missing),
            tuple(self.optional_columns),
        )

    def require_consistent(self) -> None:
        """Raise ValueError or IndexError unless every model maps a row to the classes."""
        width = 0
        for feature in self.schema.features:
            require_width(width := width + len(feature.columns))
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        for model in self.models:
            probabilities = model.classifier.predict_proba(np.zeros((1, width), np.float32))
            divisors = model.classifier.label_divisors
            if not probabilities.shape[1] == len(divisors) == len(self.classes):
                raise ValueError("a model does not give one probability for each class")
            if not (divisors > 0).all():
                raise ValueError("a label's divisor is not positive")
