from dataclasses import dataclass
from typing import Literal

from ossa.patches import PatchSettings


@dataclass(frozen=True)
class AamSettings(PatchSettings):
    levels: int = 3
    appearance_variance: float = 0.98  # the share that each PCA keeps
    joint: bool = True  # whether all views share one set of parameters
    background: Literal["auto", "on", "off"] = "auto"
    refinement: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_range("levels", 1, 5)
        self.check_range("appearance_variance", 0.1, 1)


PRESETS = {"paper": AamSettings(background="off", refinement=False, cross_view=False)}
