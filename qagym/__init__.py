"""What the env service, the grader and the runner share: the contract, the rules, data sets and the client."""

import os

__version__ = "1.1.0"

# gRPC's core otherwise writes a line of its own to standard error whenever a replica stops.
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
