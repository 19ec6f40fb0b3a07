"""The `rarefit` command. Modules here import what is slow inside their commands."""
