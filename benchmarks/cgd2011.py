"""ChaLearn's gestures of 2011, learnt from one example each."""

from mfhodg.benchmarks._command import Benchmark, command_for

main = command_for(
    Benchmark("cgd2011", __doc__, "data/cgd2011", None, task="segment", recipe="tuned")
)

if __name__ == "__main__":
    main()
