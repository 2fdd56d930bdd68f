"""Protocols, tables, reports and timing. Each dataset's module runs with `python -m`."""
