"""The model in the loop, for a folder of pictures."""

import random
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ossa.api.fit import fit_stills
from ossa.batch.stills import outline_still
from ossa.errors import InputError
from ossa.labels import Annotation
from ossa.progress import steps
from ossa.training.model import Model
from ossa.training.stills import corrected
from ossa.web.assistant import Assistant, Proposal
from ossa.web.examples import pins_of
from ossa.web.jobs import Outcome
from ossa.web.label_set import LabelSet
from ossa.web.material import Stills

SAMPLE = 40  # unlabelled pictures that are tried, to find those that the model is least sure of
SAMPLE_SECONDS = 4
NOTHING = "nothing was found"


class StillAssistant(Assistant):
    material: Stills

    def __init__(self, material: Stills, labels: LabelSet, folder: Path, method: str | None) -> None:
        super().__init__(labels, folder, method)
        self.material = material

    def train(self) -> Outcome:
        outcome = super().train()
        self.look_ahead()
        return replace(outcome, message=f"{outcome.message} Each new picture now opens with a proposal.")

    def propose(self, index: int) -> Proposal | None:
        proposals, model = self.proposals, self.model
        if index not in proposals and model is not None:
            found = outline_still(model, self.material.still(index)).annotations
            proposals[index] = Proposal(found or (Annotation(self.material.files[index], (), flag=NOTHING),))
        return proposals.get(index)

    def run(self, model: Model) -> Outcome:
        stills, results = self.material.stills(self.material.files), list[Annotation]()
        tally = fit_stills(
            model, stills, self.results_file, report=None, jobs=None, scheduler=None, keep=results.append
        )
        results += [Annotation(file, (), flag=NOTHING) for file in tally.empty]
        results += [Annotation(Path(failure.name), (), flag=failure.reason) for failure in tally.failures]
        self.keep(results)
        return Outcome(self.summary())

    def look_ahead(self) -> None:
        if self.model is None or self.ran:
            return
        unlabelled = sorted(set(range(len(self.material))) - set(self.labels.sheets))
        sample = random.Random(len(unlabelled)).sample(unlabelled, min(SAMPLE, len(unlabelled)))
        deadline = time.monotonic() + SAMPLE_SECONDS
        for index in steps(sample, "Choosing the next pictures", len(sample)):
            if time.monotonic() < deadline:
                with suppress(InputError):  # an unreadable picture says so when it is opened
                    self.propose(index)

    def order(self, *, blind: bool) -> Iterable[int]:
        return () if blind else self.by_doubt()

    def _refit(self, model: Model, index: int, annotations: Sequence[Annotation]) -> Iterable[Annotation]:
        picture = self.material.picture(index, 0)
        return [corrected(model, picture, each, pins_of(each)) for each in annotations if each.shapes]
