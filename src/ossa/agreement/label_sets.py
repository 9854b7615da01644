"""Who made each set of labels, and so which class each pair of sets falls in."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from ossa.labels import Labels

SAME_RATER, EXPERTS, MIXED, NOVICES = "same rater", "expert and expert", "expert and novice", "novice and novice"
OWN_TRAINER = "own trainer"
RELATIONS = (SAME_RATER, EXPERTS, MIXED, NOVICES, OWN_TRAINER)
PARTIES = PEOPLE, MODEL_AND_PERSON, MODELS = "person and person", "model and person", "model and model"


@dataclass(frozen=True, eq=False)
class LabelSet:
    """One pass over the pictures. A model takes the person and the experience of the set that it was trained on."""

    title: str
    labels: Labels
    person: str
    novice: bool = False
    repeat: str = ""
    is_model: bool = False
    trained_on: str = ""  # the title of another set, if it is among those compared
    training: Labels | None = None  # the pictures that a model learned from, if they are known

    def columns(self) -> dict[str, str]:
        experience = "model" if self.is_model else "novice" if self.novice else "expert"
        who = {"set": self.title, "name": self.person, "experience": experience, "repeat": self.repeat}
        return who | {"trained_on": self.trained_on}


@dataclass(frozen=True, eq=False)
class Pair:
    a: LabelSet
    b: LabelSet

    @property
    def parties(self) -> str:
        return PARTIES[self.a.is_model + self.b.is_model]

    @property
    def relation(self) -> str:
        if self.a.trained_on == self.b.title or self.b.trained_on == self.a.title:
            return OWN_TRAINER
        if self.a.person == self.b.person:
            return SAME_RATER
        return (EXPERTS, MIXED, NOVICES)[self.a.novice + self.b.novice]

    @property
    def peers(self) -> bool:
        """Whether neither set is the reference, so that the sign of their difference means nothing."""
        return _rank(self.a) == _rank(self.b)

    def reference_last(self) -> "Pair":
        """The order in which to subtract: novice minus expert, and otherwise model minus person."""
        return Pair(self.b, self.a) if _rank(self.b) > _rank(self.a) else self

    def columns(self) -> dict[str, str]:
        return {"a": self.a.title, "b": self.b.title, "relation": self.relation, "parties": self.parties}


def _rank(labelled: LabelSet) -> tuple[bool, bool]:
    return labelled.novice, labelled.is_model


def all_pairs(sets: Sequence[LabelSet]) -> list[Pair]:
    return [Pair(a, b) for a, b in combinations(sets, 2)]


def classes_of(pairs: Sequence[Pair]) -> dict[tuple[str, str], list[int]]:
    """The positions of the pairs in each class that has any, by parties and relation."""
    classes: dict[tuple[str, str], list[int]] = {(who, relation): [] for who in PARTIES for relation in RELATIONS}
    for position, pair in enumerate(pairs):
        classes[pair.parties, pair.relation].append(position)
    return {key: members for key, members in classes.items() if members}
