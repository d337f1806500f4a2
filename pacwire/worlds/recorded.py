"""Real workers, who answer as a user's label file says they did."""

import hashlib
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from pacwire.errors import InputError
from pacwire.learning.answers import Offers
from pacwire.players.crowd import RecordedCrowd
from pacwire.protocol import RecordedSetting
from pacwire.worlds.keys import FileKey, FilesKey, SavedKeys, Text
from pacwire.worlds.world import Accuracies, RunParameters, World, WorldConfig

if TYPE_CHECKING:
    from pacwire.files.crowd.request import Request
    from pacwire.labels.downstream import Downstream
    from pacwire.labels.label_set import Recording

NO_GUARANTEE = "PAC guarantees do not cover recorded crowds: these figures are measurements only."
WHOLE_ANSWERS = "Answers hold several choices. A replay takes each set of them as one class."


class RecordedWorld(WorldConfig, SavedKeys):
    family: ClassVar[str] = "recorded"
    kind: Literal["recorded"]
    path: FilesKey
    truth: FileKey = None
    gold: FileKey = None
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
        from pacwire.files.crowd.request import Request
        from pacwire.labels.label_set import read_recording

        request = Request(**{each.name: getattr(self, each.name) for each in fields(Request)})
        recording = read_recording(self.path, request, self.truth, self.gold)
        downstream = self._downstream(recording, request)
        answers = recording.file.answers
        setting = RecordedSetting(
            tasks=answers.tasks,
            workers=answers.workers,
            classes=answers.classes,
            offers=Offers(answers.task, answers.worker),
            gold=recording.gold,
            options=parameters["options"],
            limits=parameters["limits"],
        )

        def accuracies(outcome: Any, seed: int) -> Accuracies:
            learned = downstream.accuracy(outcome.labels, seed) if downstream else None
            if (right := recording.accuracy(outcome.labels)) is not None:
                return Accuracies(right, learned)
            return Accuracies(None, learned, recording.agreement(outcome.labels))

        whole = [WHOLE_ANSWERS] if recording.file.choices else []
        digest = hashlib.sha256(recording.gold.tobytes() + recording.truth.tobytes())
        digest.update(
            (recording.file.digest() + (downstream.digest if downstream else "")).encode()
        )
        return World(
            setting,
            lambda seed: RecordedCrowd(answers),
            names=list(recording.file.workers),
            read=recording.file.read,
            notes=[
                *recording.notes,
                *whole,
                *(downstream.notes if downstream else ()),
                NO_GUARANTEE,
            ],
            wrap_model=lambda outcome: recording.named(outcome.labels),
            digest=digest.hexdigest(),
            accuracies=accuracies,
        )

    def _downstream(self, recording: "Recording", request: "Request") -> "Downstream | None":
        from pacwire.labels.downstream import read_downstream

        pairs = (self.features, self.test_features), (self.texts, self.test_texts)
        (source, test), unused = pairs[::-1] if (texts := self.texts is not None) else pairs
        stray = [*unused, *((test, self.test_truth) if source is None else ())]
        if any(each is not None for each in stray):
            raise InputError("Give --features or --texts, not both, and a test set of that kind.")
        if source is None:
            return None
        options: dict[str, Any] = {"texts": texts, "request": request, "decimal": self.decimal}
        return read_downstream(recording, source, test, self.test_truth, **options)
