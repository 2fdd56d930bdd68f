"""What a benchmark can measure on a dataset.

Each task is a module with `RECIPE`, its default recipe; `FILES`, all that it may write;
`prepare(dataset)`; `evaluate(dataset, setup, runner)`, which gives an `Outcome`; and
`write(folder, outcomes, record)`, which gives the text for the terminal.
"""

TASKS = {"classify": "_classification", "segment": "_segmentation", "robustness": "_robustness"}
