"""Where each label came from."""

import numpy as np
from numpy.typing import NDArray

from pacwire.center.labelling.certification.job import Collected, LabellingJob
from pacwire.learning.sample import Indices


def sources_of(job: LabellingJob, collected: Collected, labels: Indices) -> NDArray[np.object_]:
    """The expert, or else the annotator that gave the label, or "combined" if several did."""
    answers = collected.answers
    agrees = answers.label == labels[answers.task]
    gave_label = np.zeros((job.items, len(job.annotators)), np.bool_)
    gave_label[answers.task[agrees], collected.annotator_of_answer[agrees]] = True
    names = np.array([each.name for each in job.annotators], object)
    sources: NDArray[np.object_] = names[gave_label.argmax(axis=1)]
    sources[gave_label.sum(axis=1) != 1] = "combined"
    if job.features is None:
        sources[answers.each == 0] = "guess"
    else:
        sources[~gave_label.any(axis=1)] = "model"
    sources[~collected.is_unchecked] = names[job.expert]
    return sources
