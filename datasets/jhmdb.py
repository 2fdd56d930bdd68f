"""JHMDB (Jhuang et al., ICCV 2013): 928 film and web clips of 21 classes."""

from pathlib import Path

from mfhodg.datasets.clips import Dataset
from mfhodg.datasets.demo._listed import write_hmdb
from mfhodg.datasets.labels._split_lists import Protocol, hmdb_entries, listed_dataset

SOURCE = "http://jhmdb.is.tue.mpg.de"
LAYOUT = "a folder with ReCompress_Videos/wave/*.avi and splits/wave_test_split1.txt and so on"


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each listed video.

    Args:
        root: A folder that holds the videos and the splits, at any depth.
        protocol: The splits to run.
    """
    return listed_dataset("jhmdb", root, list(hmdb_entries(root)), protocol)


def write_demo(root: Path, seed: int) -> None:
    """Write generated clips into `root`, in the real layout."""
    write_hmdb(root / "ReCompress_Videos", root / "splits", ("wave", "jump", "golf"), seed)
