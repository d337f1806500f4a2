"""A classifier that is made of portable steps."""

from dataclasses import dataclass, replace

import numpy as np

from pacwire.learning.models.trainable import Trainable
from pacwire.learning.portable.arrays import Numbers
from pacwire.learning.portable.steps import Chain, Step, chain
from pacwire.learning.portable.users_model import UsersModel
from pacwire.learning.sample import Indices, Points, Weights

ROWS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class PortableClassifier:
    """The label is the class whose probability is the largest multiple of its `label_divisors`.

    Those are all 1, unless the model's metric favours rare classes.
    """

    probabilities: Step
    label_divisors: Numbers

    def predict_proba(self, points: Points) -> Weights:
        batches = np.split(points, range(ROWS_AT_ONCE, len(points), ROWS_AT_ONCE))
        with np.errstate(all="ignore"):
            return np.vstack([self.probabilities.apply(each) for each in batches], dtype=np.float64)

    def decide(self, probabilities: Weights) -> Indices:
        labels: Indices = (probabilities / self.label_divisors).argmax(axis=1)
        return labels

    @property
    def users_model(self) -> UsersModel | None:
        """The last step, if it is the user's own model."""
        steps = self.probabilities.steps if isinstance(self.probabilities, Chain) else []
        return steps[-1] if steps and isinstance(steps[-1], UsersModel) else None

    @property
    def before_users_model(self) -> Step:
        """The steps that make the inputs of `users_model`."""
        assert isinstance(self.probabilities, Chain)
        return chain(*self.probabilities.steps[:-1])

    def with_code(self, trainable: Trainable) -> "PortableClassifier":
        """The classifier, with this code for its `users_model` if it has one."""
        if self.users_model is None:
            return self
        last = self.users_model.with_code(trainable)
        return replace(self, probabilities=chain(self.before_users_model, last))
