"""One module for each file format, each turning a stream into batches of columns."""
