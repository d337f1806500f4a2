"""The message layer's speed and scaling: python benchmarks/messages.py [FLOWER COMMAND...].

The Flower command, given a number of clients and of rounds, must end by printing
`messages/s: RATE`, as flower_rounds.py does.
"""

import subprocess
import sys
import time

import msgpack
from measure import QUICK, fastest, in_turns, peak_gb

import pacwire
from pacwire.protocol import Network, Player, message


@message
class Pong:
    player: int
    round: int


@message
class Ping:
    round: int

    def answer(self, me: Player) -> Pong:
        return Pong(me.id, self.round)


def ping_everybody(net: Network) -> None:
    """Each player gets its own message and answers it. The first round only warms up."""
    for number in range(net.setting.options.custom["rounds"] + 1):
        if number == 1:
            started = time.perf_counter()
        replies = net.ask({i: Ping(number) for i in net.players})
        assert all((pong.player, pong.round) == (i, number) for i, pong in replies.items())
    net.report(seconds=time.perf_counter() - started)


def seconds(players, rounds, backend="inprocess", repeats=3):
    settings = {"world.players": players, "options.custom.rounds": rounds}
    where = {"backend": backend, "hosts": 2 if backend == "ray" else 1, "trials": repeats}
    run = pacwire.run("intervals", protocols=ping_everybody, settings=settings, **where)
    assert run.results[0].cost.messages == 2 * players * (rounds + 1)
    return min(result.details["seconds"] for result in run.results)


def bare_loop(players, rounds):
    pack, unpack = msgpack.Packer().pack, msgpack.unpackb
    for number in range(rounds):
        requests = [pack([number]) for _ in range(players)]
        replies = [pack([i, unpack(request)[0]]) for i, request in enumerate(requests)]
        assert all(unpack(reply) == [i, number] for i, reply in enumerate(replies))


def growth(small, large):
    """The small job runs ten times a turn, so that both turns are about as long."""
    ten_small, one_large = in_turns(
        lambda: sum(seconds(*small, repeats=1) for _ in range(10)),
        lambda: seconds(*large, repeats=1),
        1 if QUICK else 5,
    )
    return 10 * one_large / ten_small


def personalized(players):
    settings = {"world.groups": [players - 2, 1, 1], "world.points": 30, "epsilon": 0.2}
    run = pacwire.run("blocks", protocols="personalized", settings=settings, backend="inprocess")
    assert run.results[0].success
    return run.results[0].seconds


if __name__ == "__main__":
    ours, theirs = in_turns(
        lambda: seconds(1000, 20, repeats=1),
        lambda: fastest(lambda: bare_loop(1000, 80), 1),
        20 if QUICK else 50,
    )
    in_process, bare = 20_000 / ours, 80_000 / theirs
    on_ray = 200_000 / seconds(1000, 200, "ray")
    print(f"replies a second: {on_ray:,.0f} on Ray, {in_process:,.0f} in process, {bare:,.0f} bare")
    print(f"in process takes {bare / in_process:.1f}× the time of a bare msgpack loop")
    if flower := [word for word in sys.argv[1:] if word != "--quick"]:
        theirs = float(
            subprocess.check_output([*flower, "1000", "1" if QUICK else "3"], text=True).split()[-1]
        )
        print(f"Flower: {theirs:,.0f} a second; on Ray we are {on_ray / theirs:,.0f}× faster")
    print(f"1,000 to 10,000 players: {growth((1000, 10), (10_000, 10)):.1f}×")
    print(f"10,000 to 100,000 players: {growth((10_000, 3), (100_000, 3)):.1f}×")
    print(f"200 to 2,000 rounds: {growth((100, 200), (100, 2000)):.1f}×")
    (_, small), (memory, large) = (peak_gb(personalized, k) for k in (10_000, 100_000))
    print(
        f"personalized, 100,000 players: {memory:.2f} GB, {large:.1f} s, "
        f"{large / small:.1f}× the time for 10,000"
    )
