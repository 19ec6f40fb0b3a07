"""The service that measures a table. It keeps nothing."""
