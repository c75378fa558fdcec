"""One module for each piece of work. Its `pairs()` prepares both sides, which is not timed."""

NAMES = (
    "alphaedit",
    "dpo",
    "sampling",
    "convolution",
    "rasteriser",
    "tasar",
    "trimmed_mean",
    "last_token",
    "channels_last",
)
