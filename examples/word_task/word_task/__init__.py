"""A word guessing task for qagym. The entry point in pyproject.toml names `TASKS`."""

from word_task.rules import WordGuess

# When the rules change, add the new version here and keep the old, so that stored runs can still be graded.
TASKS = [WordGuess()]
