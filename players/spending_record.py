"""What a site has spent of its privacy over all its trials, kept in a file of its own.

A trial's whole budget is recorded before its first release. So a crash, a retry or a second run
can waste some of the budget, but can never spend it twice. docs/privacy.md gives the format.
"""

import hashlib
import json
import math
import os
from datetime import UTC, datetime
from pathlib import Path

from pacwire.protocol.channel import Halt
from pacwire.protocol.privacy import accountant
from pacwire.protocol.privacy.rules import Privacy

RECORD_FORMAT = 1
SECONDS_TO_WAIT_FOR_LOCK = 30


class Refusal(Halt):
    """A site's refusal under its privacy rules. The reason never depends on its rows."""


def reserve_budget(rules: Privacy, site: str) -> None:
    """Record one trial's budget, or refuse if that would pass `total_epsilon`."""
    try:
        _reserve(rules, site)
    except OSError as error:
        raise Refusal(
            "refused", f"Site {site} cannot keep its privacy record in {rules.record}: {error}."
        ) from None


def _reserve(rules: Privacy, site: str) -> None:
    from filelock import FileLock

    assert rules.record
    assert rules.epsilon
    path = record_path(rules.record, site)
    path.parent.mkdir(parents=True, exist_ok=True)
    multiplier = accountant.noise_multiplier(rules.epsilon, rules.delta) / accountant.SAFETY_FACTOR
    total = rules.total_epsilon or rules.epsilon
    with FileLock(path.with_suffix(".lock"), timeout=SECONDS_TO_WAIT_FOR_LOCK):
        earlier = _recorded_multipliers(path, site)
        if (
            accountant.epsilon_of([*earlier, multiplier], rules.delta)
            > total * accountant.SAFETY_FACTOR
        ):
            spent = accountant.epsilon_of(earlier, rules.delta)
            raise Refusal(
                "refused",
                f"Site {site} has already spent a privacy ε of {spent:.3g}, and this trial would "
                f"take it past {total:g}. To allow that, raise privacy.total_epsilon.",
            )
        line = {
            "format": RECORD_FORMAT,
            "site": site,
            "time": datetime.now(UTC).isoformat(),
            "epsilon": rules.epsilon,
            "delta": rules.delta,
            "noise_multiplier": multiplier,
        }
        with path.open("a", encoding="utf-8") as file:
            if earlier and not path.read_bytes().endswith(b"\n"):  # an editor may have cut it
                file.write("\n")
            file.write(json.dumps(line) + "\n")
            file.flush()
            os.fsync(file.fileno())


def record_path(folder: str, site: str) -> Path:
    """A site's name is the user's text, so the file is named by its digest."""
    return Path(folder).expanduser() / f"{hashlib.sha256(site.encode()).hexdigest()[:16]}.jsonl"


def _recorded_multipliers(path: Path, site: str) -> list[float]:
    """A record that cannot be read might hide spending, so the site then refuses to go on."""
    if not path.exists():
        return []
    try:
        lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        multipliers = [float(line["noise_multiplier"]) for line in lines]
        is_known_format = all(line["format"] <= RECORD_FORMAT for line in lines)
        if is_known_format and all(0 < each < math.inf for each in multipliers):
            return multipliers
    except (ValueError, KeyError, TypeError):
        pass
    raise Refusal(
        "refused",
        f"Site {site} cannot read its privacy record, {path}. It is damaged, or from a later "
        "pacwire.",
    )
