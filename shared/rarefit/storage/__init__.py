"""What is kept: rows in SQLite or PostgreSQL, and blobs in a folder or a bucket."""
