"""`python -m rarefit_services` is the `rarefit` command."""

from rarefit_services.cli.main import main

if __name__ == "__main__":
    main()
