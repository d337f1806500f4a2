"""Real workers, who answer as a user's label file says they did."""

import hashlib
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.errors import InputError
from pacwire.learning.answers import Offers
from pacwire.players.crowd import RecordedCrowd
from pacwire.protocol import RecordedSetting
from pacwire.worlds.keys import FileKey, FilesKey, Text, TextFormatKeys
from pacwire.worlds.world import Accuracies, RunParameters, World, WorldConfig

if TYPE_CHECKING:
    from pacwire.files.crowd.options import LabelOptions
    from pacwire.labels.downstream import DownstreamClassifier
    from pacwire.labels.label_set import LabelSet

NO_GUARANTEE = "The costs and accuracies are measured on these answers, and may differ on others."
CHOICES_AS_CLASSES = "Answers hold several choices. A replay takes each set of them as one class."


class RecordedWorld(WorldConfig, TextFormatKeys):
    """The keys of a replay. They mean what the options of `pacwire replay` do."""

    family: ClassVar[str] = "recorded"
    default_epsilon: ClassVar[float] = 0.05
    kind: Literal["recorded"]
    path: FilesKey
    truth: FileKey = None
    gold: FileKey = None
    sources: str | list[dict[str, Any]] | None = None
    features: FileKey = None
    texts: FileKey = None
    test_features: FileKey = None
    test_texts: FileKey = None
    test_truth: FileKey = None
    task: Text | None = None
    worker: Text | None = None
    label: Text | None = None
    layout: (
        Literal["long", "headerless", "wide", "by-worker", "matrix", "one-hot", "per-worker"] | None
    ) = None
    drop: list[Text] = Field([])
    skip: list[Text] = Field([])
    latest: Text | None = None
    choices: str | None = None
    decimal: Literal[".", ","] | None = None

    def build(self, parameters: RunParameters) -> World:
        from pacwire.files.crowd.options import LabelOptions
        from pacwire.files.sources_file import read_sources
        from pacwire.labels.label_set import read_label_set
        from pacwire.labels.prices import price_workers
        from pacwire.labels.trusted import TrustedAnswers

        request = LabelOptions(
            **{each.name: getattr(self, each.name) for each in fields(LabelOptions)}
        )
        label_set = read_label_set(self.path, request, self.truth, self.gold)
        downstream = self._read_classifier(label_set, request)
        answers = label_set.file.answers
        prices, price_notes, known = None, list[str](), label_set.gold
        if self.sources is not None:
            prices, price_notes = price_workers(label_set.file, read_sources(self.sources))
            known = TrustedAnswers(answers, prices.is_trusted_worker).add_to_gold(known)
        with_trusted = replace(label_set, gold=known)
        setting = RecordedSetting(
            tasks=answers.tasks,
            workers=answers.workers,
            classes=answers.classes,
            offers=Offers(answers.task, answers.worker),
            gold=label_set.gold,
            tasks_with_truth=np.flatnonzero(np.isin(label_set.truth, range(answers.classes))),
            prices=prices,
            epsilon=parameters["epsilon"],
            delta=parameters["delta"],
            options=parameters["options"],
            limits=parameters["limits"],
        )

        def accuracies(outcome: Any, seed: int) -> Accuracies:
            learned = downstream.accuracy(outcome.labels, seed) if downstream else None
            if (right := label_set.accuracy(outcome.labels)) is not None:
                return Accuracies(right, learned)
            return Accuracies(None, learned, with_trusted.agreement(outcome.labels))

        choice_notes = [CHOICES_AS_CLASSES] if label_set.file.choices else []
        digest = hashlib.sha256(label_set.gold.tobytes() + label_set.truth.tobytes())
        digest.update(
            (label_set.file.digest() + (downstream.digest if downstream else "")).encode()
        )
        if prices:
            digest.update(repr(prices.annotators).encode() + prices.annotator_of_worker.tobytes())
        return World(
            setting,
            lambda seed: RecordedCrowd(answers, label_set.truth),
            names=list(label_set.file.workers),
            read=label_set.file.read,
            notes=[
                *label_set.notes,
                *price_notes,
                *choice_notes,
                *(downstream.notes if downstream else ()),
                NO_GUARANTEE,
            ],
            wrap_model=lambda outcome: label_set.decode(outcome.labels),
            digest=digest.hexdigest(),
            accuracies=accuracies,
        )

    def _read_classifier(
        self, label_set: "LabelSet", request: "LabelOptions"
    ) -> "DownstreamClassifier | None":
        from pacwire.labels.downstream import read_downstream

        are_texts = self.texts is not None
        if are_texts:
            source, test, unused = self.texts, self.test_texts, [self.features, self.test_features]
        else:
            source, test, unused = self.features, self.test_features, [self.test_texts]
        if source is None:
            unused += [test, self.test_truth]
        if any(each is not None for each in unused):
            raise InputError("Give --features or --texts, not both, and a test set of that kind.")
        if source is None:
            return None
        return read_downstream(
            label_set,
            source,
            test,
            self.test_truth,
            are_texts=are_texts,
            request=request,
            decimal=self.decimal,
        )
