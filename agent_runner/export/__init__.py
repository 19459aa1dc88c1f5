"""A run in other programs' formats: `training` for trainers, by way of `rollouts`, and `spreadsheet` for people."""
