"""Fields that carry models, replies that are not given, posts, checkpoints and a budget of bits."""

import hashlib
import pickle
from functools import partial
from typing import Annotated

import msgpack
import numpy as np
import pytest
from helpers import SAMPLES, TINY, once
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import pacwire
from pacwire import ProtocolError
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.hypotheses import Constant
from pacwire.learning.line import StepFunction
from pacwire.protocol import CodedRows, Player, Shared, Signed, UpTo, message
from pacwire.protocol.collaborative.codec import Codec
from pacwire.protocol.collaborative.envelope import BatchReplies
from pacwire.protocol.transcript import Transcript
from pacwire.trials.prepare import prepare


def sent(annotation, value, scenario=TINY, settings=None):
    """What arrives, and its price in bits."""
    kind = message(type("Carrier", (), {"__annotations__": {"value": annotation}}))
    codec = Codec(kind, prepare(scenario, "local", settings).world.setting)
    payloads = codec.encode([kind(value)])
    price = codec.prices(payloads)
    [price] = price if isinstance(price, list) else [price]
    return next(codec.decode(payloads)).value, price.other_bits + price.coded_bits


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [
        ("?", 1),
        ("i1", 8),
        (">u2", 16),
        ("f2", 16),
        ("f4", 32),
        ("i8", 64),
        ("c16", 128),
        ("U3", 96),
    ],
)
def test_an_array_costs_its_width(dtype, bits):
    array = np.arange(15).reshape(3, 5).T.astype(dtype)
    arrived, price = sent(np.ndarray, array)
    assert (arrived.tolist(), arrived.dtype, price) == (array.tolist(), array.dtype, 15 * bits)


@message
class Pair:
    weights: NDArray[np.float16]
    flag: bool


@pytest.mark.parametrize(
    ("annotation", "value", "arrives", "bits"),
    [
        (NDArray[np.float16], [0.1], [np.float16(0.1)], 16),
        (NDArray[np.floating], np.ones(2), [1, 1], 128),
        (NDArray[np.float32], [], [], 0),
        (Annotated[NDArray[np.int64], UpTo(14)], [0, 14, 3], [0, 14, 3], 12),
        (Annotated[float, Signed(16)], -1000.4, -1000, 16),
        (Annotated[float, Signed(64)], -0.1, -0.1, 64),
        (bytes, b"abc", b"abc", 24),
        (CodedRows, CodedRows(5, b"ab"), CodedRows(5, b"ab"), 16),
        (tuple[Pair, ...], (Pair(np.ones(1), True),) * 2, (Pair(np.ones(1), True),) * 2, 34),
    ],
)
def test_the_receiver_gets_only_what_was_charged(annotation, value, arrives, bits):
    arrived, price = sent(annotation, value)
    assert (np.array_equal(arrived, arrives), price) == (True, bits)


@pytest.mark.parametrize(
    ("annotation", "value", "cause"),
    [
        (np.ndarray, np.array([{}]), "no price"),
        (NDArray[np.int8], [300], "do not fit"),
        (NDArray[np.int8], [0.5], "do not fit"),
        (NDArray[np.float16], [1e9], "do not fit"),
        (Annotated[np.ndarray, UpTo(3)], [4], r"in 0\.\.3"),
        (Annotated[float, Signed(16)], 1e300, "not a finite number"),
        (bytes, "text", "not bytes"),
        (Hypothesis, Constant(True), "not a member"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(annotation, value, cause):
    with pytest.raises(ProtocolError, match=cause):
        sent(annotation, value)


@pytest.mark.parametrize(
    ("scenario", "settings", "bits"),
    [
        (TINY, {}, 7),
        ("intervals", {"world.intervals": 1}, 2 * 33),
        ("rivals", {}, 2),
        ("digits", {"world.learner": "stump"}, 7 + 64 + 1),
        ("digits", {"world.learner": "tree"}, None),
        ("digit-sites", {"world.players": 1, "world.positive": 3}, None),
    ],
)
def test_a_member_of_each_class_travels(scenario, settings, bits):
    world = prepare(scenario, "local", settings).world
    rng = np.random.default_rng(0)
    sample = Sample.join(each.for_learning(rng, 200, 0) for each in world.populate(0))
    hypotheses = world.setting.hypotheses
    packed = hypotheses.pack(h := hypotheses.fit(sample))
    assert np.array_equal(
        hypotheses.unpack(packed).predict(sample.points), h.predict(sample.points)
    )
    assert hypotheses.pack(hypotheses.fit(sample)) == packed
    assert hypotheses.bits(packed) == (bits or 8 * len(packed))


@message
class Number:
    value: Annotated[int, UpTo(7)]


@message
class IfOdd:
    def answer(self, me: Player) -> Number | None:
        return Number(me.id) if me.id % 2 else None


def who_posted(setting, replies):
    return list(replies)


@pytest.mark.parametrize("hosts", [1, 3])
def test_silence_costs_the_one_bit_of_choosing_it(hosts):
    def protocol(net):
        net.report(heard=net.read(net.share(who_posted, net.broadcast(IfOdd()))))

    result = once(TINY, protocol, hosts=hosts)
    assert (result.details["heard"], result.cost.total_bits, result.cost.messages) == (
        [1],
        3 + 3,
        2,
    )


@message
class Repeat:
    posted: Shared[Number]

    def answer(self, me: Player) -> Number:
        return me.read(self.posted)


def test_a_post_is_charged_once_and_travels_with_the_next_request():
    def protocol(net):
        replies = net.broadcast(Repeat(net.post(Number(5))))
        net.report(heard=[reply.value for reply in replies.values()])

    result = once(TINY, protocol)
    assert result.details["heard"] == [5, 5, 5]
    assert (result.downlink_bits, result.uplink_bits, result.cost.rounds) == (3, 9, 1)
    assert result.price("star", latency=1, bandwidth=1e99).seconds == 2


def climb(net, checkpoints=True):
    points = net.draw(10)
    h = StepFunction(np.array([0]))
    for cut in 2**31 + 2**29, 2**31 + 2**28, 2**31:
        net.label(0, points)
        h.cuts[0] = cut
        if checkpoints:
            net.checkpoint(h)
    return h


def test_a_checkpoint_is_free_and_keeps_the_classifier_as_it_was():
    watched, unwatched = partial(climb, checkpoints=True), partial(climb, checkpoints=False)
    settings = {"world.threshold": 0.5}
    found = pacwire.run(
        "experts", protocols=[watched, unwatched], settings=settings, backend="inprocess"
    )
    [with_curve], [without] = (
        found.of("climb(checkpoints=True)"),
        found.of("climb(checkpoints=False)"),
    )
    assert (with_curve.cost, with_curve.transcript) == (without.cost, without.transcript)
    assert with_curve.curve == [
        {"total_bits": 330 * i, "labels": 10 * i, "rounds": i, "error": error}
        | {"link_bits": 330 * i, "uplink_bits": 10 * i, "score": error}
        for i, error in enumerate([1 / 8, 1 / 16, 0], 1)
    ]
    assert without.curve == []


def test_a_trial_at_its_limit_of_bits_ends_with_its_last_checkpoint():
    result = once("experts", climb, {"world.threshold": 0.5, "limits.bits": 989})
    assert (result.status, result.cost.total_bits, result.worst_error) == (
        "budget-spent",
        660,
        1 / 16,
    )


@pytest.mark.parametrize(
    ("scenario", "protocol"),
    [
        ("blocks", "personalized"),
        ("intervals", "personalized-boosting"),
        ("experts", "self-keyed"),
        ({"world": {"kind": "recorded", "path": SAMPLES / "labels.csv"}}, "adaptive"),
    ],
)
def test_no_protocol_passes_limits_bits(scenario, protocol):
    result = once(scenario, protocol, {"limits.bits": 5000})
    assert result.status == "budget-spent"
    assert result.cost.total_bits <= 5000


def test_digits_cost_the_same_from_a_dataframe_as_from_the_bundled_world():
    frame = load_digits(as_frame=True).frame.assign(site=lambda rows: rows.index % 4)
    frame["target"] = frame["target"] >= 5
    scenario = {"world": {"kind": "table", "path": frame, "label": "target", "player": "site"}}
    prices = [prepare(each, "local").header.known["example_bits"] for each in (scenario, "digits")]
    pixels = sum(max(int(top).bit_length(), 1) for top in load_digits().data.max(axis=0))
    assert prices == [pixels + 1, pixels + 1]


@message
class Block:
    values: NDArray[np.float32]


@message
class SendBlock:
    size: int

    def answer(self, me: Player) -> Block:
        return Block(np.full(self.size, me.id))


def gather_blocks(net):
    taken = []
    for _ in range(2):
        net.gather(SendBlock(500_000), lambda i, block: taken.append([i, block.values.mean()]))
    net.report(taken=taken)


def broadcast_blocks(net):
    for _ in range(2):
        net.broadcast(SendBlock(500_000))


def run_blocks(protocol, **where):
    settings = {"world.players": 20}
    return pacwire.run("intervals", protocols=protocol, settings=settings, **where).results[0]


def test_gathering_takes_every_reply_in_order_and_costs_what_a_broadcast_does():
    one, three = (run_blocks(gather_blocks, backend="inprocess", hosts=n) for n in (1, 3))
    assert one.details["taken"] == 2 * [[i, i] for i in range(20)]
    assert (one.cost.total_bits, one.cost.rounds) == (2 * (64 + 20 * 32 * 500_000), 2)
    assert one.cost == run_blocks(broadcast_blocks, backend="inprocess").cost
    assert one.transcript == three.transcript


def interrupt_a_gathering(net):
    net.gather(SendBlock(1), lambda *_: net.broadcast(SendBlock(1)))


def test_no_round_begins_inside_a_gathering():
    with pytest.raises(pacwire.ProtocolError, match="must not begin a round"):
        run_blocks(interrupt_a_gathering, backend="inprocess")


def test_large_replies_survive_pickling_out_of_band():
    answers = BatchReplies([b"x" * 2**19, None, b""], [1, 2, 3], [0, 0, 0], {}, {}, {})
    buffers = []
    packed = pickle.dumps(answers, 5, buffer_callback=buffers.append)
    assert len(packed) < 1000
    assert pickle.loads(packed, buffers=buffers) == answers


def test_the_transcript_is_the_same_whichever_events_are_hashed_aside():
    events = [("round", i, bytes(10**5 * (i % 3))) for i in range(20)]
    transcript = Transcript()
    for event in events:
        transcript.add(*event, large=len(event[2]) > 10**5)
    whole = b"".join(map(msgpack.packb, events))
    assert transcript.hexdigest() == hashlib.sha256(whole).hexdigest()
