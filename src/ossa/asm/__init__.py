"""The active shape model for bifurcating contours (Seise et al.)."""

from ossa.asm.model import Asm, learn_asm
from ossa.asm.settings import PRESETS, AsmSettings

__all__ = ["PRESETS", "Asm", "AsmSettings", "learn_asm"]
