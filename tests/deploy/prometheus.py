"""Asks a real Prometheus."""

import json
from urllib.parse import urlencode

from tests.services import http_get


class Prometheus:
    def __init__(self, address):
        self._address = address
        self.moment = ""  # that queries are about, if not the present

    def query(self, expression):
        """Each series' labels and value. Nothing while it is starting; a bad expression raises."""
        try:
            http_get(f"http://{self._address}/-/ready")
        except OSError:
            return []
        found = self.get("query", query=expression, time=self.moment)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def by(self, label, expression):
        return {labels[label]: value for labels, value in self.query(expression)}

    def get(self, path, **query):
        reply = json.loads(http_get(f"http://{self._address}/api/v1/{path}?{urlencode(query)}"))
        assert not reply.get("warnings")
        return reply["data"]
