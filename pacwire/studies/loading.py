"""Loading a saved model, together with the user's own code if it needs any."""

import math
import os
from typing import Any

from pacwire.errors import InputError
from pacwire.files.models.archive import read_model
from pacwire.learning import Column, Vectors
from pacwire.results.saved_model import SavedModel


def load_model(path: str | os.PathLike[str], *, model: Any = None) -> SavedModel:
    """Load a model that `--save-model` or `save_model` wrote. No code in the file can run.

    Args:
        path: The model's file.
        model: If the run had `model=`, the same function or `FILE.py:FUNCTION`. The file holds
            only its weights.

    Returns:
        A `SavedModel`, with `predict` and `predict_proba`.

    Raises:
        InputError: The file is damaged, too large, of a later format, or not a pacwire model.

    Example:
        >>> run = pacwire.tradeoff(
        ...     "tour/sites.csv", label="failed", player="site", protocols="local",
        ...     learner="logistic", backend="inprocess", rivals=False, save_model="local.pacwire",
        ... )
        >>> pacwire.load_model("local.pacwire").sites
        ('east', 'north', 'south', 'west')
    """
    document, name = read_model(path), os.fspath(path)
    shape = document.users_input_shape
    if shape is None and model is not None:
        raise InputError(f"{name} holds a whole model, so it takes no --model.")
    if shape is None:
        return SavedModel(document)
    if model is None:
        raise InputError(
            f"{name} holds the weights of your own model, but not its code. Give the same "
            "--model FILE.py:FUNCTION as in training, or model= in Python."
        )
    from pacwire.worlds.models import trainable_for

    inputs = Vectors((Column(),) * math.prod(shape), shape)
    return SavedModel(document.with_code(trainable_for(model, inputs, len(document.classes))))
