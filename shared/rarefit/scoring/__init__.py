"""The stored model and its scorer, which need none of the training libraries."""
