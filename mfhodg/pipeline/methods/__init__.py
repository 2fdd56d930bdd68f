"""The ways to describe a stream, a file each. `mfhodg._channels` has the table of their names."""
