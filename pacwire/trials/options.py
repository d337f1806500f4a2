"""The flat `[options]` table, checked against the classes that the protocols declare."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from pacwire.center.federated.averaging.options import FedAvgOptions
from pacwire.center.registry import ProtocolSpec, every_bundled
from pacwire.protocol import ProtocolOptions
from pacwire.protocol.options import ConfigModel, Options
from pacwire.runtime.fingerprint import users_text
from pacwire.trials.compressors import load_compressors
from pacwire.trials.families import Family


def declared_by(specs: Iterable[ProtocolSpec]) -> list[type[ProtocolOptions]]:
    return list(dict.fromkeys(spec.options for spec in specs if spec.options))


def known_options(specs: Iterable[ProtocolSpec]) -> set[str]:
    classes: list[type[ConfigModel]] = [Options, *declared_by([*every_bundled(), *specs])]
    return {name for each in classes for name in each.model_fields}


def check_options(given: Mapping[str, Any], specs: Iterable[ProtocolSpec]) -> Options:
    """Every option, with defaults filled in. Where names clash, these protocols' meaning wins."""
    specs = list(specs)
    users = declared_by(spec for spec in specs if not spec.is_bundled)
    claimed = {name for each in users for name in each.model_fields} - set(Options.model_fields)
    unclaimed = {key: value for key, value in given.items() if key not in claimed}
    values = _checked(Options, given)
    for declared in declared_by(every_bundled()):
        values |= _checked(declared, unclaimed)
    for declared in declared_by(specs):
        values |= _checked(declared, given)
    return Options.model_construct(**values)


def options_for(spec: ProtocolSpec, options: Options, given: Mapping[str, Any]) -> Options:
    """Two users' protocols may give one name different defaults."""
    return options.model_copy(update=_checked(spec.options, given) if spec.options else {})


def _checked(declared: type[ProtocolOptions], given: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: given[key] for key in declared.model_fields if key in given}
    takes_compressors = issubclass(declared, FedAvgOptions)
    return dict(declared.model_validate(load_compressors(own) if takes_compressors else own))


def default_options(specs: Iterable[ProtocolSpec], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's default. If these protocols dispute it, no value that is given equals it."""
    own = declared_by(specs)
    defaults = defaults_of(Options)
    for declared in [*declared_by(every_bundled()), *own]:
        defaults |= defaults_of(declared)
    disputed = {k for each in own for k, value in defaults_of(each).items() if value != defaults[k]}
    return defaults | dict.fromkeys(disputed & given.keys(), ...)


def defaults_of(section: type[ConfigModel]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in section.model_fields.items()
        if not field.is_required()
    }


def describe_unread_options(
    given: Mapping[str, Any], specs: Iterable[ProtocolSpec], family: Family
) -> Iterator[str]:
    """A note on each of these options that no chosen protocol reads."""
    specs = list(specs)
    read = {name for each in (family.options, *declared_by(specs)) for name in each.model_fields}
    # A user's protocol may read what it does not declare, but then its code names the option.
    texts = [users_text(spec.function) for spec in specs if not spec.is_bundled]
    keys = [key for key in given if key != "custom" and key not in read]
    for key in [*keys, *(f"custom.{key}" for key in given.get("custom", ()))]:
        word = re.escape(key.removeprefix("custom.").encode())
        if not any(not text or re.search(rb"(?<!\w)%b(?!\w)" % word, text) for text in texts):
            yield f"No chosen protocol reads options.{key}, so it changes nothing."
