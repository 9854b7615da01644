"""The active shape model for bifurcating contours (Seise et al.)."""

from ossa.methods.asm.model import Asm, learn_asm
from ossa.methods.asm.settings import PRESETS, AsmSettings
from ossa.methods.base import Method, independent_folds

METHOD = Method(
    AsmSettings(),
    independent_folds(learn_asm),
    PRESETS,
    unused_in_stills={"openings": "nothing opens and shuts in stills"},
    unused_in_video={"start": "video is searched from its labelled frames"},
)

__all__ = ["METHOD", "PRESETS", "Asm", "AsmSettings", "learn_asm"]
