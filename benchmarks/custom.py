"""Your own clips: a folder of class folders, or a CSV manifest."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("custom", __doc__, None, None, demo_root="clips.csv"))

if __name__ == "__main__":
    main()
