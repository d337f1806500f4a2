"""pacwire's side of the FedAvg race: the bundled protocol, on Ray, through the ledger."""

import json
import sys
import time

import pandas as pd
from fedavg_job import Job, held_out, print_result, rows_of

import pacwire
from pacwire.center.federated.fedavg import FedAvgOptions, fedavg, forecast


@pacwire.register("timed-fedavg", options=FedAvgOptions, forecast=forecast)
def timed(net):
    ends = []
    checkpoint = net.checkpoint

    def end_round(model):
        checkpoint(model)
        ends.append(time.perf_counter())

    net.checkpoint = end_round
    model = fedavg(net)
    net.report(ends=ends)
    return model


def frame(points, labels):
    return pd.DataFrame(points).add_prefix("x").assign(y=labels)


def main(job):
    table = pd.concat(frame(*rows_of(site)).assign(site=site) for site in range(job.sites))
    options = {"update": "float32", "epochs": 1, **job._asdict()}
    settings = {f"options.{key}": value for key, value in options.items() if key != "sites"}
    [result] = pacwire.tradeoff(
        table,
        label="y",
        player="site",
        test=frame(*held_out(job)),
        protocols=timed,
        settings=settings,
        rivals=False,
    ).results
    assert result.status == "ok", result.notes
    averaging = result.phases["average"]
    counted = {"priced": averaging.total_bits // 8, "wire": averaging.wire_bytes}
    print_result(result.details["ends"], result.test_error, counted)


if __name__ == "__main__":
    main(Job(*json.loads(sys.argv[1])))
