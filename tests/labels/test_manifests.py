import csv
import datetime
import io
import json
from collections import Counter

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfhodg import InputError
from mfhodg.datasets import custom
from mfhodg.datasets._text import decoded

MANIFEST = "rgb,label,group,start_frame,end_frame\n" + "".join(
    f"clips/{person} {label}.avi,{label},{person},{start},{start + 40}\n"
    for person in ("Zoé", "Max")
    for label, start in (("walk", 0), ("run", 1200))
)


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(data, name="clips.csv", **protocol):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return custom.load(tmp_path / name, custom.Protocol(**protocol))

    return saved_and_loaded


def table(header, *rows):
    """A manifest with a file and a label before the given columns."""
    lines = [f"{k}.avi,{'ab'[k % 2]},{row}\n" for k, row in enumerate(rows)]
    return f"rgb,label,{header}\n" + "".join(lines)


def times(dataset):
    return [(e.clip.start_s, e.clip.end_s) for e in dataset.examples]


@pytest.mark.parametrize(
    "saved",
    [
        MANIFEST.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        MANIFEST.replace(",", "\t").encode("utf-16"),
        MANIFEST.encode("utf-8-sig"),
        "My clips,,,,\n\n" + MANIFEST + ",,,,\n",
        MANIFEST.replace("rgb,label,group,start_frame", "RGB, Label ,Group,Start Frame"),
        MANIFEST.replace("rgb,label,group,start_frame", "Video,Class,Participant ID,startFrame"),
        MANIFEST.replace("/", "\\").replace("0\n", "0.0\n"),
        MANIFEST.replace("walk,Max", '"Walk" ,Max').replace("run,Max", "run,max"),
    ],
)
def test_manifests_read_as_spreadsheets_save_them(load, tmp_path, saved):
    def clips(text):
        examples = load(text).examples
        return [
            (e.clip.rgb, e.clip.start_frame, e.clip.end_frame, e.label, e.group, e.fold)
            for e in examples
        ]

    assert clips(MANIFEST)[1] == (tmp_path / "clips/Zoé run.avi", 1200, 1240, "run", "Zoé", 0)
    assert clips(saved) == clips(MANIFEST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MANIFEST.replace("label", "what"), "no header line has the columns label"),
        (MANIFEST.replace(",run,", ",,"), "line 3 has no label.*\n.*line 5 has no label"),
        (MANIFEST.replace("1200", "1.200"), "line 3 has '1.200' for a whole number"),
        (MANIFEST.replace("1240", "900"), "line 3.*1200 to 900"),
        (table("notes", '"fine', "x", "y"), "line 2 opens a quote"),
        (table("notes", '"fine', '"good', "y"), "line 2 opens a quote"),
        (table("start,end", "0,30", "30,60"), "start could be in frames or in seconds"),
        (table("onset,offset", "0,30", "30,60"), "onset could be in frames or in seconds"),
        (table("offset", "1.5"), "start or an end"),
        (table("start_frame,duration", "0,30"), "duration could be in frames or in seconds"),
        (table("start_frame,duration_s", "10,3"), "different units"),
        (table("start_s,end_s,duration", "1,2.5,3.5"), "not its end less its start"),
        (table("start_s,start_ms", "1,2000"), "two different values"),
        (table("start_s,end_s", "2,1.5"), "line 2 runs from 2.0 to 1.5"),
        (table("start_s,end_s", "nan,1"), "'nan' for start_s"),
        (table("start_s,end_s", "1:75,200"), "'1:75' for start_s"),
        (table("start_s,end_s", "00:00:01:12,9"), "for start_s"),
        (table("start_s,end_s", '900,"1,200"'), "thousands or decimals"),
        (table("start_s,end_s", '900.5,"1,200"'), "thousands or decimals"),
        (table("start_ms,end_ms", "1.500,2.500"), "thousands or decimals"),
        (table("start_s,end_s", "1,5,2,5"), "more cells than the header"),
        (table("timestamp", "1.5"), "timestamp looks like a time"),
        (table("first_frame,last_frame", "1,9"), "frame looks like a time"),
        (table("frames", "10-40"), "frames looks like a time"),
        (table("startPos,endPos", "10,40"), "startpos looks like a time"),
        (table("in,out", "1.5,4"), "in looks like a time"),
        (table("is_test", "0", "1"), "is_test looks like a split"),
        (table("set", "1", "2"), "set looks like a split"),
        (table("split", "train", "spare"), "line 3 has the split 'spare'"),
        (table("split", "train", ""), "line 3 has no split"),
        (table("split,fold", "train,1", "test,2"), "both splits and folds"),
        (table("fold", "1", "1"), "one fold"),
        (table("group,subject", "a,x", "b,x", "b,y"), "group the clips differently"),
    ],
)
def test_what_is_faulty_or_ambiguous_is_refused_by_name(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("start_s,end_s", "61.5,3723"),
        ("Start (s),Stop [sec]", '"61,5","3.723,0"'),
        ("onset,offset", "61.5,3723"),
        ("onset,duration", "61.5,3661.5"),
        ("start,end", "01:01.50,1:02:03"),
        ("startTime,endTime", '"0:01:01,5",62:03'),
        ("t_start,t_end", "6.15E+01,3723.0"),
        ("start_ms,duration", "61500,3661500"),
        ("start_us,end_us", "61500000,3723000000"),
        ("from,to,length", "61.5,3723,3661.5"),
        ("Begin Time - ss.msec,Begin Time - msec,End Time - msec", "61.5,61500,3723000"),
    ],
)
def test_seconds_are_read_in_their_usual_spellings(load, header, row):
    dataset = load(table(header, row))
    assert times(dataset) == [(61.5, 3723)] and not dataset.notes


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    starts_ms=st.lists(
        st.integers(0, 10**7) | st.integers(0, 5000).map(lambda s: s * 1000), min_size=1, max_size=4
    ),
    locale=st.sampled_from([(",", "."), (";", ","), ("\t", ","), (",", ","), (";", ".")]),
    style=st.sampled_from(["{:.10g}", "{:.3f}", "{:,.3f}"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_seconds_are_never_misread(tmp_path_factory, starts_ms, locale, style, encoding):
    separator, mark = locale
    swap = str.maketrans(".,", ",." if mark == "," else ".,")
    spans = [(ms / 1000, (ms + 2000) / 1000) for ms in starts_ms]
    rows = [["é.avi", "a", *(style.format(s).translate(swap) for s in span)] for span in spans]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["rgb", "label", "start_s", "end_s"], *rows])
    path = tmp_path_factory.getbasetemp() / "seconds.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    try:
        assert times(custom.load(path, custom.Protocol())) == spans
    except InputError as error:
        assert "thousands or decimals" in str(error) and locale not in [(",", "."), (";", ",")]


def test_frames_seconds_and_rates_are_passed_on(load):
    clip = load(table("start_frame,start_s,fps", '30,1,"29,97"')).examples[0].clip
    assert (clip.start_frame, clip.start_s, clip.fps) == (30, 1.0, 29.97)
    clip = load("events,label,start_us,end_us\na.aedat,a,5,90\n").examples[0].clip
    assert (clip.start_us, clip.end_us, clip.start_s) == (5, 90, None)


def test_harmless_columns_are_named_once(load):
    header = (
        "notes,duration,date,time_of_day,frame_width,subject_age,n_actors,mass_in_kg,note_time,"
    )
    row = '"two\nlines",3.2,2024-01-02,morning,640,31,2,70,12:30,7'
    dataset = load(table(header, row, row))
    assert times(dataset) == [(None, None)] * 2 and len(dataset.notes) == 1
    named = dataset.notes[0].removeprefix("columns not used: ").split(", ")
    assert set(named) == {*header.strip(",").split(","), "column_12"}


@pytest.mark.parametrize("name", ["participant", "subject_id", "Actor", "SubjectID", "user no."])
def test_people_never_cross_a_fold(load, name):
    dataset = load(table(name, *"xxyyzzuuvvww"), folds="leave-one-group-out")
    assert len({(e.group, e.fold) for e in dataset.examples}) == 6
    assert {e.fold for e in dataset.examples} == set(range(6))


@pytest.mark.parametrize("name", ["split", "set", "Subset", "phase", "fold"])
def test_a_given_split_has_three_sides(load, name):
    dataset = load(table(name, "Train", "validation", "val", "TEST"))
    assert [e.sides for e in dataset.examples] == [("train",), ("val",), ("val",), ("test",)]
    assert len(dataset.splits) == 1 and not dataset.official


def test_one_person_is_named_and_makes_no_folds(load):
    dataset = load(table("participant", *["Max"] * 10))
    assert len({e.fold for e in dataset.examples}) == 5 and "of Max" in dataset.notes[0]


def test_a_fold_column_gives_the_folds(load):
    dataset = load(table("fold", "10", "2", "2.0", "10"))
    assert [e.fold for e in dataset.examples] == [1, 0, 0, 1] and not dataset.splits


def test_several_splits_are_columns_or_repeated_rows(load):
    wide = load(table("split1,split2", "train,test", "test,train", "train,"))
    long = load(
        "rgb,label,split,fold\n0.avi,a,train,1\n1.avi,b,test,1\n2.avi,a,train,1\n"
        "1.avi,b,train,2\n0.avi,a,test,2\n"
    )
    for dataset in (wide, long):
        sides = [e.sides for e in dataset.examples]
        assert sides == [("train", "test"), ("test", "train"), ("train", "")]
        assert len(dataset.splits) == 2


def test_an_empty_cell_drops_no_other_rows_stream(load, tmp_path):
    dataset = load(table("depth,features", "0.npy,f0.npy", ",f1.npy"))
    assert [e.clip.depth for e in dataset.examples] == [tmp_path / "0.npy", None]
    assert dataset.examples[1].clip.features == tmp_path / "f1.npy"
    assert dataset.label_files == (tmp_path / "clips.csv",)


def test_a_generic_column_takes_the_stream_of_its_file(load, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((5, 40, 50), np.uint16))
    clip = load("path,label\na.npy,a\n").examples[0].clip
    assert (clip.rgb, clip.depth) == (None, tmp_path / "a.npy")


def test_labels_have_one_spelling(load):
    text = "rgb,label\n1,Background\n2,açaí\n3,AÇAÍ\n4,BACKGROUND\n5,'-left\n"
    counts = Counter(e.label for e in load(text).examples)
    assert counts == {"background": 2, "açaí": 2, "-left": 1}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(word=st.sampled_from(["açaí", "a→b", "№1"]) | st.text(), count=st.integers(1, 600))
def test_valid_utf8_is_always_utf8(word, count):
    text = "rgb,label\n" + f"a.avi,{word}\n" * count
    assert decoded(text.encode()) == text


def workbook(*rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("clips")
    for row in (["Study 4"], ["rgb", "label", "group", "start_s", "end_s"], *rows):
        sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def test_workbooks_store_times_and_floats(load):
    saved = workbook(
        ["a.avi", 1.0, 7, 1.234, 900],
        ["b.avi", 2, 7.0, datetime.time(0, 1, 1, 500_000), datetime.timedelta(seconds=3723)],
        ["c.avi", 1, 8, datetime.time(0, 5), datetime.time(1, 30)],  # typed as 0:05 and 1:30
        formats=[("D4", "mm:ss.0"), ("D5", "h:mm"), ("E5", "h:mm")],
    )
    dataset = load(saved, "clips.xlsx")
    assert times(dataset) == [(1.234, 900), (61.5, 3723), (5, 90)]
    assert [e.label + e.group for e in dataset.examples] == ["17", "27", "18"]
    assert "sheets not used: Sheet" in dataset.notes


def test_a_damaged_or_uncalculated_workbook_is_refused(load):
    with pytest.raises(InputError, match="formula in E3"):
        load(workbook(["a.avi", "a", "x", 1, "=D3+2"]), "clips.xlsx")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        load(workbook()[:900], "clips.xlsx")


@pytest.mark.parametrize("name", ["out/timeline.csv", "out/timeline.json"])
def test_a_timeline_names_files_from_the_working_folder(load, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    np.save("rgb.npy", np.ones((5, 40, 50), np.uint8))
    np.save("depth.npy", np.ones((5, 40, 50), np.uint16))
    line = {"file": "rgb.npy", "depth": "depth.npy", "label": "cut", "start_frame": 3}
    line |= {"end_frame": 37, "probability": 0.9, "start_s": 0.1, "end_s": 1.233}
    text = f"{','.join(line)}\n{','.join(map(str, line.values()))}\n"
    clip = load(json.dumps([line]) if name.endswith("json") else text, name).examples[0].clip
    assert clip.rgb.samefile("rgb.npy") and clip.depth.samefile("depth.npy")
    assert (clip.start_frame, clip.end_frame, clip.end_s) == (3, 37, 1.233)
