"""The event CNN. Only its parameters can be imported without torch."""
