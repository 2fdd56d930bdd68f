"""HMDB51, on its three official splits."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("hmdb51", __doc__, "data/hmdb51", "mf"))

if __name__ == "__main__":
    main()
