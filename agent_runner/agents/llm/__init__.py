"""`--agent llm`: a language model behind any OpenAI-compatible endpoint.

`options` and `target` settle what to call, `agent` plays, `prompts` and `replies` turn observations into
messages and messages into actions, and `endpoint`, `refusals` and `throttle` get an answer from a real server.
"""
