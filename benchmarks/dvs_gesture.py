"""DVS128 Gesture, on its official split."""

from mfhodg.benchmarks._command import DEMO_CNN, Benchmark, command_for

main = command_for(
    Benchmark("dvs_gesture", __doc__, "data/dvs_gesture", "timestamp-cnn", demo_settings=DEMO_CNN)
)

if __name__ == "__main__":
    main()
