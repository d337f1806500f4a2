"""Writing a trial's model to a file."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pacwire.errors import InputError, count_of
from pacwire.files.features import Feature
from pacwire.files.features.arrays import ArrayFeature
from pacwire.files.features.numbers import LARGEST_NUMBER, OrderedFeature
from pacwire.files.models.archive import FORMAT, pack_model, unpack_model
from pacwire.files.models.columns import save_column
from pacwire.files.models.document import ModelDocument, SiteModel
from pacwire.files.writing import require_new, write_new
from pacwire.learning.metrics import probabilities_of
from pacwire.learning.models.trainable import TrainedModel
from pacwire.learning.portable.classifier import PortableClassifier
from pacwire.learning.portable.forest import Forest
from pacwire.learning.portable.from_pacwire import make_portable
from pacwire.learning.portable.steps import walk
from pacwire.learning.sample import Points
from pacwire.results.classifiers import TableClassifier

# Before a file is written, its model must agree with the live one on some made-up rows.
TRIAL_ROWS = 200
TRIAL_ARRAYS = 32
LARGEST_POWER = 4
LARGEST_DIFFERENCE = 1e-3
SHARE_OF_BLANKS = 0.1


class LearnedModels(NamedTuple):
    """One trial's classifiers by site, and how many rows each site learned from."""

    protocol: str
    seed: int
    classifiers: Mapping[Any, Any]
    rows_at: Mapping[str, int]


def save_models(learned: LearnedModels, path: str | os.PathLike[str]) -> str:
    """Write the models to a new file. Returns sentences that say what the file holds."""
    require_new(path)
    groups = _group_sites(learned)
    packed = pack_model(_describe(learned, groups))
    document = unpack_model(io.BytesIO(packed), os.fspath(path))
    for (classifier, _), saved in zip(groups, document.models, strict=True):
        _require_same_answers(classifier, saved.classifier, learned.protocol)
    write_new({path: packed})
    return " ".join(_describe_file(learned, document, os.fspath(path)))


def _group_sites(learned: LearnedModels) -> list[tuple[TableClassifier, list[str]]]:
    """Each different classifier, and the sites that hold it."""
    if not learned.classifiers:
        raise InputError(
            f"Nothing was saved, because {learned.protocol} gave no model, or left it at the sites."
        )
    groups: dict[int, tuple[TableClassifier, list[str]]] = {}
    for site, classifier in learned.classifiers.items():
        if not isinstance(classifier, TableClassifier):
            raise InputError(f"{learned.protocol} has no classifiers learned from a user's table.")
        groups.setdefault(id(classifier._hypothesis), (classifier, []))[1].append(str(site))
    return list(groups.values())


def _describe(
    learned: LearnedModels, groups: Sequence[tuple[TableClassifier, list[str]]]
) -> ModelDocument:
    first = groups[0][0]
    schema = first._schema
    sizes = [max(sum(learned.rows_at.get(site, 0) for site in sites), 1) for _, sites in groups]
    has_one_model = len(groups) == 1
    models = [
        SiteModel(
            [] if has_one_model else sites,
            size / sum(sizes),
            make_portable(classifier._hypothesis, len(first.classes)),
        )
        for (classifier, sites), size in zip(groups, sizes, strict=True)
    ]
    return ModelDocument(
        pacwire_model_format=FORMAT,
        protocol=learned.protocol,
        seed=learned.seed,
        label=schema.label.name,
        classes=list(first.classes),
        columns=list(map(save_column, schema.features)),
        optional_columns=list(schema.optional_columns),
        missing=list(schema.missing),
        decimal=schema.decimal,
        day_first=schema.day_first,
        site_column=None if has_one_model else first._player_column,
        models=models,
    )


def _require_same_answers(live: TableClassifier, saved: PortableClassifier, protocol: str) -> None:
    """The conversion reads scikit-learn's internals, which another release may change."""
    if isinstance(live._hypothesis, TrainedModel):
        saved = saved.with_code(live._hypothesis.model)
    rng = np.random.default_rng(0)
    parts = [_made_up_entries(feature, rng) for feature in live._schema.features]
    points = np.hstack(parts, dtype=np.float32)
    expected = probabilities_of(live._hypothesis, points, len(live.classes))
    if not np.allclose(saved.predict_proba(points), expected, 0, LARGEST_DIFFERENCE):
        raise InputError(
            f"Nothing was saved, because a model file cannot carry the model of {protocol} "
            "exactly. Try another learner, or another release of scikit-learn."
        )


def _made_up_entries(feature: Feature, rng: np.random.Generator) -> Points:
    shape = TRIAL_ROWS, len(feature.columns)
    if isinstance(feature, ArrayFeature):
        values = rng.uniform(feature.low, feature.high, (TRIAL_ARRAYS, len(feature.columns)))
        return values if "float" in feature.dtype else values.round()
    if levels := feature.columns[0].levels:
        return rng.integers(levels, size=shape)
    if isinstance(feature, OrderedFeature) and feature.high < LARGEST_NUMBER:
        values = rng.uniform(feature.low, feature.high, shape) - feature.offset
    else:  # the range is not known
        values = rng.normal(size=shape) * 10.0 ** rng.integers(LARGEST_POWER, size=shape)
    return np.where(rng.random(shape) < SHARE_OF_BLANKS, np.nan, values)


def _describe_file(learned: LearnedModels, document: ModelDocument, name: str) -> Iterator[str]:
    source = f"{learned.protocol}, seed {learned.seed}"
    if len(document.models) == 1:
        yield f"Saved the model of {source}, to {name}."
    else:
        yield (
            f"Saved {count_of(len(document.models), 'model')} of {source}, to {name}, because "
            "each site has its own. A row is labelled by its site's model, and a row from "
            "elsewhere by the mean of them all."
        )
    if document.users_input_shape:
        yield "It holds your model's weights and not its code, so give predict the same --model."
    steps = (step for each in document.models for step in walk(each.classifier.probabilities))
    if any(isinstance(step, Forest) and step.has_single_row_leaves for step in steps):
        yield (
            "The file holds no rows, but some leaves of its trees were fitted to a single row, "
            "and so show that row's label and bounds on its values. Guard it as you do the data."
        )
