"""Any recording to timed frames."""
