"""The catalogue of resampler and classifier pairs, and the ensembles that we wrote."""
