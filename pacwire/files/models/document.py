"""Everything that a model file holds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, with_config

from pacwire.files.classes import LabelColumn
from pacwire.files.models.columns import SavedColumn
from pacwire.files.quantities import DecimalMark
from pacwire.files.schema import TableSchema
from pacwire.learning.models.trainable import Trainable
from pacwire.learning.portable.classifier import PortableClassifier
from pacwire.learning.portable.steps import require_width
from pacwire.learning.sample import Points, Weights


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

    @property
    def users_input_shape(self) -> tuple[int, ...] | None:
        """The shape of an input to the user's own model, if the file holds the weights of one."""
        steps = (model.classifier.users_model for model in self.models)
        return next((tuple(step.shape) for step in steps if step), None)

    def with_code(self, trainable: Trainable) -> "ModelDocument":
        """The document, with this code for the user's own model."""
        models = [replace(m, classifier=m.classifier.with_code(trainable)) for m in self.models]
        return replace(self, models=models)

    def require_consistent(self) -> None:
        """Raise ValueError or IndexError unless every model maps a row to the classes."""
        width = 0
        for feature in self.schema.features:
            require_width(width := width + len(feature.columns))
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        for model in self.models:
            probabilities = _try_out(model.classifier, np.zeros((1, width), np.float32))
            divisors = model.classifier.label_divisors
            if not probabilities.shape[1] == len(divisors) == len(self.classes):
                raise ValueError("a model does not give one probability for each class")
            if not (divisors > 0).all():
                raise ValueError("a label's divisor is not positive")


def _try_out(classifier: PortableClassifier, points: Points) -> Weights:
    """Some probabilities that the classifier gives. A user's model has only stored ones."""
    if (users_model := classifier.users_model) is None:
        return classifier.predict_proba(points)
    with np.errstate(all="ignore"):
        if classifier.before_users_model.apply(points).shape[1] != math.prod(users_model.shape):
            raise ValueError("the columns do not fit the inputs of the user's model")
    return users_model.check
