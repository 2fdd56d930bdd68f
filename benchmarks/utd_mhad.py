"""UTD-MHAD: 27 actions, trained on the odd subjects and tested on the even."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(Benchmark("utd_mhad", __doc__, "data/utd_mhad", "hodg"))

if __name__ == "__main__":
    main()
