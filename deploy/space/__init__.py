"""qagym as an OpenEnv environment."""
