"""XGBoost's federated mode, with a process for each site. `no_rows.py` calls this.

The sites reach the server through a relay on the loopback interface, which counts the bytes in both
directions. So gRPC's framing is counted, and TCP's headers are not. XGBoost's server listens on
every interface while it runs, and cannot be told otherwise.
"""

import multiprocessing
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait

import xgboost
from trees_split import SavedSplit, read_arguments, save_rounds
from xgboost.federated import run_federated_server

LOOPBACK = "127.0.0.1"
processes = multiprocessing.get_context("fork")


def wait_until_listening(server, port):
    while server.is_alive():
        with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
            return
        time.sleep(0.1)
    raise SystemExit("XGBoost's federated server did not start")


def relay(listener, server_port, byte_count):
    def copy(source, target):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):
            while data := source.recv(2**20):
                with byte_count.get_lock():
                    byte_count.value += len(data)
                target.sendall(data)

    while True:
        site, _ = listener.accept()
        server = socket.create_connection((LOOPBACK, server_port))
        for ends in (site, server), (server, site):
            threading.Thread(target=copy, args=ends, daemon=True).start()


def train(site, port, byte_count, arguments):
    path, out, rounds, settings = arguments
    split, bits = SavedSplit(path), []

    class CountBits(xgboost.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            bits.append(8 * byte_count.value)

    with xgboost.collective.CommunicatorContext(
        dmlc_communicator="federated",
        federated_server_address=f"{LOOPBACK}:{port}",
        federated_world_size=split.sites,
        federated_rank=site,
    ):
        rows = split.training_matrix(site)
        model = xgboost.train(split.objective | settings, rows, rounds, callbacks=[CountBits()])
    if site == 0:
        test = split.test_matrix()
        predictions = [model.predict(test, iteration_range=(0, t + 1)) for t in range(rounds)]
        save_rounds(out, bits, predictions)


def main(arguments):
    sites = SavedSplit(arguments[0]).sites
    with socket.create_server((LOOPBACK, 0)) as probe:
        server_port = probe.getsockname()[1]
    server = processes.Process(target=run_federated_server, args=(sites, server_port), daemon=True)
    server.start()
    wait_until_listening(server, server_port)

    byte_count = processes.Value("q", 0)
    listener = socket.create_server((LOOPBACK, 0))
    shared = listener.getsockname()[1], byte_count, arguments
    workers = [
        processes.Process(target=train, args=(i, *shared), daemon=True) for i in range(sites)
    ]
    for worker in workers:
        worker.start()
    threading.Thread(target=relay, args=(listener, server_port, byte_count), daemon=True).start()
    while running := [worker.sentinel for worker in workers if worker.is_alive()]:
        wait(running)
        assert not any(worker.exitcode for worker in workers), "a site failed"


if __name__ == "__main__":
    main(read_arguments())
