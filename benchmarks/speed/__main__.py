from mfhodg.benchmarks.speed import main

main()
