"""The workload of messages.py on Flower's simulation engine: flower_rounds.py CLIENTS ROUNDS.

Run it in an environment with flwr[simulation], which pins its own Ray. That Ray stays on loopback.
"""

import os
import sys
import tempfile
import time
from unittest import mock

OFF = "FLWR_TELEMETRY_ENABLED RAY_USAGE_STATS_ENABLED RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
os.environ |= dict.fromkeys([*OFF.split(), "RAY_ENABLE_UV_RUN_RUNTIME_ENV"], "0")
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"


def main(clients, rounds):
    from flwr.app import ConfigRecord, Message, RecordDict
    from flwr.clientapp import ClientApp
    from flwr.serverapp import ServerApp
    from flwr.simulation import run_simulation

    player, center, ends = ClientApp(), ServerApp(), []

    @player.query()
    def pong(ping, context):
        fields = {"player": context.node_config["partition-id"], **ping.content["ping"]}
        return Message(RecordDict({"pong": ConfigRecord(fields)}), reply_to=ping)

    @center.main()
    def ping_everybody(grid, context):
        while len(list(grid.get_node_ids())) < clients:
            time.sleep(0.1)
        for number in range(rounds + 1):
            pings = [
                Message(RecordDict({"ping": ConfigRecord({"round": number})}), node, "query")
                for node in grid.get_node_ids()
            ]
            pongs = [reply.content["pong"]["round"] for reply in grid.send_and_receive(pings)]
            assert pongs == [number] * clients
            ends.append(time.perf_counter())

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray = {"address": "local", "_temp_dir": folder, "object_store_memory": 200 * 2**20}
        each = {"num_cpus": 1, "num_gpus": 0}
        run_simulation(
            center, player, clients, backend_config={"init_args": ray, "client_resources": each}
        )
    print(f"messages/s: {clients * rounds / (ends[-1] - ends[0]):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
