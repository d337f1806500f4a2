"""From a scenario to an experiment. All that can be refused or warned of, before any work."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pacwire.center.assumptions import Assumption, complaint_about
from pacwire.center.forecast import Forecast
from pacwire.center.registry import ProtocolSpec
from pacwire.errors import InputError
from pacwire.protocol import Halt
from pacwire.protocol.options import Limits, Options
from pacwire.protocol.privacy.rules import Privacy
from pacwire.protocol.setting import BaseSetting
from pacwire.results.header import Header, differences
from pacwire.results.objectives.base import Objective
from pacwire.results.objectives.lookup import objective_for
from pacwire.results.objectives.sites import SEND_ALL
from pacwire.results.result import VariantOf
from pacwire.trials.catalog import ProtocolSource
from pacwire.trials.experiment import Experiment, PreparedProtocol
from pacwire.trials.families import FAMILIES, Family
from pacwire.trials.lineup import NamedProtocol, protocols_by_name
from pacwire.trials.options import (
    check_options,
    default_options,
    defaults_of,
    describe_unread_options,
    known_options,
    options_for,
)
from pacwire.trials.privacy import check_rules, notes_on, rules_for
from pacwire.trials.scenario import (
    Scenario,
    ScenarioSource,
    bundled_names,
    explained,
    load_scenario,
    nearest_key,
    place_of,
)
from pacwire.trials.variants import Variant, describe_value
from pacwire.worlds.world import World, require_memory

AnyProtocol = ProtocolSource | Variant | Mapping[str, Any]
Protocols = AnyProtocol | Sequence[AnyProtocol] | None


def prepare(
    source: ScenarioSource, protocols: Protocols = None, settings: Mapping[str, Any] | None = None
) -> Experiment:
    overrides = dict(settings or {})
    if protocols is not None:
        overrides["protocols"] = _as_list(protocols)
    scenario = load_scenario(source, overrides)
    family = FAMILIES[scenario.world.family]
    named = protocols_by_name(scenario.protocols, family)
    specs = {name: each.spec for name, each in named.items()}
    options, own_options = _checked_options(source, scenario, named)
    check_rules(scenario, family)
    world = scenario.build(options)

    notes = [*world.notes, *_check_assumptions(family.assumes, world.setting, world)]
    notes += describe_unread_options(
        _options_set_by_user(source, overrides, scenario, specs), specs.values(), family
    )
    notes += notes_on(scenario.privacy, sites_score=world.sites is not None)
    prepared = {}
    for name, spec in specs.items():
        rules = rules_for(name, spec, scenario.privacy)
        setting = replace(world.setting, options=own_options[name], privacy=rules)
        assumes = [*(family.assumes if named[name].options else ()), *spec.assumes]
        with _refusing_overflow(name):
            notes += [f"{name}: {each}" for each in _check_assumptions(assumes, setting, world)]
            protocol = _prepare_protocol(name, spec, setting, family)
        prepared[name] = replace(protocol, variant=_as_stored(name, named[name], setting.options))

    objective = objective_for(scenario.world.kind)
    rivals = _prepare_rivals(objective, family, world, prepared)

    written = scenario.model_dump(mode="json", exclude={"protocols", "options"})
    written |= {"protocols": list(specs), "options": options.model_dump(mode="json", fallback=str)}
    defaults = {
        "world": defaults_of(type(scenario.world)),
        "options": default_options(specs.values(), scenario.options),
        "limits": defaults_of(Limits),
        "privacy": defaults_of(Privacy),
    }
    header = Header(
        scenario={key: written[key] for key in Scenario.model_fields},
        known=world.setting.statement(),
        baseline=_describe_baseline(family, objective, world.setting),
        notes=notes,
        inputs=world.digest,
        read=world.read,
        columns=list(world.columns),
        chosen=differences(written, defaults),
    )
    return Experiment(family, world, prepared, header, rivals)


def _as_list(one_or_many: Any) -> list[Any]:
    single = isinstance(one_or_many, str | Variant | Mapping) or callable(one_or_many)
    return [one_or_many] if single else list(one_or_many)


def _checked_options(
    source: ScenarioSource, scenario: Scenario, named: dict[str, NamedProtocol]
) -> tuple[Options, dict[str, Options]]:
    """The options for the run, and as each protocol sees them, with its own values and defaults."""
    specs = {name: each.spec for name, each in named.items()}
    world = type(scenario.world)
    known = known_options(specs.values())
    for key in scenario.options:
        if key not in known:
            hint = nearest_key(["options", key], world, sorted(known))
            raise InputError(f"{place_of(source)}unknown key 'options.{key}'. {hint}")
    given = {"sizes": world.default_sizes} | scenario.options
    with explained(source, world, ("options",)):
        options = check_options(given, specs.values())
        own = {name: options_for(spec, options, given) for name, spec in specs.items()}
    for name, each in named.items():
        if each.options:
            merged = given | dict(each.options)
            if isinstance(custom := each.options.get("custom"), Mapping):
                merged["custom"] = {**options.custom, **custom}
            with explained(name, world, ("options",)):
                own[name] = check_options(merged, [each.spec])
    return options, own


def _as_stored(name: str, named: NamedProtocol, options: Options) -> VariantOf | None:
    """What a protocol's name stands for, unless it is that protocol with the run's options."""
    if name == named.protocol and not named.options:
        return None
    written = options.model_dump(mode="json", include=set(named.options), fallback=str)
    return VariantOf(
        protocol=named.protocol,
        options={key: written[key] for key in named.options},
        series=named.series,
        varied={key: describe_value(value) for key, value in named.varied.items()},
    )


def _options_set_by_user(
    source: ScenarioSource,
    overrides: Mapping[str, Any],
    scenario: Scenario,
    specs: dict[str, ProtocolSpec],
) -> dict[str, Any]:
    """A bundled scenario's own options are for its own protocols, and may well go unread."""
    overridden = {key.split(".")[1] for key in overrides if key.startswith("options.")}
    overridden.update(overrides.get("options", ()))
    defaults = default_options(specs.values(), scenario.options)
    return {
        key: value
        for key, value in scenario.options.items()
        if key in overridden or (source not in bundled_names() and value != defaults.get(key))
    }


def _check_assumptions(
    assumptions: Sequence[Assumption], setting: BaseSetting, world: World
) -> list[str]:
    warnings = []
    for assumption in assumptions:
        with suppress(Halt):  # the trials will say why the protocol cannot run
            if complaint := complaint_about(assumption, setting, world.ground_truth):
                if assumption.required:
                    raise InputError(complaint)
                warnings.append(complaint)
    return warnings


def _prepare_protocol(
    name: str, spec: ProtocolSpec, setting: BaseSetting, family: Family
) -> PreparedProtocol:
    try:
        forecast = spec.forecast(setting) if spec.forecast else None
    except Halt as halt:
        return PreparedProtocol(
            spec, setting, None, partial(_halt_at_once, halt.status, halt.reason)
        )
    _require_limits(name, forecast, setting, family)
    return PreparedProtocol(spec, setting, forecast, spec.function)


def _halt_at_once(status: str, reason: str, net: object) -> None:
    """Stands in for a protocol that is bound to halt, before it can allocate anything."""
    raise Halt(status, reason)


def _require_limits(
    name: str, forecast: Forecast | None, setting: BaseSetting, family: Family
) -> None:
    """A protocol with no forecast, or with a budget, stops when it reaches a limit."""
    if forecast is None or (setting.options.budget and "budget" in family.options.model_fields):
        return
    drawn = forecast.examples_drawn - forecast.examples_rejected
    draws = float(max(drawn, forecast.examples_sent, forecast.labels))
    if draws > setting.limits.draws:
        raise InputError(
            f"{name} would need about {draws:.3g} draws or labels in one trial, and the limit is "
            f"{setting.limits.draws:.3g}. Raise epsilon or, to go ahead, limits.draws."
        )
    require_memory(setting.limits, family.memory(forecast, setting), name)


def _prepare_rivals(
    objective: Objective, family: Family, world: World, asked_for: Container[str]
) -> dict[str, PreparedProtocol]:
    """The simple choices that advice must weigh. One that cannot run here is no choice."""
    rivals = {}
    for name in objective.rivals if world.has_reference else ():
        spec = family.protocols[name]
        with suppress(InputError):
            setting = replace(world.setting, privacy=rules_for(name, spec, world.setting.privacy))
            is_forbidden = name == SEND_ALL and setting.privacy.no_rows
            cannot_be_scored = world.sites is not None and setting.privacy.epsilon is not None
            if name not in asked_for and not (is_forbidden or cannot_be_scored):
                rivals[name] = _prepare_protocol(name, spec, setting, family)
    return rivals


def _describe_baseline(
    family: Family, objective: Objective, setting: BaseSetting
) -> dict[str, Any]:
    """The protocol that costs are compared with, and its cost where a formula gives that."""
    if objective.rivals:  # its cost depends on how well the rows compress
        return {"protocol": SEND_ALL, "unit": "link_bits", "cost": None}
    forecast = family.protocols[family.baseline].forecast
    cost = None
    with _refusing_overflow("This scenario"), suppress(Halt):
        cost = getattr(forecast(setting), family.unit) if forecast else None
    return {"protocol": family.baseline, "unit": family.unit, "cost": cost}


@contextmanager
def _refusing_overflow(what: str) -> Iterator[None]:
    try:
        yield
    except (OverflowError, ZeroDivisionError):
        raise InputError(f"{what} would need more draws than can be counted.") from None
