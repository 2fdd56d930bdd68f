"""UCF101, on its three official splits."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("ucf101", __doc__, "data/ucf101", "mf"))

if __name__ == "__main__":
    main()
