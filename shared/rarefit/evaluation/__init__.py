"""Score candidates by cross-validation."""
