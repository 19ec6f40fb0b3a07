"""Turn a ranking into a calibrated model that decides in the user's terms."""
