"""The language-model task that the chapters on preference optimisation share."""
