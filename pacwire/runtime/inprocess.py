"""Running a trial in this process. Messages are still encoded, and cross as bytes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pacwire.runtime.trial import Trial, TrialRecord


class InProcessTransport:
    def __init__(self, hosts: Sequence[Any]) -> None:
        self.hosts = len(hosts)
        self._hosts = hosts

    def exchange(self, calls: Mapping[int, Any]) -> dict[int, Any]:
        return {host: self._hosts[host].serve(call) for host, call in calls.items()}


def run_in_process(trial: Trial, hosts: int = 1) -> TrialRecord:
    made = [make() for make in trial.hosts(hosts)]
    return (
        trial.center()
        .run(InProcessTransport(made))
        .with_players_models([host.final_models() for host in made])
    )
