"""qagym against OpenEnv on the same work. docs/figures.md gives the method, and `make bench` runs it."""
