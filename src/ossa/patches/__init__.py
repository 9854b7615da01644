"""Patch matching under one prior over all views: the default method for video, and the AAM's local refinement."""

from ossa.patches.fitter import JointFit, JointFitter, Patches
from ossa.patches.learning import PatchSettings, PatchTeacher, learn_patches

__all__ = ["JointFit", "JointFitter", "PatchSettings", "PatchTeacher", "Patches", "learn_patches"]
