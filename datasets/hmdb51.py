"""HMDB51 (Kuehne et al., ICCV 2011): 6,766 film and web clips of 51 classes."""

from pathlib import Path

from mfhodg.datasets.clips import Dataset
from mfhodg.datasets.demo._listed import write_hmdb
from mfhodg.datasets.labels._split_lists import Protocol, hmdb_entries, listed_dataset

SOURCE = "the Serre Lab at Brown University, as hmdb51_org.rar and test_train_splits.rar"
LAYOUT = (
    "a folder with each class's archive unpacked, as wave/*.avi, and "
    "testTrainMulti_7030_splits/wave_test_split1.txt and so on"
)


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each video that a chosen split trains or tests on.

    Args:
        root: A folder that holds the videos and the splits, at any depth.
        protocol: The splits to run.
    """
    return listed_dataset("hmdb51", root, list(hmdb_entries(root)), protocol)


def write_demo(root: Path, seed: int) -> None:
    """Write generated clips into `root`, in the real layout."""
    lists = root / "testTrainMulti_7030_splits"
    write_hmdb(root / "hmdb51_org", lists, ("wave", "dribble", "cartwheel"), seed)
