"""Colours that readers with any colour vision can tell apart, after Okabe and Ito. The two sets match hue for hue."""

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#b5a800", "#d55e00", "#7a5fc7", "#6b6b6b")  # on white
BRIGHT = ("#35c4ff", "#ffb000", "#2fe6a0", "#ff8ad8", "#f5ee4a", "#ff7043", "#b9a2ff", "#e0e0e0")  # on a radiograph
FLAGGED = "#c62828"
