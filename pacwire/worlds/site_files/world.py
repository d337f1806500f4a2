"""The world of `tradeoff --sites`. It is built from what the sites report, and holds no row."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.errors import InputError, count_of, some_of
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import MetricName
from pacwire.protocol import SitesSetting
from pacwire.protocol.options import Limits
from pacwire.protocol.setting import BaseSetting
from pacwire.runtime.fingerprint import state_of
from pacwire.runtime.trial import Trial
from pacwire.worlds.keys import FileKey, TableKeys
from pacwire.worlds.learners import Learner
from pacwire.worlds.metric import (
    ChosenMetric,
    check_target,
    choose_metric_by_counts,
    choose_metric_privately,
)
from pacwire.worlds.models import ModelKey, digest_of, users_objects_in
from pacwire.worlds.sites import NO_GUARANTEE, TEST_SHARE, model_and_reference, require_schema
from pacwire.worlds.world import RunParameters, World, WorldConfig

if TYPE_CHECKING:
    from pacwire.files.schema import TableSchema
    from pacwire.runtime.sites import SiteGroup
    from pacwire.worlds.site_files.site import ReadingRules, SiteFacts

REAL_PRIVACY = {"noise": "secure", "record": "~/.pacwire/privacy"}  # the defaults under a budget
MOST_NOTES_FROM_A_SITE = 5


@dataclass(frozen=True)
class RemoteSites:
    """One trial's sites, as the driver knows them. Under a privacy budget `total_rows` is 0."""

    rules: "ReadingRules"
    digests: Sequence[str]
    target: float | None
    total_rows: int = 0

    def hosts(self, trial: Trial) -> list[Callable[..., Any]]:
        """For each site, the function with which it makes its own host."""
        from pacwire.worlds.site_files.site import make_host

        setting = trial.setting
        assert isinstance(setting, SitesSetting)
        return [
            partial(make_host, self.rules, digest, setting, site, trial.seed)
            for site, digest in enumerate(self.digests)
        ]


def _with_total_rows(setting: BaseSetting, sites: RemoteSites) -> BaseSetting:
    assert isinstance(setting, SitesSetting)
    return replace(setting, total_rows=sites.total_rows)


class SiteFilesWorld(WorldConfig, TableKeys):
    """`path` is a sites file. Each site opens its own table, and keeps its own test rows."""

    family: ClassVar[str] = "sites"
    default_epsilon: ClassVar[float] = 0.01
    kind: Literal["site-files"]
    path: FileKey
    schema_file: FileKey = None
    metric: MetricName | None = None
    learner: Learner = "auto"
    learner_options: dict[str, Any] = Field({})
    model: ModelKey = None
    target: float | None = None

    def build(self, parameters: RunParameters) -> World:
        from pacwire.center.federated.steps.column_agreement import after_agreeing
        from pacwire.files.sites_file import read_sites_file
        from pacwire.results.classifiers import TableClassifier
        from pacwire.runtime.open_sites import open_sites
        from pacwire.worlds.site_files.agreement import AgreedColumns
        from pacwire.worlds.site_files.own_table import schema_of
        from pacwire.worlds.site_files.site import report_facts

        # Whatever can be refused without the sites is refused before they start.
        entries = read_sites_file(self.path)
        rules = self._reading_rules(parameters)
        if rules.is_private:
            _require_fixed_nodes(entries)

        sites = open_sites(entries)
        names = [entry.name for entry in entries]
        rules, notes = (rules, []) if rules.declared else self._agree(sites, rules)
        assert rules.columns is not None
        schema = schema_of(rules.columns, rules.keys)
        facts = sites.each([partial(report_facts, rules)] * len(names))
        for name in set.intersection(*(set(each.absent_columns) for each in facts)):
            raise InputError(f"No site has a column {name!r}.")

        metric, metric_notes = self._metric(facts, len(schema.label.classes), rules.is_private)
        check_target(self.target, metric)
        rows = sum(sum(each.class_counts) for each in facts)
        model, hypotheses = model_and_reference(self, schema.space, metric, parameters["options"])
        setting = SitesSetting(
            **parameters | {"limits": _limits_for(parameters["limits"], facts)},
            space=schema.space,
            labels=label_space(len(schema.label.classes)),
            metric=metric,
            hypotheses=hypotheses,
            model=model,
            noise=(0.0,) * len(names),
            total_rows=round(rows * (1 - TEST_SHARE)),
            schema=schema.to_bytes() if rules.declared else b"",  # or `after_agreeing` sends it
            bounds=schema.bounds if rules.declared else None,
            names=tuple(names),
        )
        own_learner = [] if isinstance(self.learner, str) else [self.learner]
        code_digest = (state_of(own_learner) if own_learner else "") + digest_of(model)
        world = World(
            setting,
            partial(_populate, sites, RemoteSites(rules, [f.digest for f in facts], self.target)),
            names=names,
            notes=[*notes, *_notes_from(names, facts), *metric_notes, NO_GUARANTEE],
            wrap_model=partial(TableClassifier, schema, None, self.encoding),
            read=_summarise(len(names), rows, schema),
            columns=_describe_columns(schema, is_declared=bool(rules.declared)),
            in_trial=_with_total_rows,
            digest=_digest(rules, names, facts) + code_digest,
            users_objects=own_learner + users_objects_in(model),
            sites=sites,
        )
        if isinstance(rules.columns, AgreedColumns):
            return replace(world, before_protocol=partial(after_agreeing, rules.columns.message))
        return world

    def _reading_rules(self, parameters: RunParameters) -> "ReadingRules":
        from pacwire.files.schema_file import read_schema_file
        from pacwire.worlds.site_files.own_table import schema_of
        from pacwire.worlds.site_files.site import ReadingRules

        require_schema(parameters["privacy"], self.schema_file)
        if self.group and self.group.casefold() == self.label.casefold():
            raise InputError("--group says how to set test rows aside, so it cannot be the label.")
        given: dict[str, Any] = {name: getattr(self, name) for name in TableKeys.model_fields}
        keys = TableKeys.model_validate(given | {"path": None})
        declared = None if self.schema_file is None else read_schema_file(self.schema_file)
        if declared:
            schema_of(declared, keys)
            if named := [*self.categorical, *self.keep]:
                raise InputError(
                    f"{declared.name} decides how {some_of(named)} is read, so --categorical and "
                    "--keep cannot. Change the schema instead."
                )
        return ReadingRules(keys, declared, is_private=parameters["privacy"].epsilon is not None)

    def _agree(self, sites: "SiteGroup", rules: "ReadingRules") -> tuple["ReadingRules", list[str]]:
        from pacwire.worlds.site_files.agreement import agree
        from pacwire.worlds.site_files.site import describe_columns

        described = sites.each([partial(describe_columns, rules)] * len(sites.entries))
        names = (entry.name for entry in sites.entries)
        columns, notes = agree(dict(zip(names, described, strict=True)), self.label)
        if len(columns.columns) < 2:
            raise InputError(" ".join(["No column is left to learn from.", *notes[:1]]))
        return replace(rules, columns=columns), notes

    def _metric(self, facts: Sequence["SiteFacts"], classes: int, is_private: bool) -> ChosenMetric:
        if is_private:
            return choose_metric_privately(self.metric, classes)
        counts = np.sum([each.class_counts for each in facts], axis=0)
        if np.count_nonzero(counts) < 2:
            raise InputError(f"Every row has the same {self.label!r}, so nothing can be learned.")
        return choose_metric_by_counts(self.metric, counts, named_positive=bool(self.positive))


def _require_fixed_nodes(entries: Sequence[Any]) -> None:
    for site in entries:
        if site.has_uri and not site.node and not site.table.startswith("file:"):
            raise InputError(
                f"Under --privacy, site {site.name} needs a node: that is where it records the "
                "budget that it has spent."
            )


def _populate(sites: "SiteGroup", known: RemoteSites, seed: int) -> RemoteSites:
    from pacwire.worlds.site_files.site import count_training_rows

    if known.rules.is_private:
        return known
    counts = sites.each([partial(count_training_rows, known.rules, seed)] * len(sites.entries))
    return replace(known, total_rows=sum(counts))


def _limits_for(limits: Limits, facts: Sequence["SiteFacts"]) -> Limits:
    """Unless the user has set a limit on memory, it is what the sites have between them."""
    if "memory_gb" in limits.model_fields_set:
        return limits
    return limits.model_copy(update={"memory_gb": round(sum(f.memory for f in facts) / 1e9, 2)})


def _digest(rules: "ReadingRules", names: Sequence[str], facts: Sequence["SiteFacts"]) -> str:
    """Under a privacy budget the tables are not identified, so no stored trial is ever reused."""
    if rules.is_private:
        return secrets.token_hex()
    parts = [rules.identity, *names, *(each.digest for each in facts)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _notes_from(names: Sequence[str], facts: Sequence["SiteFacts"]) -> Iterator[str]:
    for name, own in zip(names, facts, strict=True):
        yield from (f"Site {name}: {note}" for note in own.notes[:MOST_NOTES_FROM_A_SITE])
        if more := len(own.notes[MOST_NOTES_FROM_A_SITE:]):
            yield f"Site {name} has {count_of(more, 'more such note')}."


def _summarise(sites: int, rows: int, schema: "TableSchema") -> str:
    counts = [count_of(rows, "row")] if rows else []
    counts.append(count_of(len(schema.space.columns), "feature"))
    counts.append(count_of(len(schema.label.classes), "class", "classes"))
    return (
        f"{sites:,} sites read their own tables (label: {schema.label.name}): {', '.join(counts)}."
    )


def _describe_columns(schema: "TableSchema", *, is_declared: bool) -> list[dict[str, Any]]:
    """Sites give no ranges, so only declared ones are shown."""
    described = [
        (each.name, each.type, each.summary if is_declared or each.type == "category" else "")
        for each in schema.features
    ]
    described.append((schema.label.name, "label", some_of(schema.label.classes)))
    return [dict(zip(("column", "type", "values"), each, strict=True)) for each in described]
