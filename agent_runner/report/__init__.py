"""`report.html`: one file that shows a run and opens offline."""

from agent_runner.report.page import write_report

__all__ = ["write_report"]
