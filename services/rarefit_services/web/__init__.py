"""What every service shares: keys, errors, limits, logs, metrics and the server."""
