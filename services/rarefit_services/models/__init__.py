"""The service for jobs, versions, aliases and keys."""
