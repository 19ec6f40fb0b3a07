"""rarefit's entry points: the command line, the web services and the trainer."""
