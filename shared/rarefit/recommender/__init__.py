"""Rank candidates for a dataset from the knowledge base."""
