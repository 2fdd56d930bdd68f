"""Actions for Cooking Eggs, on its own training and test split."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("ace", __doc__, "data/ace", "mf+hodg"))

if __name__ == "__main__":
    main()
