"""Read a user's table, describe its columns, and turn it into numbers."""
