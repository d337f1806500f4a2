"""A simulated crowd that labels a table's rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.errors import InputError
from pacwire.learning import Estimator, Grid, Sample
from pacwire.learning.finite import Lookup
from pacwire.learning.metrics import Metric, MetricName
from pacwire.learning.pools import PoolLearner
from pacwire.players.crowd import ConfusionModel, PoolCrowd
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import PoolSetting
from pacwire.protocol.crowds.prices import ANSWERS_PER_TRUE_LABEL, PriceList
from pacwire.randomness import generator
from pacwire.results.header import digest_of
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.crowds import Experts, Share
from pacwire.worlds.holdout import Holdout
from pacwire.worlds.keys import ExamplesKey, FileKey, TableKeys, Text
from pacwire.worlds.learners import Learner, hypothesis_class
from pacwire.worlds.metric import choose_metric
from pacwire.worlds.sites import FEWEST_ROWS, NO_GUARANTEE
from pacwire.worlds.split import held_out_count, train_test_split
from pacwire.worlds.world import RunParameters, World

if TYPE_CHECKING:
    from pacwire.worlds.fitted_crowd import FittedCrowd
    from pacwire.worlds.labelled import LabelledTable

TEST_SHARE = 1 / 4
_REPLACED_BY_LIKE = (
    *("experts", "expert_noise", "noise", "difficulty"),
    *("expert_noise_on_positives", "noise_on_positives"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LabellingCrowd(PoolCrowd):
    """One trial's workers, with what the evaluator keeps from the center."""

    holdout: Holdout
    errs_together: bool


class PoolWorld(Experts, TableKeys):
    """A share `gang` of the workers agree on a wrong answer for a share `lies` of the rows.

    `like` names a label file whose crowd to copy. With no `path` the table is the digits.
    `price` is that of one worker's answer, and `gold_price` that of one true label.
    """

    family: ClassVar[str] = "pool"
    default_epsilon: ClassVar[float] = 0.01
    kind: Literal["pool"]
    path: FileKey = None
    label: Text = "digit"
    test: ExamplesKey = None
    metric: MetricName | None = None
    learner: Learner = "logistic"
    learner_options: dict[str, Any] = Field({})
    gang: Annotated[float, Field(ge=0, lt=1)] = 0.0
    lies: Share = 1.0
    like: FileKey = None
    like_truth: FileKey = None
    price: Annotated[float, Field(gt=0)] | None = None
    gold_price: Annotated[float, Field(ge=0)] | None = None

    def build(self, parameters: RunParameters) -> World:
        from pacwire.worlds.labelled import read_labelled

        table = read_labelled(self, None, self.test)
        rows = len(table.rows) - held_out_count(table, TEST_SHARE)
        if rows < FEWEST_ROWS:
            raise InputError(f"{rows:,} rows are left to label, and that needs {FEWEST_ROWS}.")
        estimator = hypothesis_class(self.learner, self.learner_options, table.space, table.labels)
        if not isinstance(estimator, Estimator):
            raise InputError(f"A crowd's table needs a scikit-learn learner, not {self.learner!r}.")
        crowd = self._workers(parameters, table)
        metric, metric_notes = choose_metric(
            self.metric, table.rows.labels, table.labels.count, named_positive=bool(self.positive)
        )
        setting = PoolSetting(
            **parameters,
            **self._summaries(parameters, crowd.rates),
            space=Grid(rows),
            labels=table.labels,
            metric=metric,
            prices=self._prices(),
            hypotheses=PoolLearner(estimator, table.rows.points[:0], table.labels.count, metric),
        )
        own_learner = "" if isinstance(self.learner, str) else state_of([estimator])
        return World(
            setting,
            partial(self._populate, table, estimator, metric, crowd),
            notes=[*table.notes, *metric_notes, *crowd.notes, NO_GUARANTEE],
            wrap_model=table.wrap_model,
            read=table.read,
            columns=table.columns,
            digest=digest_of([table.digest, own_learner, crowd.digest]),
            users_objects=[self.learner],
            ground_truth=self._describe_ground_truth(crowd.rates),
            in_trial=_with_the_pool,
        )

    def _prices(self) -> PriceList | None:
        if self.price is None:
            return None
        usual = ANSWERS_PER_TRUE_LABEL * self.price
        gold_price = usual if self.gold_price is None else self.gold_price
        return PriceList.of_crowd(self.workers, self.price, gold_price)

    def _workers(self, parameters: RunParameters, table: "LabelledTable") -> "FittedCrowd":
        from pacwire.worlds.fitted_crowd import FittedCrowd, fit_crowd

        gang = min(round(self.gang * self.workers), self.workers - 1)
        classes = table.labels.count
        if self.like is None:
            if self.like_truth is not None:
                raise InputError("--like-truth gives the true labels for a --like file.")
            rates = self._rates(parameters, gang)
            if classes > 2 and (rates[0] != rates[1]).any():
                raise InputError("Noise on positives is for two classes. Give --positive.")
            return FittedCrowd(
                rates,
                self.difficulty,
                ConfusionModel.even(classes, error_correlation=self.difficulty),
            )
        for name in _REPLACED_BY_LIKE:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"--like sets the crowd's noise, so world.{name} cannot apply.")
        self._require_room(parameters)
        return fit_crowd(self.like, self.like_truth, table.class_names, self.workers - gang)

    def _populate(
        self,
        table: "LabelledTable",
        estimator: Estimator,
        metric: Metric,
        crowd: "FittedCrowd",
        seed: int,
    ) -> LabellingCrowd:
        rng = generator(seed, "split")
        kept, held_out = train_test_split(table, TEST_SHARE, rng)
        pool = table.rows[kept]
        lies = Lookup(generator(seed, "gang").random(len(pool)) < self.lies) if self.gang else None
        learner = PoolLearner(estimator, pool.points, table.labels.count, metric)
        numbered = Sample(np.arange(len(pool)), pool.labels)
        workers = self._seated(crowd.rates, lies, seed)
        workers["difficulty"] = crowd.difficulty
        return LabellingCrowd(
            Synthetic(Uniform(0, len(pool)), Lookup(pool.labels)),
            **workers,
            labels=table.labels,
            confusion_model=crowd.confusion_model,
            errs_together=getattr(crowd, "errs_together", crowd.difficulty > 0),
            holdout=Holdout(
                hypotheses=learner,
                metric=metric,
                training=numbered,
                test=table.test or table.rows[held_out],
                groups=None if table.test or table.groups is None else table.groups[held_out],
                is_fixed=bool(table.test),
            ),
        )


def _with_the_pool(setting: Any, crowd: LabellingCrowd) -> Any:
    """Which rows are in the pool depends on the seed."""
    holdout = crowd.holdout
    return replace(setting, hypotheses=holdout.hypotheses, space=Grid(len(holdout.training)))
