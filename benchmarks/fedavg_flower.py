"""Flower's side of the FedAvg race. The model, start and steps are those of pacwire's `fedavg`.

The server's loop is written out, so that it does no more than average.
"""

import json
import sys
import time
from functools import cache

import numpy as np
from fedavg_job import CLASSES, FEATURES, Job, held_out, print_result, rows_of
from flower_engine import simulate

BATCH = 32
cached_rows = cache(rows_of)


def initial_weights(job):
    rng = np.random.default_rng(0)
    weights = []
    for below, above in (FEATURES, job.hidden), (job.hidden, CLASSES):
        weights += [rng.normal(0, below**-0.5, (below, above)), np.zeros(above)]
    return [each.astype(np.float32) for each in weights]


def forward(weights, points):
    hidden = np.maximum(points @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2] + weights[3]


def train(weights, points, labels, rate):
    order = np.random.default_rng().permutation(len(points))
    for rows in np.split(order, range(BATCH, len(order), BATCH)):
        hidden, logits = forward(weights, points[rows])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        targets = np.eye(CLASSES, dtype=np.float32)[labels[rows]]
        errors = rate / BATCH * (odds / odds.sum(axis=1, keepdims=True) - targets)
        below = (errors @ weights[2].T) * (hidden > 0)
        weights[2] -= hidden.T @ errors
        weights[3] -= errors.sum(axis=0)
        weights[0] -= points[rows].T @ below
        weights[1] -= below.sum(axis=0)


def main(job):
    from flwr.app import ArrayRecord, Message, RecordDict
    from flwr.clientapp import ClientApp
    from flwr.serverapp import ServerApp

    client = ClientApp()
    server = ServerApp()

    @client.train()
    def one_epoch(request, context):
        import fedavg_flower  # so that an actor keeps its rows between rounds

        weights = request.content["model"].to_numpy_ndarrays()
        train(weights, *fedavg_flower.cached_rows(context.node_config["partition-id"]), job.rate)
        return Message(RecordDict({"model": ArrayRecord(weights)}), reply_to=request)

    @server.main()
    def average(grid, context):
        while len(nodes := list(grid.get_node_ids())) < job.sites:
            time.sleep(0.05)
        grid.pull_interval = 0.01
        weights = running_mean = initial_weights(job)
        ends = []
        counted = {"down": 0, "up": 0}
        for t in range(1, job.rounds + 1):
            content = RecordDict({"model": ArrayRecord(weights)})
            counted["down"] += job.sites * content["model"].count_bytes()
            weights = [np.zeros_like(each) for each in weights]
            for reply in grid.send_and_receive([Message(content, n, "train") for n in nodes]):
                counted["up"] += reply.content["model"].count_bytes()
                trained = reply.content["model"].to_numpy_ndarrays()
                for total, own in zip(weights, trained, strict=True):
                    total += own
            weights = [total / job.sites for total in weights]
            running_mean = [
                old + 6 / (t + 5) * (new - old)
                for old, new in zip(running_mean, weights, strict=True)
            ]
            ends.append(time.perf_counter())
        points, labels = held_out(job)
        print_result(
            ends, np.mean(forward(running_mean, points)[1].argmax(axis=1) != labels), counted
        )

    simulate(server, client, job.sites)


if __name__ == "__main__":
    main(Job(*json.loads(sys.argv[1])))
