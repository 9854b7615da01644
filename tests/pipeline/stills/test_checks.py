"""From a fit's statistics to its flags."""

from dataclasses import fields, replace

import numpy as np

from ossa.core.layout import Layout, Piece
from ossa.pipeline.detection.checks import PointChecks, QualityChecks, flags_of, learn_limits

PAWS = Layout(tuple(Piece(name, "point", np.array([row])) for row, name in enumerate("abcd")))
USUAL = replace(QualityChecks(*np.zeros(len(fields(QualityChecks)))), blur=-1, uncertainty=1)


def flags(uncertainties):
    checks = replace(USUAL, uncertainty=np.mean(uncertainties))
    return flags_of(checks, PointChecks(*np.zeros((3, 4)), np.array(uncertainties)), learn_limits([USUAL]), PAWS)


def test_doubt_is_flagged_on_the_landmarks_that_it_concerns():
    assert not flags([1, 1, 1.5, 1])
    assert [(flag.code, flag.name) for flag in flags([1, 2.5, 1, 1]).items] == [("uncertain", "b")]
    assert [flag.name for flag in flags([1, 7, 1, 5]).items] == ["b", "d"]
    assert flags([1.9] * 4).on().codes == ("uncertain",)


def test_a_bright_area_that_few_examples_show_is_no_implant():
    held_out = [USUAL] * 60 + [replace(USUAL, bright_step=0.2)]
    assert learn_limits(held_out[:-1]).bright_step < 0.2 < learn_limits(held_out).bright_step
