"""The active appearance model of any number of views (Cootes, Edwards and Taylor 2001)."""

from ossa.aam.fitter import Aam
from ossa.aam.learning import aam_teacher, learn_aam
from ossa.aam.settings import PRESETS, AamSettings

__all__ = ["PRESETS", "Aam", "AamSettings", "aam_teacher", "learn_aam"]
