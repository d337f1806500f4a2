"""Saving a model: what can be refused before a run, and a model of items that have labels."""

import os
from collections.abc import Sequence

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.writing import require_new
from pacwire.learning import Estimator
from pacwire.learning.portable.from_sklearn import require_portable
from pacwire.learning.reference import ReferenceLearner
from pacwire.results.saving import LearnedModels, save_models
from pacwire.trials.experiment import Experiment
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled
from pacwire.worlds.metric import choose_metric

# At several sites, the other bundled protocols bring their own learners.
USERS_OF_THE_LEARNER = ("local", "send-all")


def require_savable(experiment: Experiment, path: str | os.PathLike[str]) -> None:
    """Raise if the file cannot be written, or if the model to be saved may be one that cannot."""
    require_new(path)
    [(name, first), *others] = experiment.protocols.items()
    kind = experiment.header.scenario["world"]["kind"]
    if kind == "site-files" and name == "local" and not others:
        raise InputError("With --sites, the models of local stay at the sites, so none is saved.")
    is_at_sites = kind in ("sites", "site-files")
    brings_its_own = is_at_sites and first.spec.is_bundled and name not in USERS_OF_THE_LEARNER
    learner = getattr(experiment.world.setting, "hypotheses", None)
    if isinstance(learner, Estimator) and (others or not brings_its_own):
        require_portable(learner.classifier)


def fit_and_save(
    items: pd.DataFrame,
    labels: Sequence[str],
    path: str | os.PathLike[str],
    *,
    label: str = "label",
    protocol: str = "certified",
    seed: int = 0,
) -> str:
    """Learn the `labels` from the items' features and texts, and save the model to a new file.

    `label`, `protocol` and `seed` are recorded in the file. Returns a sentence that says what was
    saved. With only one class or no usable column, this is an `InputError`.
    """
    require_new(path)
    rows = items.assign(**{label: list(labels)})
    keys = TableKeys.model_validate(
        {"path": rows, "label": label, "categorical": [label], "group_copies": False}
    )
    table = read_labelled(keys, player=None)
    metric = choose_metric("error", table.rows.labels, len(table.class_names)).metric
    classifier = table.wrap_model(ReferenceLearner(table.space, metric).fit(table.rows))
    return save_models(LearnedModels(protocol, seed, {"": classifier}, {}), path)
