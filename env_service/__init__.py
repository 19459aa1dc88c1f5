"""The env service: an engine that plays episodes, behind a gRPC front and an OpenEnv front."""
