"""The parts of the `certified` protocol, and the types that a labelling job exchanges with it."""

from pacwire.center.labelling.certification.certificate import (
    NOT_COVERED,
    Certificate,
    CertifiedLabels,
)
from pacwire.center.labelling.certification.job import Collected, LabellingJob, Order
from pacwire.center.labelling.certification.progress import Progress

__all__ = [
    "NOT_COVERED",
    "Certificate",
    "CertifiedLabels",
    "Collected",
    "LabellingJob",
    "Order",
    "Progress",
]
