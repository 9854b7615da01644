"""Colours that readers with any colour vision can tell apart, after Okabe and Ito."""

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b", "#b5a800")  # on white
BRIGHT = ("#35c4ff", "#ffb000", "#2fe6a0", "#ff8ad8", "#f5ee4a", "#ff7043", "#b9a2ff", "#b4f05a")  # on a radiograph
FLAGGED = "#c62828"
