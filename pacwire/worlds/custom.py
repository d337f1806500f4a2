"""A user's own distributions, target and hypothesis class, given from Python."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer

from pacwire.errors import InputError
from pacwire.learning import Grid, Vectors
from pacwire.players.sources import Synthetic
from pacwire.protocol import Setting
from pacwire.randomness import generator
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal

# A user's object, which stored results identify by its name.
UserObject = Annotated[Any, PlainSerializer(lambda x: getattr(x, "__name__", type(x).__name__))]


class CustomWorld(WorldConfig):
    """`target` is a classifier, or a function that draws one with the generator it is given."""

    kind: Literal["custom"]
    distributions: list[UserObject] = Field(min_length=1)
    target: UserObject
    hypotheses: UserObject
    space: UserObject
    noise: Noise = 0.0

    def build(self, parameters: RunParameters) -> World:
        for distribution in self.distributions:
            _require_attributes("Each of world.distributions", distribution, "sample")
        _require_attributes(
            "world.hypotheses", self.hypotheses, "fit", "dimension", "log_size", "exact"
        )
        if not callable(self.target):
            _require_attributes("world.target", self.target, "predict")
        if not isinstance(self.space, Grid | Vectors):
            raise InputError("world.space must be a Grid or Vectors from pacwire.learning.")
        noise = deal(self.noise, len(self.distributions))
        setting = Setting(**parameters, space=self.space, hypotheses=self.hypotheses, noise=noise)
        objects = [*self.distributions, self.target, self.hypotheses, self.space]
        return World(setting, self._populate, users_objects=objects, digest=state_of(objects))

    def _populate(self, seed: int) -> list[Synthetic]:
        is_random = not hasattr(self.target, "predict")
        target = self.target(generator(seed, "target")) if is_random else self.target
        return [Synthetic(distribution, target) for distribution in self.distributions]


def _require_attributes(what: str, given: Any, *attributes: str) -> None:
    if missing := [name for name in attributes if not hasattr(given, name)]:
        raise InputError(f"{what} needs {', '.join(missing)}, which {type(given).__name__} lacks.")
