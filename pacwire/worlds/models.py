"""The user's own model, as `world.model` gives it: loaded, and tried before anything runs."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, ValidationError

from pacwire.errors import InputError
from pacwire.learning import Vectors
from pacwire.learning.metrics import Metric
from pacwire.learning.models.central import CentralTraining
from pacwire.learning.models.preprocessing import count_inputs
from pacwire.learning.models.pytorch import TRIAL_ROWS, TorchModel
from pacwire.learning.models.trainable import BATCH_SIZE, Trainable
from pacwire.protocol.options import ConfigModel, Options, PositiveCount
from pacwire.runtime.error_context import add_context
from pacwire.runtime.fingerprint import fingerprint, state_of
from pacwire.runtime.user_code import load_object


def _name_of(model: Any) -> str | None:
    if model is None or isinstance(model, str):
        return model
    named = model.build if isinstance(model, TorchModel) else model
    named = named.func if isinstance(named, partial) else named
    return str(getattr(named, "__name__", type(named).__name__))


# A function, an object or FILE.py:NAME, which stored results show by its name.
ModelKey = Annotated[Any, PlainSerializer(_name_of)]


class CentralOptions(ConfigModel):
    """`world.learner_options`, when the reference is the user's model."""

    epochs: PositiveCount | None = None
    batch_size: PositiveCount = BATCH_SIZE
    rate: Annotated[float, Field(gt=0)] | None = None


def trainable_for(given: Any, space: Vectors, classes: int) -> Trainable:
    """The model, once it has predicted and taken a step on made-up inputs of the right shape."""
    model = load_object(given, "model") if isinstance(given, str) else given
    shape = space.shape or (sum(map(count_inputs, space.columns)),)
    if inspect.isclass(model) or not isinstance(model, TorchModel | Trainable):
        model = TorchModel(model)
    if isinstance(model, TorchModel):
        _require_torch_function(model.build)
        model = replace(model, input_shape=shape)
    try:
        _try_out(model, shape, classes)
    except InputError:
        raise
    except Exception as error:
        where = f"The model {_name_of(given)} failed on a batch of shape {(TRIAL_ROWS, *shape)}"
        raise InputError(str(add_context(error, where))) from None
    checked: Trainable = model
    return checked


def users_objects_in(model: Trainable | None) -> list[Any]:
    """The code that Ray's workers need, and whose change makes a stored trial stale."""
    parts = [model.build, model.loss, model.optimizer] if isinstance(model, TorchModel) else [model]
    functions = [each.func for each in parts if isinstance(each, partial)]
    return [each for each in parts + functions if each is not None]


def digest_of(model: Trainable | None) -> str:
    """It covers what the model's function builds, since that may depend on a global variable."""
    if model is None:
        return ""
    weights = model.initial(0)
    state = [repr(model.module(weights)), model.device] if isinstance(model, TorchModel) else model
    return fingerprint(users_objects_in(model)) + state_of([weights, state])


def central_training(
    model: Trainable, space: Vectors, metric: Metric, options: Options, own: Mapping[str, Any]
) -> CentralTraining:
    """It has the run's learning rate and batch size, unless it is given its `own`."""
    shared = {k: v for k, v in options if k in ("rate", "batch_size") and v is not None}
    try:
        chosen = CentralOptions.model_validate(shared | dict(own))
    except ValidationError as error:
        raise InputError(
            f"world.learner_options.{error.errors()[0]['loc'][0]} is not valid. With --model the "
            "keys are epochs, batch_size and rate, and each is above 0."
        ) from None
    return CentralTraining(model, space, metric, digest_of(model), **dict(chosen))


def _require_torch_function(build: Any) -> None:
    if hasattr(build, "state_dict") and not inspect.isclass(build):
        raise InputError("The model must be a function that returns the module, not the module.")
    try:
        inspect.signature(build).bind()
    except (TypeError, ValueError):
        raise InputError(
            "The model must be a function of no arguments that returns a torch.nn.Module, a "
            f"pacwire.TorchModel or a pacwire.Trainable, and {_name_of(build)} is none of those."
        ) from None
    if find_spec("torch") is None:
        raise InputError("This model needs PyTorch: pip install 'pacwire[torch]'.")


def _try_out(model: Trainable, shape: tuple[int, ...], classes: int) -> None:
    if model.size <= model.buffers:
        raise InputError("The model has no parameters to train.")
    weights, inputs = model.initial(0), np.zeros((TRIAL_ROWS, *shape), np.float32)
    if np.shape(weights) != (model.size,):
        raise InputError(f"The model's initial must give its {model.size:,} weights, flat.")
    if not np.array_equal(weights, model.initial(0), equal_nan=True):
        raise InputError(
            "The model starts from different weights each time that it is built, so the sites "
            "would disagree. Draw them with PyTorch's own generator, or from a fixed seed."
        )
    if (found := np.shape(model.predict_proba(weights, inputs))) != (TRIAL_ROWS, classes):
        raise InputError(
            f"The model must give one output for each of the {classes} classes. For a batch of "
            f"{TRIAL_ROWS} its output has the shape {found}."
        )
    model.train(weights, [(inputs, np.zeros(TRIAL_ROWS, np.int64))], None, np.random.default_rng(0))
