"""The checks behind `qagym audit`. They know tasks only through `Task.policies`."""
