"""No output destroys a user's file, and a folder holds one run."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mfhodg
from tests.commands import errors, run
from tests.faults.own_data import COMMANDS, QUICK, TAKES, table

VIDEO = "clips/wipe/1.avi"
USERS_FILES = {
    "labels.csv": b"rgb,label\na.avi,wipe\n",
    "actions.csv": "Video;Action;Start (s)\r\né.avi;wipe;1,5\r\n".encode("cp1252"),
    "classes.csv": b"file,class\na.avi,wipe\n",
    "studio.json": b'[{"id": 1, "annotations": [], "data": {"video": "a.avi"}}]',
    "take.boris": b'{"observations": {}, "project_format_version": "7.0"}',
    "take.eaf": b'<?xml version="1.0"?><ANNOTATION_DOCUMENT/>',
    "events.csv": b"t,x,y,p\n0,1,1,1\n",
    "bare.csv": b"1,1,0,1\n2,2,10,0\n",
    "events.txt": b"0.001 1 1 1\n0.002 2 2 0\n",
    "frame.pgm": b"P2\n1 1\n255\n0\n",
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")


@pytest.fixture
def writers(model):
    """Each command that writes one file, whose name comes next."""
    return {
        "answers.csv": ("predict", model, VIDEO, "--jobs", 1, "-o"),
        "answers.json": ("predict", model, VIDEO, "--jobs", 1, "-o"),
        "answers.txt": ("predict", model, VIDEO, "--jobs", 1, "-o"),
        "values.npz": ("extract", VIDEO, "-o"),
        "values.txt": ("extract", VIDEO, "--format", "text", "-o"),
        "model.npz": ("train", "clips/clips.csv", *QUICK, "--set", "protocol.folds=2", "-o"),
        "sheet.png": ("show", VIDEO, "--frames", 2, "-o"),
        "drawn.mp4": ("show", VIDEO, "-o"),
    }


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_no_command_replaces_a_recording_or_labels(writers, model):
    Path("mine").mkdir()
    for name, content in USERS_FILES.items():
        Path("mine", name).write_bytes(content)
    shutil.copy("clips/stir/1.avi", "mine")
    shutil.copy("clips/stir/1.npy", "mine")
    np.savez("mine/depth.npz", depth=np.ones((2, 8, 8), np.uint16))
    before = contents("mine")
    for name in before:
        for words in writers.values():
            assert errors(*words, f"mine/{name}")
        with pytest.raises(mfhodg.InputError, match="would replace it"):
            mfhodg.ActionClassifier.load(model).save(f"mine/{name}")
    assert contents("mine") == before


@pytest.mark.floors
def test_a_command_replaces_its_own_kind_and_an_empty_file_and_others_by_force(writers):
    for name, words in writers.items():
        Path(name).touch()
        run(*words, name)
        run(*words, name)
    assert "it is a model" in errors(*writers["values.npz"], "model.npz")[0]
    assert "--force" in errors(*writers["model.npz"], "values.npz")[0]
    run(*writers["answers.csv"], "drawn.mp4", "--force")
    assert "wipe" in Path("drawn.mp4").read_text()
    assert not list(Path().glob(".draft*"))


@posix
def test_not_even_force_replaces_an_input_under_any_name(own, model):
    os.symlink("own/wipe/1.avi", "link.avi")
    os.link("own/wipe/1.avi", "twin.avi")
    shutil.copy(model, own)
    before = contents(own)
    for name in ("own/wipe/1.avi", "link.avi", "twin.avi"):
        for words in (("predict", model), ("extract",), ("show",)):
            assert "also the input" in errors(*words, "own/wipe/1.avi", "-o", name, "--force")[0]
    for name in ("own/clips.csv", "own/stir/2.npy"):
        assert "also the input" in errors("train", "own/clips.csv", "-o", name, "--force")[0]
    assert errors("predict", "own/model.npz", VIDEO, "-o", "own/model.npz", "--force")
    assert contents(own) == before


def test_a_frame_of_the_input_folder_survives(writers):
    Path("frames").mkdir()
    run(*writers["sheet.png"], "frames/1.png")
    shutil.copy("frames/1.png", "frames/2.png")
    assert "also the input" in errors("show", "frames", "-o", "frames/1.png", "--force")[0]


@posix
def test_output_goes_through_a_pipe_or_a_link(writers):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(Path("pipe").read_text)
        run(*writers["answers.csv"], "pipe", "--timeline")
    assert "wipe" in heard.result()
    assert Path("pipe").is_fifo()
    Path("real.csv").write_text("old")
    os.chmod("real.csv", 0o640)
    os.symlink("real.csv", "link.csv")
    run(*writers["answers.csv"], "link.csv")
    assert Path("link.csv").is_symlink()
    assert "wipe" in Path("real.csv").read_text()
    assert Path("real.csv").stat().st_mode & 0o777 == 0o640


def test_a_folder_or_a_read_only_file_is_refused(writers):
    Path("kept.csv").write_text("old")
    os.chmod("kept.csv", 0o400)
    assert "read-only" in errors(*writers["answers.csv"], "kept.csv")[0]
    for name, words in writers.items():
        assert len(errors(*words, ".")) == 1
        assert len(errors(*words, f"kept.csv/{name}")) == 1


def test_subtitles_replace_only_an_earlier_runs(model):
    words = "predict", model, "--timeline", "--jobs", 1, "-o", "take.csv", VIDEO
    run(*words, VIDEO)
    run(*words)
    run(*words)
    assert sorted(map(str, Path().glob("take*"))) == ["take.csv", "take.srt"]
    Path("take.srt").write_text("corrected by hand")
    assert "take.srt" in errors(*words)[0]
    assert Path("take.srt").read_text() == "corrected by hand"
    run(*words, "--force")
    assert "wipe" in Path("take.srt").read_text()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("benchmark", "subjects.csv"),
        ("benchmark", "run.json"),
        ("benchmark", "plots/speed.svg"),
        ("features", "groundTruth/wipe_1.txt"),
        ("features", "mapping.txt"),
    ],
)
def test_a_users_file_in_an_output_folder_is_refused_before_the_work(command, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    (line,) = errors(*COMMANDS[command], "clips/clips.csv", "--cache", "cache")
    assert name in line
    assert contents("out") == {name: b"mine"}
    assert not contents("cache")


def test_results_never_replace_their_manifest():
    data = table("rgb,label", [f"clips/{a}/{n}.avi,{a}" for a, n in TAKES], "segments.csv")
    words = *COMMANDS["benchmark"], data, "--task", "segment", "--out", ".", "--force"
    assert "also the input" in errors(*words)[0]


@pytest.mark.floors
def test_a_folder_holds_one_run_and_whatever_the_user_put_there():
    words = *COMMANDS["benchmark"], "clips/clips.csv", "--set", "protocol.folds=2"
    run(*words, "--task", "segment", "--out", "fresh")
    run(*words)
    Path("out/notes.csv").write_text("dataset,note\n")
    run(*words, "--task", "segment")
    assert set(contents("out")) == {*contents("fresh"), "notes.csv"}
    run(*COMMANDS["features"], "clips/clips.csv", "--dimensions", 8)
    run(*COMMANDS["features"], table("rgb,label", [f"clips/{a}/{n}.avi,{a}" for a, n in TAKES[3:]]))
    assert [len(np.load(path)) for path in Path("out/features").iterdir()] == [4] * 15
    assert not Path("out/run.json").exists()
    assert Path("out/notes.csv").exists()


def test_a_folder_from_before_ledgers_is_known_by_its_record():
    run(*COMMANDS["benchmark"], "clips/clips.csv")
    before = set(contents("out"))
    Path("out/.mfhodg").unlink()
    Path("out/notes.csv").write_text("mine")
    run(*COMMANDS["benchmark"], "clips/clips.csv")
    assert set(contents("out")) == {*before, "notes.csv"}


def test_a_run_that_was_stopped_among_its_files_can_be_run_again(monkeypatch):
    words = *COMMANDS["features"], "clips/clips.csv"
    run(*words)
    move = shutil.move

    def failing(source, target):
        if "groundTruth" in source.parts:
            raise OSError("the disk is full")
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", failing)
        assert errors(*words, "--dimensions", 6)
    run(*words)
    assert json.loads(Path("out/features.json").read_text())["dimensions"] == 4
