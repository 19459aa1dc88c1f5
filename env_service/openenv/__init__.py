"""The OpenEnv front: WebSocket, plain HTTP and MCP over the engine, and the playground. See docs/openenv.md.

Only `settings` may be imported by a service without --http-port, since the rest loads aiohttp.
"""
