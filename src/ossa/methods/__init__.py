"""Each method learns from examples to refine a start."""

NAMES = ("cascade", "asm", "aam", "patches")  # folders here, each of which exports a `METHOD`
STILLS_METHOD, VIDEO_METHOD = "cascade", "patches"
