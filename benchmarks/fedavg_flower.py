"""Flower's side of the FedAvg race. The server's loop is written out, and does only the average."""

import sys
import time
from functools import cache

import numpy as np
from fedavg_job import RoundTimer, held_out, one_epoch, plain_model, print_result, rows_of, start
from flower_engine import simulate

cached_rows = cache(rows_of)
cached_model = cache(plain_model)


def main(job):
    from flwr.app import ArrayRecord, Message, RecordDict
    from flwr.clientapp import ClientApp
    from flwr.serverapp import ServerApp

    client = ClientApp()
    server = ServerApp()

    @client.train()
    def train(request, context):
        import fedavg_flower  # so that an actor keeps its rows and its model between rounds

        [weights] = request.content["model"].to_numpy_ndarrays()
        rows = fedavg_flower.cached_rows(job, context.node_config["partition-id"])
        trained = fedavg_flower.cached_model(job).train(weights, one_epoch(*rows), job.rate)
        return Message(RecordDict({"model": ArrayRecord([trained])}), reply_to=request)

    @server.main()
    def average(grid, context):
        while len(nodes := list(grid.get_node_ids())) < job.sites:
            time.sleep(0.05)
        grid.pull_interval = 0.01
        model, timer = plain_model(job), RoundTimer(job.rounds)
        weights = model.initial(0)
        counted = {"down": 0, "up": 0}
        for _ in range(job.rounds):
            content = RecordDict({"model": ArrayRecord([weights])})
            counted["down"] += job.sites * content["model"].count_bytes()
            total = np.zeros_like(weights)
            for reply in grid.send_and_receive([Message(content, n, "train") for n in nodes]):
                counted["up"] += reply.content["model"].count_bytes()
                total += reply.content["model"].to_numpy_ndarrays()[0]
            weights = total / job.sites
            timer.end_round()
        points, labels = held_out(job)
        error = np.mean(model.predict_proba(weights, points).argmax(axis=1) != labels)
        print_result(timer.result, error, counted)

    simulate(server, client, job.sites)


if __name__ == "__main__":
    main(start(sys.argv[1]))
