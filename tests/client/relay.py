"""A TCP relay on loopback that can lose what a service says, or fall silent, as a network can."""

import asyncio


class Relay:
    def __init__(self, address):
        self._host, self._port = address.split(":")
        self._writers = set()
        self._tasks = set()
        self.deaf = False  # replies are lost, though requests still arrive
        self.silent = False  # nothing passes, and no connection is closed

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *failure):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._tasks)

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()
        self._writers.clear()

    async def _accept(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        from_service, to_service = await asyncio.open_connection(self._host, self._port)
        self._writers |= {to_client, to_service}
        await asyncio.gather(self._pump(from_client, to_service, False), self._pump(from_service, to_client, True))

    async def _pump(self, reader, writer, replies):
        try:
            while data := await reader.read(1 << 16):
                if not (self.silent or (replies and self.deaf) or writer.is_closing()):
                    writer.write(data)
        except ConnectionError:
            pass
        if not self.silent:
            writer.transport.abort()
