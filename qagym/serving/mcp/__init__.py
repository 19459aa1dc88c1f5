"""The Model Context Protocol over streamable HTTP, with no session, for the env service and an exam.

A front has a `Toolbox`. `route` takes each request to it through the official SDK, or else through `plain`.
`actions` makes a typed tool of each of some tasks' actions, and tells an observation as `qagym.chat` does.
"""
