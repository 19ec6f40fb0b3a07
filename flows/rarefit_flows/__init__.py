"""Prefect flows: schedules and retries around rarefit's use cases."""
