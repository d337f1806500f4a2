"""Decides what becomes of every row in a file of answers."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd.classes import match_classes, merge_classes, parse_answers
from pacwire.files.crowd.options import CHOICES_IN_ROWS, GOLD, ROLES, AnswerRows, LabelOptions
from pacwire.files.crowd.usable import join_choice_rows, select_votes
from pacwire.files.spellings import loose_key
from pacwire.files.text import fold
from pacwire.jobs.items import AMBIGUOUS, UNKNOWN, ItemFinder
from pacwire.jobs.journal import FileEntry, JobAnswer
from pacwire.jobs.replies import parse_confidence
from pacwire.jobs.state import JobState

SKIP = "skip"
MOST_CLASSES = 500
UNNAMED = "(unnamed)"  # the worker of a row that names none


def take_answers(
    state: JobState,
    name: str,
    rows: AnswerRows,
    options: LabelOptions,
    classes_are_fixed: bool,
    notes: list[str],
) -> FileEntry:
    """The journal's entry for a file. Each of its rows is a new answer, or is counted."""
    notes += [note for note in rows.notes if "apostrophe" not in note]
    digest = _digest(name, rows.table)
    was_read_before = digest in state.digests
    table = _find_items(state, rows)
    votes, left_out = _select_votes(state, table, rows.joined_by, options, notes)
    votes = _keep_known_items(state, name, votes, left_out, notes)
    votes = _name_classes(state, name, votes, options, left_out, notes, classes_are_fixed)
    votes = _name_workers(state, name, votes, notes)

    # A worker who gives an item two labels in one file has not answered it.
    labelled = votes[(votes["worker"] != UNNAMED) & (votes["label"] != "")]
    undecided = labelled.groupby(["item", "worker"])["label"].transform("nunique") > 1
    left_out["contradicting"] += int(undecided.sum())
    votes = votes.drop(labelled.index[undecided])

    votes = _drop_unnamed_repeats(state, table, votes, left_out, was_read_before)
    answers = _select_new(state, votes, left_out, was_read_before)
    gives_up = not (answers or was_read_before) and _lists_rest_of_crowd_order(state, table)
    if gives_up:
        notes.append(
            "The crowd has no more answers for its order, so the job goes on without them."
        )
    return FileEntry(
        name=name,
        digest=digest,
        answers=answers,
        left_out=dict(+left_out),
        closes_crowd_order=gives_up,
    )


def _digest(name: str, table: pd.DataFrame) -> str:
    cells = pd.util.hash_pandas_object(table[list(ROLES)], index=False).to_numpy()
    return hashlib.sha256(Path(name).name.encode() + cells.tobytes()).hexdigest()


def _find_items(state: JobState, rows: AnswerRows) -> pd.DataFrame:
    """Every row, with the position of its item and any stated confidence."""
    table = rows.table.copy()
    columns = {fold(str(column)): column for column in rows.source}
    has_row_for_each_answer = table.index.equals(rows.source.index)
    repeated = [
        c for c in state.items.columns[1:] if has_row_for_each_answer and fold(c) in columns
    ]
    shown = pd.DataFrame({c: rows.source[columns[fold(c)]] for c in repeated})
    table["item"] = ItemFinder(state.items).find(table["task"], shown)
    is_items_column = "confidence" in map(fold, state.items)
    if is_items_column or "confidence" not in table:
        table["confidence"] = ""
    return table.reset_index(drop=True)


def _select_votes(
    state: JobState,
    table: pd.DataFrame,
    joined_by: str | None,
    options: LabelOptions,
    notes: list[str],
) -> tuple[pd.DataFrame, Counter[str]]:
    """The rows that hold an answer, and a count of the others by reason."""
    in_rows = options.choices == CHOICES_IN_ROWS
    joined_by = None if in_rows else options.choices or joined_by
    table["label"], choices_of = parse_answers(table["label"], joined_by, notes)
    keeps_errors = "" in options.skip or any(fold(each) == "error" for each in state.classes)
    votes, left_out = select_votes(table, replace(options, skip=[""] * keeps_errors), notes)
    if in_rows and len(votes):
        votes = join_choice_rows(votes, choices_of)
        votes["label"], _ = parse_answers(votes["label"], None, notes)
    return votes, Counter({**left_out, "marked as gold": int((table["status"] == GOLD).sum())})


def _keep_known_items(
    state: JobState, name: str, votes: pd.DataFrame, left_out: Counter[str], notes: list[str]
) -> pd.DataFrame:
    if len(unknown := votes["task"][votes["item"] == UNKNOWN]):
        left_out["unknown task"] += len(unknown)
        notes.append(f"{name} has tasks that are not in the job: {some_of(unknown.unique(), 3)}.")
    if len(ambiguous := votes["task"][votes["item"] == AMBIGUOUS]):
        left_out["ambiguous task"] += len(ambiguous)
        notes.append(
            f"In {name}, each of {some_of(ambiguous.unique(), 3)} could be several items. If a "
            "spreadsheet altered the ids, open the order again with its task column as text."
        )
    known = votes[votes["item"] >= 0]
    ids = state.items["task"].to_numpy()[known["item"]]
    if len(altered := np.flatnonzero(known["task"].to_numpy() != ids)):
        notes.append(
            f"{name} has {count_of(len(altered), 'altered id')}. For example, "
            f"{known['task'].iloc[altered[0]]!r} was read as {ids[altered[0]]!r}."
        )
    return known


def _name_classes(
    state: JobState,
    name: str,
    votes: pd.DataFrame,
    options: LabelOptions,
    left_out: Counter[str],
    notes: list[str],
    are_fixed: bool,
) -> pd.DataFrame:
    """The votes with each label spelt as the job spells it. A skip has a blank label."""
    counts = votes["label"].value_counts()
    skips = {loose_key(word) for word in (SKIP, *options.skip)} - set(map(loose_key, state.classes))
    class_of = {label: "" for label in counts.index if loose_key(label) in skips}
    counts = counts.drop(list(class_of))
    if len({*map(loose_key, counts.index), *map(loose_key, state.classes)}) > MOST_CLASSES:
        raise InputError(
            f"{name} has {len(counts):,} different labels, and a job can have {MOST_CLASSES} "
            "classes. Is the label column free text?"
        )
    # Listed classes say whether letter case matters. Otherwise the file's own labels may.
    for labels in [[label] for label in counts.index] if are_fixed else [counts.index]:
        class_of |= match_classes(labels, state.classes)

    new = counts[~counts.index.isin(class_of)]
    if len(new) and are_fixed:
        left_out["unknown label"] += int(new.sum())
        notes.append(f"{name} has labels that are not among --classes: {some_of(new.index)}.")
    elif len(new):
        spellings = merge_classes(new)
        class_of |= spellings.name_of
        notes += spellings.notes("the labels")
        if state.classes:
            notes.append(
                f"{name} has labels that the job had not seen: {some_of(spellings.names)}. Each is "
                "now a class. If the expert mistyped one, correct it and give the file again."
            )
    return votes.assign(label=votes["label"].map(class_of)).dropna(subset="label")


def _name_workers(
    state: JobState, name: str, votes: pd.DataFrame, notes: list[str]
) -> pd.DataFrame:
    """The votes with their source, and with a named worker spelt as in the sources file."""
    sources = {worker: state.sources.of_worker(worker) for worker in votes["worker"].unique()}
    strangers = [worker for worker, source in sources.items() if source is None]
    if strangers and state.batches:
        notes.append(
            f"No source covers {some_of(strangers, 3)} in {name}, so their answers fill no order. "
            f"If they are the expert's, give the file again with --source {state.expert.name}."
        )
    names = {worker: source.name if source else "" for worker, source in sources.items()}
    named = {
        w: source.name if source and not source.is_crowd else w for w, source in sources.items()
    }
    return votes.assign(source=votes["worker"].map(names), worker=votes["worker"].map(named))


def _drop_unnamed_repeats(
    state: JobState,
    table: pd.DataFrame,
    votes: pd.DataFrame,
    left_out: Counter[str],
    was_read_before: bool,
) -> pd.DataFrame:
    """Without names, an item's rows beyond the number that is due must have been given before."""
    unnamed = votes[votes["worker"] == UNNAMED]
    if unnamed.empty or not (state.batches or was_read_before):
        return votes
    crowd = state.sources.crowd
    due: Counter[int] = Counter()
    if crowd and not was_read_before:
        due = state.awaited[crowd.name] + state.overdue[crowd.name]
    listed = Counter(table["item"][table["worker"] == UNNAMED].tolist())
    is_repeat = unnamed.groupby("item").cumcount() < unnamed["item"].map(listed - due)
    left_out["repeated" if crowd or was_read_before else "no worker"] += int(is_repeat.sum())
    return votes.drop(unnamed.index[is_repeat])


def _lists_rest_of_crowd_order(state: JobState, table: pd.DataFrame) -> bool:
    """Whether the crowd has answered part of its order, and the file has a row for all the rest."""
    if (crowd := state.sources.crowd) is None or not (rest := state.awaited[crowd.name]):
        return False
    is_begun = rest.total() < len(state.batches[-1][crowd.name])
    members = [each for each in table["worker"].unique() if state.sources.of_worker(each) is crowd]
    return is_begun and set(rest) <= set(table["item"][table["worker"].isin(members)])


def _select_new(
    state: JobState, votes: pd.DataFrame, left_out: Counter[str], was_read_before: bool
) -> list[JobAnswer]:
    """The answers that the job does not have yet, and the expert's corrections."""
    new: dict[tuple[int, str], JobAnswer] = {}
    expert = state.expert.name
    columns = (votes[each].tolist() for each in ("item", "source", "worker", "label", "confidence"))
    for item, source, worker, label, confidence in zip(*columns, strict=True):
        if worker == UNNAMED:  # each such answer is taken to be another worker's
            while (item, worker) in state.answers or (item, worker) in new:
                worker += "+"

        pair = item, worker
        answer = JobAnswer(
            item, source or None, worker, label or None, parse_confidence(confidence)
        )
        earlier = new.get(pair) or state.answers.get(pair)
        standing = earlier and earlier.label
        if source == expert:
            standing = state.corrections.get(item, standing)

        if earlier is None and state.replies.get(pair) is None:
            new[pair] = answer
        elif earlier is None or not label or label == standing or was_read_before:
            left_out["repeated"] += 1
        elif source == expert or standing is None:
            new[pair] = answer
        else:
            left_out["contradicting"] += 1
    return list(new.values())


def describe_file(entry: FileEntry) -> str:
    """A sentence on what became of a file's rows."""
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in entry.left_out.items())
    taken = f"Took {count_of(len(entry.answers), 'new answer')} from {entry.name}."
    return f"{taken} Left out: {left_out}." if left_out else taken
