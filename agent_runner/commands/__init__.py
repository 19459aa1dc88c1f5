"""One module for each subcommand of `qagym`, each with a click command named `command`."""
