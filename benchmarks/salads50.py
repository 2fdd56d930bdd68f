"""50 Salads: the core phases of six verbs, in five folds by subject."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("salads50", __doc__, "data/50salads", "mf+hodg"))

if __name__ == "__main__":
    main()
