"""The protocols of a run, each under a name that tells it from the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pacwire.center.registry import ProtocolSpec
from pacwire.errors import InputError, suggest
from pacwire.trials.catalog import find, name_of, with_arguments
from pacwire.trials.families import Family
from pacwire.trials.options import describe_unread_options, known_options
from pacwire.trials.variants import Variant, as_variant, combinations_of, describe_options


class NamedProtocol(NamedTuple):
    """`options` replace the run's. If some were `varied`, it is one of a `series`."""

    spec: ProtocolSpec
    protocol: str
    options: Mapping[str, Any]
    series: str
    varied: Mapping[str, Any]


def protocols_by_name(given: Sequence[Any], family: Family) -> dict[str, NamedProtocol]:
    """A protocol that is listed twice runs once."""
    variants = list({_identity(each): each for each in map(as_variant, given)}.values())
    uses = Counter(_series_name(each, name_of(each.protocol)) for each in variants)
    named: dict[str, NamedProtocol] = {}
    for variant in variants:
        spec, protocol = find(variant.protocol, family), name_of(variant.protocol)
        series = _series_name(variant, protocol)
        if uses[series] > 1:  # partial functions are told apart by their arguments
            series = _series_name(variant, with_arguments(variant.protocol))
        _require_own_name(variant, protocol, family)
        for varied in combinations_of(variant):
            options = {**variant.options, **varied}
            if variant.name and varied:
                name = f"{series} ({describe_options(varied)})"
            else:
                name = f"{protocol}({describe_options(options)})" if varied else series
            if name in named:
                raise InputError(
                    f"Two protocols have the same name, {name!r}, so nobody could tell them "
                    "apart. Give each a name of its own."
                )
            _require_read(name, spec, options, family)
            named[name] = NamedProtocol(spec, protocol, options, series, varied)
    return named


def _identity(variant: Variant) -> object:
    """The same for two variants that are plainly the same."""

    def of(value: Any) -> object:
        return value if isinstance(value, str | int | float) else id(value)

    options = tuple((key, of(value)) for key, value in variant.options.items())
    return of(variant.protocol), variant.name, options, id(variant) if variant.vary else None


def _series_name(variant: Variant, protocol: str) -> str:
    if variant.name:
        return variant.name
    parts = [describe_options(variant.options), *(f"{key} varied" for key in variant.vary)]
    return f"{protocol}({', '.join(filter(None, parts))})" if any(parts) else protocol


def _require_own_name(variant: Variant, protocol: str, family: Family) -> None:
    """Advice and forecasts know the bundled protocols by their names."""
    if variant.name in family.protocols and variant.name != protocol:
        raise InputError(f"{protocol} cannot be named {variant.name!r}, which is another protocol.")


def _require_read(
    name: str, spec: ProtocolSpec, options: Mapping[str, Any], family: Family
) -> None:
    """An option that changed nothing would give two names to one method."""
    own = [*(spec.options.model_fields if spec.options else ()), *family.options.model_fields]
    for key, value in options.items():
        is_known = key in known_options([spec])
        if not is_known or any(describe_unread_options({key: value}, [spec], family)):
            advice = suggest(key, own) if own else "It declares none."
            raise InputError(f"{name} has no option {key!r}. {advice}")
