"""The service for datasets, recommendations and the knowledge base."""
