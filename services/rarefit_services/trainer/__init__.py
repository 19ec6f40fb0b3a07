"""The worker that runs jobs."""
