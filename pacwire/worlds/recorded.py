"""Real workers, who answer as a user's label file says they did."""

import hashlib
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pacwire.errors import InputError
from pacwire.learning.answers import Offers
from pacwire.players.crowd import RecordedCrowd
from pacwire.protocol import RecordedSetting
from pacwire.worlds.keys import FileKey, Text
from pacwire.worlds.world import Accuracies, Terms, World, WorldSection

if TYPE_CHECKING:
    from pacwire.labels.downstream import Downstream
    from pacwire.labels.label_set import Recording

NO_GUARANTEE = "PAC guarantees do not cover recorded crowds: these figures are measurements only."


class RecordedWorld(WorldSection):
    family: ClassVar[str] = "recorded"
    kind: Literal["recorded"]
    path: FileKey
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
    layout: Literal["long", "headerless", "wide"] | None = None
    decimal: Literal[".", ","] | None = None

    def build(self, terms: Terms) -> World:
        from pacwire.files.label_layouts import Columns
        from pacwire.labels.label_set import read_recording

        columns = Columns(self.task, self.worker, self.label, self.layout)
        recording = read_recording(self.path, columns, self.truth, self.gold)
        downstream = self._downstream(recording)
        answers = recording.file.answers
        setting = RecordedSetting(
            tasks=answers.tasks,
            workers=answers.workers,
            classes=answers.classes,
            offers=Offers(answers.task, answers.worker),
            gold=recording.gold,
            options=terms["options"],
            limits=terms["limits"],
        )

        def accuracies(outcome: Any, seed: int) -> Accuracies:
            learned = downstream.accuracy(outcome.labels, seed) if downstream else None
            if (right := recording.accuracy(outcome.labels)) is not None:
                return Accuracies(right, learned)
            return Accuracies(None, learned, recording.agreement(outcome.labels))

        digest = hashlib.sha256(recording.gold.tobytes() + recording.truth.tobytes())
        digest.update(
            (recording.file.digest() + (downstream.digest if downstream else "")).encode()
        )
        return World(
            setting,
            lambda seed: RecordedCrowd(answers),
            names=list(recording.file.workers),
            notes=[*recording.notes, *(downstream.notes if downstream else ()), NO_GUARANTEE],
            for_user=lambda outcome: recording.named(outcome.labels),
            digest=digest.hexdigest(),
            accuracies=accuracies,
        )

    def _downstream(self, recording: "Recording") -> "Downstream | None":
        from pacwire.labels.downstream import read_downstream

        pairs = (self.features, self.test_features), (self.texts, self.test_texts)
        (source, test), unused = pairs[::-1] if (texts := self.texts is not None) else pairs
        stray = [*unused, *((test, self.test_truth) if source is None else ())]
        if any(each is not None for each in stray):
            raise InputError("Give --features or --texts, not both, and a test set of that kind.")
        if source is None:
            return None
        options: dict[str, Any] = {"texts": texts, "task": self.task, "decimal": self.decimal}
        return read_downstream(recording, source, test, self.test_truth, **options)
