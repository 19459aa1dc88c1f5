"""What the env service, the grader and the runner share: the contract, the rules, data sets and the client."""

__version__ = "1.0.0"
