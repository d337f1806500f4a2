"""A model that was saved to a file, and its predictions for new rows."""

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError, count_of, some_of, suggest
from pacwire.files.arrays import X
from pacwire.files.examples import ArrayTable, holds_arrays, read_examples
from pacwire.files.joining.names import stem_of
from pacwire.files.models.document import ModelDocument
from pacwire.files.quantities import DecimalMark
from pacwire.files.sites import UNKNOWN_SITE, match_sites
from pacwire.files.spellings import match_spellings
from pacwire.files.table import Table, TableSource, require_applicable
from pacwire.files.text import TextFormat, fold
from pacwire.files.values import ValueParser
from pacwire.learning.sample import Indices, Points, Weights
from pacwire.results.classifiers import warn_of

PREDICTION = "prediction"
Rows: TypeAlias = "TableSource | NDArray[Any]"


class PredictOptions(TypedDict, total=False):
    """How to read the rows to label. The methods of `SavedModel` take these by keyword.

    Attributes:
        site: The site that all the rows come from, if each site has its own model.
        missing: More values to read as blanks, besides those given in training.
        decimal: The decimal mark, "." or ",", if the table does not show it.
        day_first: Whether dates have the day before the month, if the table does not show it.
        encoding: The file's text encoding.
        separator: The character between cells.
    """

    site: str | None
    missing: list[str]
    decimal: DecimalMark | None
    day_first: bool | None
    encoding: str | None
    separator: str | None


class Labelled(NamedTuple):
    """The rows as they were read, the model's answers, and notes on what did not match."""

    table: Table
    labels: NDArray[np.str_]
    probabilities: Weights
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """A model from `load_model`.

    It reads new rows in the same way as the training table, and matches their columns by name.
    Anything that does not match, such as an unseen category, gives a warning.

    Example:
        >>> run = pacwire.tradeoff(
        ...     "tour/sites.csv", label="failed", player="site", protocols="one-shot",
        ...     backend="inprocess", rivals=False, save_model="linear.pacwire",
        ... )
        >>> model = pacwire.load_model("linear.pacwire")
        >>> model.columns
        ('heat', 'load', 'shift')
        >>> model.predict_proba("tour/sites.csv").shape
        (1600, 2)
    """

    _document: ModelDocument

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes. If a positive class was named, it is the second."""
        return tuple(self._document.classes)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it predicts from."""
        return tuple(column.name for column in self._document.columns)

    @property
    def protocol(self) -> str:
        """The protocol that learned it."""
        return self._document.protocol

    @property
    def sites(self) -> tuple[str, ...]:
        """The sites that have models of their own. It is empty if one model serves all."""
        return tuple(site for model in self._document.models for site in model.sites)

    def __repr__(self) -> str:
        return f"<SavedModel: {self._document.label!r} by {self.protocol}>"

    def predict(self, rows: Rows, **options: Unpack[PredictOptions]) -> NDArray[np.str_]:
        """Label new rows.

        Args:
            rows: A file or DataFrame with the columns that were learned from, or an array of
                examples if it learned from arrays.
            **options: How to read the rows, as in `PredictOptions`.

        Returns:
            The label of each row, as text.
        """
        labelled = label_rows(self, rows, options)
        warn_of(labelled.notes)
        return labelled.labels

    def predict_proba(self, rows: Rows, **options: Unpack[PredictOptions]) -> NDArray[np.float64]:
        """Give the probability of each class for new rows.

        Args:
            rows: A file or DataFrame with the columns that were learned from, or an array of
                examples if it learned from arrays.
            **options: How to read the rows, as in `PredictOptions`.

        Returns:
            An array of shape (rows, classes), with its columns in the order of `classes`.
        """
        labelled = label_rows(self, rows, options)
        warn_of(labelled.notes)
        return labelled.probabilities


def label_rows(model: SavedModel, rows: Rows, options: PredictOptions) -> Labelled:
    """The model's answers, with notes in place of warnings."""
    for name in options.keys() - PredictOptions.__annotations__.keys():
        raise InputError(
            f"Unknown option {name!r}. {suggest(name, PredictOptions.__annotations__)}"
        )
    document = model._document
    schema = document.schema
    table = _read_rows(rows, document, options)
    parser = _with_options(schema.parser_for(table), options)
    points = schema.encode(parser)
    notes = [*table.notes, *schema.mismatches(parser)]
    owners = _choose_models(document, parser, rows, options.get("site"), notes)

    probabilities = np.empty((len(points), len(document.classes)))
    labels = np.empty(len(points), np.int64)
    for number, own in pd.Series(owners).groupby(owners).indices.items():
        probabilities[own], labels[own] = _predict(document, number, points[own])
    for row in table.rows.index[~np.isfinite(probabilities).all(axis=1)]:
        raise InputError(f"{table.name}, row {row}: the model gives no probabilities for this row.")
    return Labelled(table, np.array(document.classes)[labels], probabilities, notes)


def with_predictions(labelled: Labelled, classes: tuple[str, ...]) -> pd.DataFrame:
    """The table's own columns, and then `prediction` and a column `p_CLASS` for each class."""
    rows = labelled.table.rows
    if isinstance(labelled.table, ArrayTable):
        rows = rows.rename(columns={X: "example"})
    added = pd.DataFrame(labelled.probabilities, rows.index, [f"p_{name}" for name in classes])
    added.insert(0, PREDICTION, labelled.labels)
    if taken := [name for name in added if name in rows]:
        raise InputError(
            f"{labelled.table.name} already has a column {some_of(taken)}, which the predictions "
            "would replace. Rename or remove it."
        )
    return pd.concat([rows, added], axis=1)


def _read_rows(rows: Rows, document: ModelDocument, options: PredictOptions) -> Table:
    if not (isinstance(rows, str | os.PathLike | pd.DataFrame) or holds_arrays(rows)):
        raise InputError(f"Expected the name of a file or a DataFrame, not {type(rows).__name__}.")
    has_learned_arrays = document.columns[0].type == "array"
    if has_learned_arrays != holds_arrays(rows):
        kind = (
            "arrays, so give an array or an .npz file"
            if has_learned_arrays
            else "a table, so give one with the same columns"
        )
        raise InputError(f"The model was learned from {kind}.")
    text_format = TextFormat(options.get("encoding"), options.get("separator"))
    if not has_learned_arrays:
        require_applicable(text_format, rows)
    required = [n for n in document.schema.feature_names if n not in document.optional_columns]
    table = read_examples(rows, required, text_format, named=[document.label, document.site_column])
    present = set(map(fold, table.rows))
    if len(absent := [name for name in required if fold(name) not in present]) > 1:
        raise InputError(
            f"{table.name} lacks {count_of(len(absent), 'column')} that the model needs: "
            f"{some_of(absent)}. It has {some_of(table.rows)}."
        )
    if isinstance(rows, pd.DataFrame):  # a caller counts on an answer for every row, even a blank
        every_row = table.rows.reindex(range(1, len(rows) + 1))
        texts = every_row.select_dtypes(exclude="number")
        return replace(table, rows=every_row.fillna(dict.fromkeys(texts, "")))
    return table


def _with_options(parser: ValueParser, options: PredictOptions) -> ValueParser:
    decimal, day_first = options.get("decimal"), options.get("day_first")
    if decimal not in (None, ".", ","):
        raise InputError("The decimal mark must be '.' or ','.")
    missing = np.atleast_1d(np.array(options.get("missing", []), object))
    return replace(
        parser,
        decimal=decimal or parser.decimal,
        day_first=parser.day_first if day_first is None else day_first,
        missing=[*parser.missing, *map(str, missing)],
    )


def _choose_models(
    document: ModelDocument,
    parser: ValueParser,
    rows: Rows,
    site: str | None,
    notes: list[str],
) -> Indices:
    """For each row, the number of its site's model, or `UNKNOWN_SITE`."""
    count = len(parser.table.rows)
    if len(document.models) == 1:
        return np.zeros(count, np.int64)
    model_of = {name: i for i, model in enumerate(document.models) for name in model.sites}
    sites = list(model_of)
    if site is not None:
        if (name := match_spellings([str(site)], sites).get(str(site))) is None:
            raise InputError(f"The model has no site {site!r}. {suggest(str(site), sites)}")
        return np.full(count, model_of[name])

    owners = np.full(count, UNKNOWN_SITE)
    column = document.site_column
    if column and fold(column) in map(fold, parser.table.rows):
        owners = np.array([*model_of.values(), UNKNOWN_SITE])[match_sites(parser, column, sites)]
    elif column and isinstance(rows, str | os.PathLike):
        for name in match_spellings([stem_of(rows)], sites).values():
            owners[:] = model_of[name]
            notes.append(f"Used the model of {name!r}, since the file has that site's name.")
    if unknown := int(np.count_nonzero(owners == UNKNOWN_SITE)):
        notes.append(
            f"Each site has its own model ({some_of(sites)}), and no such site is named for "
            f"{count_of(unknown, 'row')}. Such rows get the mean of the sites' probabilities, "
            "which the run did not score. To use one site's model, give --site."
        )
    return owners


def _predict(document: ModelDocument, number: int, points: Points) -> tuple[Weights, Indices]:
    """The probabilities and labels by one model or, for an unknown site, by the mean of all."""
    if number != UNKNOWN_SITE:
        classifier = document.models[number].classifier
        probabilities = classifier.predict_proba(points)
        return probabilities, classifier.decide(probabilities)
    total = sum(model.weight for model in document.models)
    mean, divisors = np.zeros((len(points), len(document.classes))), np.zeros(len(document.classes))
    for model in document.models:
        mean += model.weight / total * model.classifier.predict_proba(points)
        divisors += model.weight * model.classifier.label_divisors
    return mean, (mean / divisors).argmax(axis=1)
