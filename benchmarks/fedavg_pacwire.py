"""pacwire's side of the FedAvg race: the bundled protocol, on Ray, through the ledger.

Like Flower's side, it scores only the last model and fits no reference model.
"""

import sys

from fedavg_job import Network, RoundTimer, cnn, held_out, print_result, rows_of, start

import pacwire
from pacwire.center.federated.fedavg import FedAvgOptions, fedavg, forecast


@pacwire.register("timed-fedavg", options=FedAvgOptions, forecast=forecast)
def timed(net):
    timer, gather = RoundTimer(FedAvgOptions.of(net.setting).rounds), net.gather

    def timed_gather(*arguments, **named):
        gather(*arguments, **named)
        timer.end_round()

    net.gather = timed_gather
    model = fedavg(net)
    net.report(timing=timer.result)
    return model


def main(job):
    options = {"epochs": 1, "rate": job.rate, "rounds": job.rounds, "checkpoint_every": job.rounds}
    [result] = pacwire.tradeoff(
        {str(site): rows_of(job, site) for site in range(job.sites)},
        test=held_out(job),
        model=Network(job.hidden) if job.hidden else cnn,
        protocols=timed,
        settings={"options": options, "world.reference": "none"},
        rivals=False,
    ).results
    assert result.status == "ok", result.notes
    counted = {"links": result.phases["average"].link_bits // 8}
    print_result(result.details["timing"], result.test_error, counted)


if __name__ == "__main__":
    main(start(sys.argv[1]))
