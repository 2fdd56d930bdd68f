"""Event UCF-11, leaving out each of 25 groups, or five at a time."""

from mfhodg.benchmarks._command import DEMO_CNN, Benchmark, command_for

main = command_for(
    Benchmark("ucf11_events", __doc__, "data/ucf11_events", "timestamp-cnn", demo_settings=DEMO_CNN)
)

if __name__ == "__main__":
    main()
