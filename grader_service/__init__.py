"""The grader: scores trajectories by replaying them, and keeps nothing."""
