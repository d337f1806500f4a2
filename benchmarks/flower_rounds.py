"""The workload of messages.py on Flower's simulation engine: flower_rounds.py CLIENTS ROUNDS.

Run it in an environment with flwr[simulation], which pins its own Ray. That Ray stays on loopback.
"""

import sys
import time

from flower_engine import simulate


def main(clients, rounds):
    from flwr.app import ConfigRecord, Message, RecordDict
    from flwr.clientapp import ClientApp
    from flwr.serverapp import ServerApp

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

    simulate(center, player, clients)
    print(f"messages/s: {clients * rounds / (ends[-1] - ends[0]):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
