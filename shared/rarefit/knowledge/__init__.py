"""The knowledge base: what each candidate scored on each known dataset."""
