"""The batches of a job. With the last, in which the expert labels the rest, there are at most 8."""

import math

from pacwire.center.labelling.certification.job import Collected, LabellingJob
from pacwire.center.labelling.certification.progress import Stage

PILOT_RANGE = (10, 60)
PILOT_PER_ROOT_FOR_A_MODEL = 3
NEAR_FREE = 0.02  # judges that cost this share of the expert's price, together, answer every item


def near_free_judges(job: LabellingJob) -> list[int]:
    """The annotators of one answer an item that are too cheap to be worth choosing items for."""
    judges = [
        (each.price, number)
        for number, each in enumerate(job.annotators)
        if not each.trusted and each.answers_per_item == 1
    ]
    chosen, total = [], 0
    for price, number in sorted(judges):
        total += price
        if total <= NEAR_FREE * job.expert_price:
            chosen.append(number)
    return chosen


def priced_annotators(job: LabellingJob) -> list[int]:
    """The annotators whose answers are bought only where they are expected to pay."""
    judges = near_free_judges(job)
    return [
        number
        for number, each in enumerate(job.annotators)
        if each.answers_per_item and each.price < job.expert_price and number not in judges
    ]


def choose_stages(job: LabellingJob, collected: Collected) -> list[Stage]:
    root = math.sqrt(job.items)
    pilot = min(max(round(root), PILOT_RANGE[0]), PILOT_RANGE[1])
    if job.features is not None:
        pilot = round(PILOT_PER_ROOT_FOR_A_MODEL * root)
    walk_the_rest = Stage(walk=None)
    if priced_annotators(job):
        learn = 0.0 if job.features is None else 0.1
        return [
            Stage(pilot=pilot),
            Stage(buy=2, send=learn),
            Stage(buy=2, send=learn),
            Stage(buy=2, send=0.15),
            Stage(buy=2, walk=0.4, send=0.2),
            Stage(buy=2, walk=0.5, send=0.3),
            walk_the_rest,
        ]
    if job.features is not None:
        return [
            Stage(pilot=pilot),
            Stage(send=0.05),
            Stage(send=0.1),
            Stage(send=0.2),
            Stage(walk=0.4, send=0.25),
            Stage(walk=0.5, send=0.4),
            walk_the_rest,
        ]
    stages = [Stage(send=0.15), Stage(walk=0.4, send=0.2), Stage(walk=0.5, send=0.3), walk_the_rest]
    can_compare_workers = (collected.answers.each > 1).mean() > 1 / 2
    return (
        stages
        if can_compare_workers and not near_free_judges(job)
        else [Stage(pilot=pilot), *stages]
    )
