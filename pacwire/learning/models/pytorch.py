"""A PyTorch module as a `Trainable`. Only this file uses PyTorch, and it imports it when needed."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.models.trainable import Adjustment, Batches
from pacwire.learning.sample import Weights

DEFAULT_RATE = 0.05
PREDICTION_BATCH = 256
TRIAL_ROWS = 2


@dataclass(frozen=True)
class TorchModel:
    """A PyTorch model, with the way to train it.

    The parameters that need a gradient are sent, and so are the buffers in the module's
    `state_dict`. Each counts as a float32. Frozen parameters are not sent.

    Args:
        build: A function of no arguments that returns a `torch.nn.Module`. The module maps a batch
            of inputs to one logit for each class.
        loss: Called as `loss(logits, labels)`. The default is the cross-entropy.
        optimizer: Called as `optimizer(parameters)`, afresh at each site in each round. The
            default is plain SGD at a rate of 0.05. `options.rate` replaces its learning rate.
        device: Where to compute, such as `"cuda"`.
        input_shape: The shape of one input. A run fills it in from the data.

    Example:
        >>> def linear():
        ...     import torch
        ...     return torch.nn.Linear(64, 10)
        >>> pacwire.TorchModel(linear, device="cpu").device
        'cpu'
    """

    build: Callable[[], Any]
    _: KW_ONLY
    loss: Callable[[Any, Any], Any] | None = None
    optimizer: Callable[[Any], Any] | None = None
    device: str = "cpu"
    input_shape: tuple[int, ...] | None = None

    @cached_property
    def size(self) -> int:
        """The number of weights that are sent."""
        return sum(tensor.numel() for tensor in _weights_of(self._template))

    @cached_property
    def buffers(self) -> int:
        """How many of them are buffers."""
        return self.size - sum(tensor.numel() for tensor in _parameters_of(self._template))

    def initial(self, seed: int) -> Floats:
        """The weights of a module that is built with PyTorch seeded by `seed`."""
        return _flatten(_weights_of(self._built(seed)))

    def module(self, weights: Floats) -> Any:
        """A new module with these weights, in evaluation mode."""
        module = copy.deepcopy(self._template)
        _assign(_weights_of(module), weights)
        return module.eval()

    def train(
        self,
        weights: Floats,
        batches: Batches,
        rate: float | None,
        rng: np.random.Generator,
        adjust: Adjustment | None = None,
    ) -> Floats:
        """Take one step for each batch, as `Trainable.train` describes."""
        import torch

        with self._seeded(int(rng.integers(2**63))), torch.enable_grad():
            module = self.module(weights).train()
            parameters = _parameters_of(module)
            step = self._stepper(parameters, rate)
            loss = self.loss or torch.nn.functional.cross_entropy
            for inputs, labels in batches:
                module.zero_grad()
                with _batch_statistics(module, len(labels)):
                    logits = module(self._tensor(inputs, module))
                loss(logits, torch.tensor(labels, device=self.device)).backward()
                if adjust:
                    _adjust_gradients(parameters, adjust)
                step()
            return _flatten(_weights_of(module))

    def predict_proba(self, weights: Floats, inputs: Floats) -> Weights:
        """The softmax of the module's outputs."""
        import torch

        with self._seeded(0), torch.no_grad():
            module = self.module(weights)
            parts = np.split(inputs, range(PREDICTION_BATCH, len(inputs), PREDICTION_BATCH))
            logits = torch.cat([module(self._tensor(part, module)).cpu() for part in parts])
            probabilities: Weights = logits.double().softmax(dim=-1).numpy()
        return probabilities

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_template"}

    @cached_property
    def _template(self) -> Any:
        """Each use takes a copy, so nothing passes between sites through the module."""
        return self._built(0)

    def _built(self, seed: int) -> Any:
        import torch

        with self._seeded(seed), torch.no_grad():
            built = self.build()
            if not isinstance(built, torch.nn.Module):
                raise InputError(
                    f"The model's function must return a torch.nn.Module, not {built!r:.60}."
                )
            is_lazy = any(map(torch.nn.parameter.is_lazy, built.state_dict().values()))
            # The function may return the same module each time, and that one stays the user's.
            module = (built if is_lazy else copy.deepcopy(built)).to(self.device).eval()
            if is_lazy and self.input_shape:
                module(self._tensor(np.zeros((TRIAL_ROWS, *self.input_shape), np.float32), module))
        if any(tensor.is_complex() for tensor in _weights_of(module)):
            raise InputError("The model has complex weights. Store them with torch.view_as_real.")
        return module

    def _stepper(self, parameters: Sequence[Any], rate: float | None) -> Callable[[], Any]:
        if self.optimizer is None:
            # torch.optim.SGD does the same, but takes each process seconds to import.
            return lambda: _descend(parameters, rate or DEFAULT_RATE)
        optimizer = self.optimizer(parameters)
        for group in optimizer.param_groups if rate else ():
            group["lr"] = rate
        step: Callable[[], Any] = optimizer.step
        return step

    def _tensor(self, inputs: Floats, module: Any) -> Any:
        """Inputs in the type that the first layer with parameters takes."""
        import torch

        first = next((m for m in module.modules() if list(m.parameters(recurse=False))), None)
        is_lookup = isinstance(first, torch.nn.Embedding | torch.nn.EmbeddingBag)
        dtype = next((each.dtype for each in module.parameters()), torch.float32)
        return torch.tensor(inputs).to(self.device, torch.int64 if is_lookup else dtype)

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """Seed PyTorch and use one thread, since the number of threads changes how sums round."""
        import torch

        kind = torch.device(self.device).type
        threads = torch.get_num_threads()
        with (
            torch.random.fork_rng([] if kind == "cpu" else None, device_type=kind),
            ExitStack() as restore,
        ):
            (torch.default_generator if kind == "cpu" else torch).manual_seed(seed)
            if threads > 1:  # setting it empties PyTorch's cache of kernels
                torch.set_num_threads(1)
                restore.callback(torch.set_num_threads, threads)
            yield


def _parameters_of(module: Any) -> list[Any]:
    return [each for each in module.parameters() if each.requires_grad]


def _weights_of(module: Any) -> list[Any]:
    saved = module.state_dict(keep_vars=True)
    return _parameters_of(module) + [each for name, each in module.named_buffers() if name in saved]


def _flatten(tensors: Sequence[Any]) -> Floats:
    import torch

    flat: Floats = torch.cat([each.detach().reshape(-1).float().cpu() for each in tensors]).numpy()
    return flat


def _assign(tensors: Sequence[Any], flat: Floats) -> None:
    import torch

    parts = torch.tensor(flat).split([each.numel() for each in tensors])
    for tensor, part in zip(tensors, parts, strict=True):
        values = part if tensor.is_floating_point() else part.round()
        tensor.detach().copy_(values.view(tensor.shape))


def _adjust_gradients(parameters: Sequence[Any], adjust: Adjustment) -> None:
    for each in parameters:
        each.grad = each.new_zeros(each.shape) if each.grad is None else each.grad.to_dense()
    gradients = [each.grad for each in parameters]
    _assign(gradients, adjust(_flatten(gradients), _flatten(parameters)))


def _descend(parameters: Sequence[Any], rate: float) -> None:
    for each in parameters:
        if each.grad is not None:
            each.detach().add_(each.grad, alpha=-rate)


@contextmanager
def _batch_statistics(module: Any, rows: int) -> Iterator[None]:
    """One row has no variance, so `BatchNorm1d` then uses its running statistics."""
    import torch

    layers = module.modules() if rows == 1 else ()
    paused = [each for each in layers if isinstance(each, torch.nn.BatchNorm1d) and each.training]
    for each in paused:
        each.eval()
    yield
    for each in paused:
        each.train()
