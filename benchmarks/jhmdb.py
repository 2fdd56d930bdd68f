"""JHMDB, on its three official splits."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("jhmdb", __doc__, "data/jhmdb", "mf"))

if __name__ == "__main__":
    main()
