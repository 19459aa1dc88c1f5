"""What it takes to be a program: settings, logs, metrics, a gRPC server, and worker processes."""
