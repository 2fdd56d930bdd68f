import shutil
from collections import Counter

import numpy as np
import pytest
from scipy.io import savemat

from mfhodg import InputError
from mfhodg.datasets import ace, cgd2011, custom, hmdb51, jhmdb, ntu, salads50, ucf101, utd_mhad
from mfhodg.datasets.clips import TRAIN_ONLY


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
    agreeing = [published[e.clip.start_frame : e.clip.end_frame] == e.label for e in own]
    assert np.concatenate(agreeing).sum() / acting.sum() > 0.999
    for fold in range(5):
        names = (shared / f"50salads/splits/test.split{fold + 1}.bundle").read_text().split()
        assert {f"rgb-{e.name[:4]}.txt" for e in examples if e.fold == fold} == set(names)


def test_utd_mhad_trains_on_odd_subjects_and_develops_on_them_alone(shared):
    examples = utd_mhad.load(shared / "utd_mhad", utd_mhad.Protocol()).examples
    assert Counter(e.fold for e in examples) == {TRAIN_ONLY: 431, 0: 430}
    development = utd_mhad.load(shared / "utd_mhad", utd_mhad.Protocol("development")).examples
    assert {e.name for e in development} == {e.name for e in examples if e.fold == TRAIN_ONLY}


def test_ace_segments_are_runs_of_one_code(tmp_path):
    for name in ("ham-egg-2/ham-egg-2", "the/test/data/test_data_10_01", "__MACOSX/omelet-1"):
        (tmp_path / name).mkdir(parents=True)
        codes = [-1000, 1, 1, 5, 5, 5, -1000, 5]
        (tmp_path / name / "labels.txt").write_text(
            "".join(f"{i}\t{c}\r\n" for i, c in enumerate(codes))
        )
    examples = ace.load(tmp_path, ace.Protocol()).examples
    segments = [(e.label, e.clip.start_frame, e.clip.end_frame) for e in examples]
    assert segments == [("breaking", 1, 3), ("cutting", 3, 6), ("cutting", 7, 8)] * 2
    assert [e.fold for e in examples] == [TRAIN_ONLY] * 3 + [0] * 3
    assert len(ace.load(tmp_path, ace.Protocol(("cutting",))).examples) == 4


def test_an_empty_annotation_file_is_no_recording_without_actions(tmp_path):
    for name, text in {
        "timestamps/timestamps-01-1.txt": "10 a.pgm\n20 b.pgm\n",
        "activityAnnotations/01-1-activityAnnotation.txt": "",
    }.items():
        (path := tmp_path / "ann-ts" / name).parent.mkdir(parents=True)
        path.write_text(text)
    with pytest.raises(InputError, match="01-1-activityAnnotation.txt: it labels no action"):
        salads50.load(tmp_path, salads50.Protocol())


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


@pytest.fixture
def hmdb(tmp_path):
    """Film k is tested in split k. Film 4 is in none, and Up (2009) is on both sides of split 1."""
    (tmp_path / "splits").mkdir()
    for label in ("wave", "shoot_bow"):
        films = ["Up_(2009);_#1" if label == "wave" else "one", "two", "three", "four"]
        if label == "shoot_bow":
            films[1] = "Up_(2009);_#1"
        names = [f"{film}_{label}_u_nm_np1_fr_med_0.avi" for film in films]
        touch(tmp_path / "JHMDB_video/ReCompress_Videos" / label, *names)
        touch(tmp_path / "__MACOSX" / label, *names)
        for split in (1, 2, 3):
            codes = [1 + (film == split) for film in (1, 2, 3)] + [0]
            lines = "".join(f"{n} {code} \r\n" for n, code in zip(names, codes, strict=True))
            (tmp_path / "splits" / f"{label}_test_split{split}.txt").write_text(lines)
    (tmp_path / "sub_splits").mkdir()
    (tmp_path / "sub_splits/wave_test_split1.txt").write_text(f"{names[0]} 1\n")
    return tmp_path


@pytest.mark.parametrize("loader", [jhmdb, hmdb51])
def test_three_splits_are_read_from_the_folder_as_downloaded(hmdb, loader):
    dataset = loader.load(hmdb, loader.Protocol())
    sides = {e.name: e.sides for e in dataset.examples}
    assert len(sides) == 6 and len(dataset.splits) == 3 and len(dataset.label_files) == 6
    assert sides["wave/two_wave_u_nm_np1_fr_med_0.avi"] == ("train", "test", "train")
    assert all("JHMDB_video" in e.clip.rgb.parts for e in dataset.examples)
    assert "1 of 2 in split 1" in dataset.notes[0]
    second = loader.load(hmdb, loader.Protocol("2")).examples
    assert {e.name: e.sides for e in second} == {name: own[1:2] for name, own in sides.items()}


def test_development_keeps_source_videos_whole_within_the_first_training_set(hmdb):
    first = jhmdb.load(hmdb, jhmdb.Protocol("1")).examples
    dataset = jhmdb.load(hmdb, jhmdb.Protocol("development"))
    assert {e.name for e in dataset.examples} == {e.name for e in first if e.sides == ("train",)}
    assert len({e.fold for e in dataset.examples if "three" in e.name}) == 1
    assert not dataset.splits and len({e.fold for e in dataset.examples}) == 3


def test_an_absent_video_stays_a_clip_and_an_absent_list_is_refused(hmdb):
    next(hmdb.glob("JHMDB_video/*/wave/two*")).unlink()
    assert len(jhmdb.load(hmdb, jhmdb.Protocol()).examples) == 6
    (hmdb / "splits/wave_test_split3.txt").unlink()
    with pytest.raises(InputError, match="split 3 lacks .* wave"):
        jhmdb.load(hmdb, jhmdb.Protocol())


def test_ucf101_takes_its_classes_from_the_lists(tmp_path):
    names = [f"HandstandPushups/v_HandStandPushups_g0{group}_c01.avi" for group in (1, 2, 3)]
    touch(tmp_path / "UCF-101", *names, "YoYo/v_YoYo_g01_c01.avi")
    for split, tested in enumerate(names, 1):
        (tmp_path / f"testlist0{split}.txt").write_text(f"{tested}\r\n")
        lines = [f"{name} 37\r\n" for name in names if name != tested]
        (tmp_path / f"trainlist0{split}.txt").write_text("".join(lines))
    dataset = ucf101.load(tmp_path, ucf101.Protocol())
    assert [e.sides.index("test") for e in dataset.examples] == [0, 1, 2]
    assert {e.label for e in dataset.examples} == {"HandstandPushups"}
    assert dataset.notes == ("unlisted videos not used: v_YoYo_g01_c01.avi",)


@pytest.mark.parametrize(
    ("classes", "split", "tested"),
    [
        (60, "cross-subject", [False, True]),
        (60, "cross-view", [True, False]),
        (120, "cross-subject", [False, True, False, True]),
        (120, "cross-setup", [True, False, False, True]),
    ],
)
def test_ntu_has_its_four_protocols(tmp_path, classes, split, tested):
    names = ["S001C001P001R001A001", "S002C002P003R002A060"]
    names += ["S018C003P045R001A061", "S031C001P106R001A120"]
    for name in names:
        touch(tmp_path, f"{name[:4]}/nturgb+d_rgb/{name}_rgb.avi")
        touch(tmp_path, f"nturgb+d_depth_masked/{name}/MDepth-00000001.png")
        touch(tmp_path, f"unpacked/nturgb+d_depth/{name}/Depth-00000001.png")
    examples = ntu.load(tmp_path, ntu.Protocol(classes, split)).examples
    assert [e.fold == 0 for e in examples] == tested
    assert (examples[1].label, examples[1].group) == ("A060", "P003")
    assert examples[1].clip.depth == tmp_path / "nturgb+d_depth_masked" / names[1]
    assert examples[1].clip.rgb.name == f"{names[1]}_rgb.avi"


def test_chalearns_frames_count_from_one_and_include_the_last(tmp_path):
    (tmp_path / "devel01_train.csv").write_text("devel01_1, 10\n")
    (tmp_path / "devel01_test.csv").write_text("devel01_28, 9 4\ndevel01_29, 1\n")
    with pytest.raises(InputError, match="devel01.mat"):
        cgd2011.load(tmp_path, cgd2011.Protocol())
    cells = np.empty((47, 1), object)
    cells.fill(np.array([[4, 35]], np.uint8))
    cells[27, 0] = np.array([[9, 42], [48, 255]], np.uint8)
    savemat(tmp_path / "devel01.mat", {"saved_annotation": cells})
    examples = cgd2011.load(tmp_path, cgd2011.Protocol("development")).examples
    found = [(e.label, e.clip.start_frame, e.clip.end_frame, e.fold) for e in examples]
    assert found == [("g10", 3, 35, TRAIN_ONLY), ("g09", 8, 42, 0), ("g04", 47, 255, 0)]
    held_out = cgd2011.load(tmp_path, cgd2011.Protocol("held-out")).examples
    assert [e.clip.depth.name for e in held_out] == ["K_1.avi", "K_29.avi"]


def test_the_real_batch_has_the_clips_of_its_one_shot_manifest(shared):
    def clips(dataset):
        return [(vars(e.clip), e.label, e.group, e.fold) for e in dataset.examples]

    listed = custom.load(shared / "cgd2011/clips_oneshot.csv", custom.Protocol())
    assert clips(cgd2011.load(shared / "cgd2011", cgd2011.Protocol())) == clips(listed)
    assert len(listed.examples) == 100


@pytest.mark.parametrize(
    ("loader", "count"), [(jhmdb, 18), (hmdb51, 18), (ucf101, 18), (ntu, 24), (cgd2011, 20)]
)
def test_a_demo_goes_through_its_own_loader(tmp_path, loader, count):
    assert not loader.load(tmp_path, loader.Protocol()).examples
    loader.write_demo(tmp_path, seed=0)
    examples = loader.load(tmp_path, loader.Protocol()).examples
    assert len(examples) == count and all(e.clip.rgb.is_file() for e in examples)
