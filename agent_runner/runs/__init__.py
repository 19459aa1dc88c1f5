"""Runs on disk: which episodes a run has, its folder, and the files in it. docs/run-folder.md gives the format."""
