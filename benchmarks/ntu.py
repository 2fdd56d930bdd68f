"""NTU RGB+D 60 or 120, across subjects, views or setups."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("ntu", __doc__, "data/ntu", None))

if __name__ == "__main__":
    main()
