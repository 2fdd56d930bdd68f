import shutil
from collections import Counter

import numpy as np
import pytest

from mfhodg import InputError
from mfhodg.datasets import ace, custom, salads50, utd_mhad
from mfhodg.datasets.clips import TRAIN_ONLY
from mfhodg.temporal._timeline import true_labels

MANIFEST = "rgb,label,group,start_frame,end_frame\n" + "".join(
    f"clips/{person} {label}.avi,{label},{person},{start},{start + 40}\n"
    for person in ("Zoé", "Max")
    for label, start in (("walk", 0), ("run", 1200))
)


@pytest.fixture(scope="module")
def salads(shared, tmp_path_factory):
    root = tmp_path_factory.mktemp("salads")
    labels = shared / "50salads" / "ann-ts"
    shutil.copytree(labels / "activityAnnotations", root / "ann-ts" / "activityAnnotations")
    shutil.unpack_archive(labels / "timestamps.tar.xz", root / "ann-ts", filter="data")
    return root


def test_50_salads_has_its_889_segments(salads):
    examples = salads50.load(salads, salads50.Protocol()).examples
    counts = {"add": 241, "cut": 223, "place": 210, "mix": 116, "peel": 51, "serve": 48}
    assert Counter(e.label for e in examples) == counts and len(examples) == 889
    assert len({(e.group, e.fold) for e in examples}) == 25


def test_50_salads_frames_and_folds_are_those_of_the_published_labels(salads, shared):
    examples = salads50.load(salads, salads50.Protocol(labels="actions")).examples
    published = np.array((shared / "50salads/groundTruth/rgb-01-1.txt").read_text().split())
    own = [e for e in examples if e.name.startswith("01-1")]
    acting = ~np.char.startswith(published, "action_")
    assert own[0].clip.start_frame == acting.argmax() == 604
    assert np.mean((true_labels(own, len(published)) == published)[acting]) > 0.999
    for fold in range(5):
        names = (shared / f"50salads/splits/test.split{fold + 1}.bundle").read_text().split()
        assert {f"rgb-{e.name[:4]}.txt" for e in examples if e.fold == fold} == set(names)


def test_utd_mhad_trains_on_odd_subjects_and_develops_on_them_alone(shared):
    examples = utd_mhad.load(shared / "utd_mhad", utd_mhad.Protocol()).examples
    assert Counter(e.fold for e in examples) == {TRAIN_ONLY: 431, 0: 430}
    development = utd_mhad.load(shared / "utd_mhad", utd_mhad.Protocol("development")).examples
    assert {e.name for e in development} == {e.name for e in examples if e.fold == TRAIN_ONLY}


def test_ace_segments_are_runs_of_one_code(tmp_path):
    for name in ("ham-egg-2", "test_data_10_01"):
        (tmp_path / name).mkdir()
        codes = [-1000, 1, 1, 5, 5, 5, -1000, 5]
        (tmp_path / name / "labels.txt").write_text(
            "".join(f"{i}\t{c}\r\n" for i, c in enumerate(codes))
        )
    examples = ace.load(tmp_path, ace.Protocol()).examples
    segments = [(e.label, e.clip.start_frame, e.clip.end_frame) for e in examples]
    assert segments == [("breaking", 1, 3), ("cutting", 3, 6), ("cutting", 7, 8)] * 2
    assert [e.fold for e in examples] == [TRAIN_ONLY] * 3 + [0] * 3
    assert len(ace.load(tmp_path, ace.Protocol(("cutting",))).examples) == 4


def manifest(folder, data):
    (folder / "clips.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return [
        (e.clip.rgb, e.clip.start_frame, e.clip.end_frame, e.label, e.group, e.fold)
        for e in custom.load(folder / "clips.csv", custom.Protocol()).examples
    ]


@pytest.mark.parametrize(
    "saved",
    [
        MANIFEST.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        MANIFEST.replace(",", "\t").encode("utf-16"),
        MANIFEST.encode("utf-8-sig"),
        "My clips,,,,\n\n" + MANIFEST + ",,,,\n",
        MANIFEST.replace("rgb,label,group,start_frame", "RGB, Label ,Group,Start Frame"),
        MANIFEST.replace("/", "\\").replace("0\n", "0.0\n"),
        MANIFEST.replace("walk,Max", "Walk ,max")
        .replace("run,Max", "run,max")
        .replace(",max", ",Max", 1),
    ],
)
def test_manifests_read_as_spreadsheets_save_them(tmp_path, saved):
    clean = manifest(tmp_path, MANIFEST)
    assert clean[1] == (tmp_path / "clips/Zoé run.avi", 1200, 1240, "run", "Zoé", 0)
    assert manifest(tmp_path, saved) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("label", "class", "no header line has the columns label"),
        ("group", "subject", "Rename it group"),
        (",run,", ",,", "line 3 has no label.*\n.*line 5 has no label"),
        ("1200", "1.200", "line 3 has '1.200' for a whole number"),
        ("1240", "900", "line 3.*1200 to 900"),
    ],
)
def test_a_faulty_manifest_names_its_lines(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        manifest(tmp_path, MANIFEST.replace(old, new))


def test_class_folders_give_stratified_folds(tmp_path):
    for label in ("a", "b"):
        (tmp_path / label).mkdir()
        for name in [*(f"{k}.avi" for k in range(10)), "Thumbs.db", ".DS_Store", "notes.txt"]:
            (tmp_path / label / name).write_text("x")
    examples = custom.load(tmp_path, custom.Protocol()).examples
    assert Counter((e.label, e.fold) for e in examples) == {
        (c, f): 2 for c in "ab" for f in range(5)
    }


def test_an_empty_annotation_file_is_no_recording_without_actions(tmp_path):
    for name, text in {
        "timestamps/timestamps-01-1.txt": "10 a.pgm\n20 b.pgm\n",
        "activityAnnotations/01-1-activityAnnotation.txt": "",
    }.items():
        (path := tmp_path / "ann-ts" / name).parent.mkdir(parents=True)
        path.write_text(text)
    with pytest.raises(InputError, match="01-1-activityAnnotation.txt: it labels no action"):
        salads50.load(tmp_path, salads50.Protocol())
