"""A table across sites, whose one model is scored on common test rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import GroundTruth
from pacwire.errors import InputError
from pacwire.learning import HypothesisClass, Sample, Vectors
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric, MetricName
from pacwire.learning.models.trainable import Trainable
from pacwire.learning.reference import ReferenceLearner
from pacwire.learning.sample import Indices, Labels
from pacwire.players.sources import Dropout, Site
from pacwire.protocol import SitesSetting
from pacwire.protocol.options import Count, Options, PositiveCount
from pacwire.protocol.privacy.rules import Privacy
from pacwire.randomness import generator, key
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.holdout import NO_SITE, Holdout
from pacwire.worlds.keys import ExamplesKey, FileKey, TableKeys, TablesKey, Text, is_several
from pacwire.worlds.learners import Learner, hypothesis_class
from pacwire.worlds.metric import check_target, choose_metric, choose_metric_privately
from pacwire.worlds.models import (
    ModelKey,
    central_training,
    digest_of,
    trainable_for,
    users_objects_in,
)
from pacwire.worlds.split import held_out_count, partition, train_test_split
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal, require_players

if TYPE_CHECKING:
    from pacwire.worlds.labelled import LabelledTable

TEST_SHARE = 1 / 5
FEWEST_ROWS = 20
MANY_BITS_OF_NAMES = 10_000
NO_GUARANTEE = "No PAC guarantee covers a real table: the models' scores are measurements only."


def _costly_names(schema: bytes) -> Iterator[str]:
    if (bits := 8 * len(schema)) > MANY_BITS_OF_NAMES:
        yield (
            f"Naming the columns and their categories costs {bits:,} bits, in every protocol that "
            "sends anything. --drop any column of ids."
        )


def require_schema(rules: Privacy, schema_file: object) -> None:
    if rules.epsilon is not None and schema_file is None:
        raise InputError(
            "--privacy needs --schema: the columns' ranges and levels must be declared, since "
            "reading them from the rows would leak. pacwire schema TABLE drafts one."
        )


def model_and_reference(
    world: Any, space: Vectors, metric: Metric, options: Options
) -> tuple[Trainable | None, HypothesisClass]:
    """The user's own model, if any, and the pooled learner, which by default is that model."""
    model = None if world.model is None else trainable_for(world.model, space, metric.classes)
    if model is not None and world.learner == "auto":
        return model, central_training(model, space, metric, options, world.learner_options)
    return model, pooled_learner(world.learner, world.learner_options, space, metric)


def pooled_learner(
    learner: Learner, options: dict[str, Any], space: Vectors, metric: Metric
) -> HypothesisClass:
    if learner != "auto":
        return hypothesis_class(learner, options, space, label_space(metric.classes))
    if options:
        raise InputError("world.learner_options are for a learner: name one with --learner.")
    return ReferenceLearner(space, metric)


class Sites(list[Site]):
    """One trial's sites, and what the evaluator keeps from them.

    They `are_real` if a column or their files name them, and are otherwise simulated.
    """

    holdout: Holdout
    are_real: bool


class SitesWorld(WorldConfig, TableKeys):
    """The sites are named by a `player` column, or by several tables in `path`.

    Otherwise the rows are dealt to `players` sites. With no `path` the table is the digits.
    The `learner` "auto" makes the pooled model the better of boosted trees and logistic regression.
    With a `model` of the user's, it is that model, trained centrally.
    With the `reference` "none" it is not trained. `target` is a score to reach in its place.
    The center is told nothing of `noise`, `dropout` or `adversaries`.
    """

    family: ClassVar[str] = "sites"
    default_epsilon: ClassVar[float] = 0.01
    kind: Literal["sites"]
    path: TablesKey = None
    label: Text = "digit"
    player: Text | None = None
    test: ExamplesKey = None
    schema_file: FileKey = None
    metric: MetricName | None = None
    learner: Learner = "auto"
    learner_options: dict[str, Any] = Field({})
    model: ModelKey = None
    reference: Literal["auto", "none"] = "auto"
    target: float | None = None
    players: PositiveCount = 10
    skew: Annotated[float, Field(ge=1e-3)] | Literal["none"] = 0.3
    noise: Noise = 0.0
    dropout: float = Field(0.0, ge=0, le=0.9)
    adversaries: Count = 0

    def build(self, parameters: RunParameters) -> World:
        from pacwire.worlds.labelled import read_labelled

        require_schema(parameters["privacy"], self.schema_file)
        table = read_labelled(self, self.player, self.test, self.schema_file)
        k = len(table.players.names) if table.players else self.players
        test_rows = held_out_count(table, TEST_SHARE)
        total_rows = len(table.rows) - test_rows
        self._check(table, k, total_rows)
        require_players(parameters, k)
        if parameters["privacy"].epsilon is None:
            metric, metric_notes = choose_metric(
                self.metric,
                table.rows.labels,
                table.labels.count,
                named_positive=bool(self.positive),
            )
        else:
            metric, metric_notes = choose_metric_privately(self.metric, table.labels.count)
        model, hypotheses = model_and_reference(self, table.space, metric, parameters["options"])
        check_target(self.target, metric)
        setting = SitesSetting(
            **parameters,
            space=table.space,
            labels=table.labels,
            metric=metric,
            hypotheses=hypotheses,
            noise=(0.0,) * k,
            total_rows=total_rows,
            schema=table.schema,
            bounds=table.bounds,
            model=model,
            names=tuple(table.players.names) if table.players else (),
        )
        is_users_object = not isinstance(self.learner, str)
        learner_digest = state_of([hypotheses]) if is_users_object else ""
        return World(
            setting,
            partial(self._populate, table, setting),
            names=table.players.names if table.players else None,
            notes=[*table.notes, *metric_notes, *_costly_names(table.schema), NO_GUARANTEE],
            wrap_model=table.wrap_model,
            read=table.read,
            columns=table.columns,
            in_trial=_with_total_rows,
            digest=table.digest + learner_digest + digest_of(model),
            users_objects=([self.learner] if is_users_object else []) + users_objects_in(model),
            ground_truth=GroundTruth(adversaries=self.adversaries),
            has_reference=self.reference != "none",
        )

    def _check(self, table: "LabelledTable", k: int, rows: int) -> None:
        for name in ("players", "skew") if table.players else ():
            if getattr(self, name) != type(self).model_fields[name].default:
                real = "a file for each site" if is_several(self.path) else "--player"
                raise InputError(f"world.{name} deals the rows, so it cannot go with {real}.")
        if rows < max(FEWEST_ROWS, k):
            raise InputError(
                f"{rows:,} rows are left to learn from. That needs {FEWEST_ROWS} at least, and one "
                f"for each of the {k:,} sites."
            )
        if self.adversaries >= k:
            raise InputError(f"world.adversaries must be fewer than the {k:,} sites.")

    def _populate(self, table: "LabelledTable", setting: SitesSetting, seed: int) -> Sites:
        k = setting.k
        rng = generator(seed, "split")
        kept, held_out = train_test_split(table, TEST_SHARE, rng)
        rows = table.rows[kept]
        owners = (
            table.players.of_row[kept]
            if table.players
            else partition(rows.labels, k, self.skew, rng)
        )
        ends = np.bincount(owners, minlength=k).cumsum()[:-1]
        clean = [rows[own] for own in np.split(owners.argsort(kind="stable"), ends)]

        adversaries = generator(seed, "liars").choice(k, self.adversaries, replace=False)
        sites = Sites()
        for i, (own, eta) in enumerate(zip(clean, deal(self.noise, k), strict=True)):
            labels = setting.labels.corrupt(own.labels, eta, generator(seed, "noise", i))
            if i in adversaries:
                labels = setting.labels.cast((own.labels + 1) % setting.classes)
            dropout = Dropout(self.dropout, key(seed, "away", i)) if self.dropout else None
            sites.append(Site(Sample(own.points, labels), dropout))
        is_clean = not (np.any(self.noise) or self.adversaries)
        test = table.test or table.rows[held_out]
        test_owners: Indices | None
        if not table.players:
            test_owners = _deal_like(rows.labels, owners, test.labels, generator(seed, "test rows"))
        else:
            test_owners = table.test_owners if table.test else table.players.of_row[held_out]
        sites.are_real = table.players is not None
        sites.holdout = Holdout(
            hypotheses=setting.hypotheses,
            metric=setting.metric,
            training=Sample.join(site.rows for site in sites),
            test=test,
            clean=None if is_clean else Sample.join(clean),
            owners=test_owners,
            groups=None if table.test or table.groups is None else table.groups[held_out],
            is_fixed=bool(table.test),
            has_reference=self.reference != "none",
            target=self.target,
        )
        return sites


def _with_total_rows(setting: Any, sites: Sites) -> Any:
    """Groups of rows are held out whole, so the rows that are left can differ by seed."""
    is_secret = setting.privacy.epsilon is not None
    return replace(setting, total_rows=0 if is_secret else sum(site.held for site in sites))


def _deal_like(
    labels: Labels, owners: Indices, test_labels: Labels, rng: np.random.Generator
) -> Indices:
    """A site for each test row, so that each site gets the mix of classes that it trains on."""
    test_owners = np.full(len(test_labels), NO_SITE)
    for label in np.unique(labels):
        rows = test_labels == label
        test_owners[rows] = rng.choice(owners[labels == label], rows.sum())
    return test_owners
