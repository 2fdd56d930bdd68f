"""A run survives its cache, leaves out only bad clips, and ends quickly and in one line."""

import errno
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mfhodg._channels import passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets.demo._events import orbiting_discs
from mfhodg.pipeline.methods import _networks
from mfhodg.runtime import _cache
from tests.commands import errors, run, start
from tests.faults.own_data import ACTIONS, COMMANDS, QUICK, predicted, scored, table, trained

DATA = "clips/clips.csv"
VIDEO = "clips/wipe/1.avi"


def spoil_header(path):
    path.write_bytes(path.read_bytes().replace(b"), }", b"), (", 1))


def test_the_limit_stays_with_the_cache(model):
    scored(DATA, "--cache", "cache", "--cache-gb", 60)
    predicted(model, VIDEO, "--cache", "cache")
    assert "GB of 60" in run("cache", "--cache", "cache")
    run("cache", "--cache", "cache", "--clear")
    assert "0.00 GB of 60" in run("cache", "--cache", "cache")
    assert errors("cache", "--cache", "cache", "--cache-gb", "nan")


def test_a_run_needs_no_cache(model):
    Path("file").touch()
    assert predicted(model, VIDEO, "--cache", "file/cache") == predicted(model, VIDEO)
    assert trained(DATA, "--cache", "file/cache") == trained(DATA)


@pytest.mark.floors
def test_damaged_entries_change_no_score_with_two_jobs():
    wanted = scored(DATA, "--cache", "cache")
    for path in Path("cache").rglob("*.npz"):
        with np.load(path) as entry:
            costly = {"gram", "vectors"} & set(entry)
        if costly:
            spoil_header(path)
    pd.testing.assert_frame_equal(scored(DATA, "--cache", "cache", "--jobs", 2), wanted)


def test_a_full_cache_makes_no_clip_bad(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_cache, "write_arrays", full)
    assert "trained on 18 clips" in trained(DATA, "--skip-bad", "--cache", "cache")


def test_all_bad_clips_of_class_folders_are_named_or_left_out(own):
    for path in [*own.glob("*/*.avi"), own / "clips.csv"]:
        path.unlink()
    (own / "wipe/1.npy").write_bytes(b"x")
    spoil_header(own / "chop/1.npy")
    assert len(errors(*COMMANDS["train"], own, "--desc", "hodg")) == 2
    text = trained(own, "--desc", "hodg", "--skip-bad")
    assert "trained on 16 clips" in text
    assert text.count("left out") == 2


def test_a_skipped_action_takes_no_other_with_it_and_is_not_background(sessions):
    Path("bad.avi").write_bytes(sessions[0].read_bytes()[:9000])
    rows = [
        f"{video},{ACTIONS[s]},{s + 0.5},{s + 1.5}"
        for video in ["bad.avi", *sessions]
        for s in range(3)
    ]
    header = "rgb,label,start_s,end_s"
    words = *COMMANDS["benchmark"], table(header, rows), "--task", "segment", "--skip-bad"
    run(*words)
    assert len(pd.read_csv("out/truth.csv")) == 12
    rows[4] = f"{sessions[0]},chop,1.5,99"
    text = trained(table(header, rows), "--background", "--skip-bad")
    assert "trained on 15 clips of 4 classes" in text  # 11 actions, and each video's first gap


@pytest.mark.parametrize(
    "rows", ["1,1,0,1\n30,30,50000000000,1", "1,1,0,1\n8191,8191,900000,1"], ids=["time", "place"]
)
def test_two_far_events_are_refused_before_they_are_drawn(rows):
    rng = np.random.default_rng(0)
    for n in range(4):
        np.save(f"{n}.npy", orbiting_discs([(0.5, 0.5, 0.3, 0)], (128, 128), 0, 500_000, rng))
    trained(table("events,label", [f"{n}.npy,c{n % 2}" for n in range(4)]))
    Path("far.csv").write_text(f"x,y,t,p\n{rows}\n")
    (line,) = errors("predict", "model.npz", "far.csv")
    assert "far.csv" in line


@pytest.mark.parametrize(
    "setting",
    [
        "fisher.whiten=1e6",
        "fisher.order=3",
        "fisher.components=1000000000",
        "tracks.scales=100000",
        "volume.sizes=0",
        "timeline.window_share=1e6",
        "svm.c=nan",
        "protocol.folds=1",
    ],
)
def test_a_wild_setting_is_one_line(setting):
    (line,) = errors(*COMMANDS["train"], DATA, "--set", setting)
    assert any(word in line for word in setting.partition("=")[0].split("."))
    assert not Path("model.npz").exists()


def test_wild_options_and_files_are_one_line(model):
    np.save("strip.npy", np.zeros((14, 40, 4200), np.uint8))
    Path("frames").mkdir()
    Path("frames/1.pgm").write_bytes(b"P5\n64 6x\n65535\n" + bytes(8192))
    spoil_header(Path(shutil.copy(model, "damaged.npz")))
    assert predicted(model, "strip.npy")[0]["label"] == "nothing moves"
    for words in (
        ("extract", "--depth", "frames", "-o", "out.npz"),
        ("predict", "damaged.npz", VIDEO),
        ("predict", model, "strip.npy", "--timeline", "--fps", "inf"),
        (*COMMANDS["features"], DATA, "--window-frames", 10**9),
        (*COMMANDS["features"], DATA, "--fold", 9),
    ):
        assert len(errors(*words)) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs names that are bytes")
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_names_that_are_not_utf8_get_through(command):
    for action, name in (("wipe", b"r\xfchren"), ("chop", b"chop")):
        folder = Path("data", os.fsdecode(name))
        folder.mkdir(parents=True)
        for n in range(1, 4):
            shutil.copy(f"clips/{action}/{n}.avi", folder / os.fsdecode(b"\xe9%d.avi" % n))
    assert run(*command, "data")


def test_a_networks_results_are_kept_by_the_versions_of_torch_and_timm(monkeypatch):
    for desc in ("net", "timestamp-cnn"):
        keys = set()
        for versions in ({"torch": 1, "timm": 1}, {"torch": 2, "timm": 1}, {"torch": 1, "timm": 2}):
            monkeypatch.setattr(_networks, "version", versions.get)
            keys.add(repr(passes_of([desc], Recipe())[0].method.params))
        assert len(keys) == 3


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_workers_end_with_the_command(home, manifest, how):
    psutil = pytest.importorskip("psutil")
    places = "--root", manifest, "--out", home / "out", "--cache", home / "cache"
    process = start("benchmark", "custom", *places, *QUICK, "--jobs", 2)
    while not list(home.glob("cache/*/*/*.npz")):
        assert process.poll() is None
        time.sleep(0.01)
    workers = psutil.Process(process.pid).children()
    getattr(process, how)()
    process.wait()
    deadline = time.monotonic() + 60
    while any(is_alive(worker) for worker in workers):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert workers
    assert how == "kill" or not os.listdir("out")


def is_alive(process):
    try:
        return process.status() != "zombie"
    except pytest.importorskip("psutil").NoSuchProcess:
        return False
