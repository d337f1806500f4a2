"""Detects the layout of a label file for which the user gave no --layout."""

from collections.abc import Sequence

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.cells import NAMES_ROW
from pacwire.files.crowd import names
from pacwire.files.crowd.agreement import agreement_within
from pacwire.files.crowd.exports import PLAIN, detect_export
from pacwire.files.crowd.names import find_usual_column, names_one_worker
from pacwire.files.crowd.options import LabelOptions, Layout
from pacwire.files.crowd.worker_columns import find_worker_columns
from pacwire.files.headers import ROWS_COMPARED, counts_up
from pacwire.files.spellings import loose_key
from pacwire.files.table import Table, number_columns
from pacwire.files.text import fold
from pacwire.files.values import BLANKS

MIN_AGREEMENT_OF_WORKERS = 0.2


def is_label_header(row: Sequence[str], request: LabelOptions) -> bool:
    """Whether the row is a known export's header, or names two of task, worker and label."""
    usual_names = (names.TASK_OR_ID, names.WORKER, names.LABEL)
    usual = sum(find_usual_column(row, each) is not None for each in usual_names)
    given = {fold(name) for name in request.named_columns if not name.isdecimal()}
    return usual + len(given & set(map(fold, row))) >= 2 or detect_export(row) is not PLAIN


def detect_layout(grid: Table, request: LabelOptions, one_of_many_files: bool) -> Layout:
    """The layout of a grid that starts below any title. Raises if none fits."""
    first = grid.rows.iloc[0]
    known_header = is_label_header(first, request)
    given_by_number = all(name.isdecimal() for name in request.named_columns)
    if given_by_number and not set(request.named_columns) <= set(first):
        return "headerless"
    if request.worker or request.label or detect_export(first) is not PLAIN:
        return "long"
    is_one_workers_file = one_of_many_files and find_usual_column(first, names.LABEL)
    if known_header and (find_usual_column(first, names.WORKER) or is_one_workers_file):
        return "long"

    if not known_header and _is_matrix(grid):
        return "matrix"
    if not known_header and _is_headerless(grid.rows):
        return "headerless"
    if _is_wide(grid.rows):
        return "by-worker" if find_usual_column(first[:1], names.WORKER) else "wide"
    raise InputError(
        f"{grid.name}: cannot tell which of {some_of(first)} holds the task, the worker and the "
        "label. Name them with --task, --worker and --label, give --layout headerless, wide or "
        "matrix, or name a file for each worker."
    )


def _is_matrix(grid: Table) -> bool:
    """Whether there is a column for each worker, and the first row holds answers like the rest."""
    rows = number_columns(grid).rows.head(ROWS_COMPARED)
    corner = grid.rows.iloc[0, :1]
    if corner.name == NAMES_ROW or find_usual_column(corner, names.TASK_OR_ID):
        return False
    answers = rows[find_worker_columns(rows.iloc[1:])]
    if answers.empty:
        return False
    top = answers.iloc[0].map(loose_key)
    top = top[~top.isin(BLANKS)]
    classes = set(map(loose_key, pd.unique(answers.iloc[1:].to_numpy().ravel())))
    if top.empty or not top.isin(classes).all():
        return False
    if rows.shape[1] == 3 and _could_be_triples(rows, answers):
        return False
    if not top.is_unique or len(top) == 1:
        return True
    if counts_up(top) and (len(top) > 2 or corner.iloc[0] == ""):  # numbered workers
        return False
    raise InputError(
        f"{grid.name}: row {top.name} could hold the workers' names or their answers. Give "
        "--layout wide if it is a header, --layout matrix if it is not, or --layout headerless if "
        "each row is a task, a worker and a label."
    )


def _could_be_triples(rows: pd.DataFrame, answers: pd.DataFrame) -> bool:
    """Ids that are numbers can look like classes. But they do not agree, and pairs do not recur."""
    pair_recurs = rows.iloc[:, :2].duplicated()
    if pair_recurs.mean() > 0.5 and answers.shape[1] == 3:
        return False
    are_numbers = all(map(str.isdecimal, rows.iloc[:, 1]))
    if are_numbers and not pair_recurs.any() and not rows.iloc[:, 0].is_unique:
        return True
    cells = answers.stack()
    return agreement_within(cells.index.codes[0], cells) < MIN_AGREEMENT_OF_WORKERS


def _is_headerless(rows: pd.DataFrame) -> bool:
    """Whether there are three columns, and the first row's task or label occurs again."""
    if rows.shape[1] != 3:
        return False
    recurs = (rows.iloc[1:] == rows.iloc[0]).any()
    return len(rows) == 1 or bool(recurs.iloc[[0, 2]].any())


def _is_wide(rows: pd.DataFrame) -> bool:
    """Whether two or more columns are named as workers, or most draw on the same classes."""
    if sum(map(names_one_worker, rows.iloc[0])) > 1:
        return True
    values = [set(column.unique().tolist()) - {""} for _, column in rows.iloc[1:, 1:].items()]
    columns_with = pd.Series([value for own in values for value in own], dtype="str").value_counts()
    shared = columns_with[columns_with > 1]
    classes = set(shared.index)
    alike = sum(2 * len(own & classes) > len(own) for own in values)
    most_columns_alike = 2 * alike > len(values)
    most_values_shared = 2 * shared.sum() > columns_with.sum()
    return alike >= 2 and bool(most_columns_alike or most_values_shared)
