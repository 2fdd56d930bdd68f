"""The files here are typed as the tools write them, with none of our own code."""

import csv
import json

import pytest

from mfhodg import InputError
from mfhodg.datasets import custom

EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2024-01-01T00:00:00+01:00" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
 <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/study/take.wav" MIME_TYPE="audio/x-wav"/>
 <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/study/take%20one.mp4" MIME_TYPE="video/mp4"
  RELATIVE_MEDIA_URL="../take one.mp4" TIME_ORIGIN="500"/>
</HEADER>
<TIME_ORDER>
 <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2250"/>
 <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="4000"/>
</TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="Hands" PARTICIPANT="Zoé">
 <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
  <ANNOTATION_VALUE>cut &amp; mix</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
 <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
  <ANNOTATION_VALUE>stir</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="default"/>
</ANNOTATION_DOCUMENT>
"""
SECOND_TIER = EAF.replace(
    'TIER_ID="default"/>',
    'TIER_ID="Speed" PARENT_REF="Hands"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" '
    'ANNOTATION_REF="a2"><ANNOTATION_VALUE>fast</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>'
    "</TIER>",
)
OBSERVATION = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior"
PLAYLIST = "day 1,player #1:C:/a/first.mp4;C:/a/take one.mp4,10,60.000;30.000,No focal subject"
AGGREGATED = f"""{OBSERVATION},Behavior type,Start (s),Stop (s),Duration (s),Media file name
{PLAYLIST},cut & mix,STATE,71.500,72.750,1.250,C:/a/take one.mp4
{PLAYLIST},sneeze,POINT,72.000,72.000,NA,C:/a/take one.mp4
{PLAYLIST},stir,STATE,72.750,74.500,1.750,C:/a/take one.mp4
"""
TABULAR = f"""{OBSERVATION},Behavior type,Time,Media file name,Image index
{PLAYLIST},cut & mix,START,71.500,C:/a/take one.mp4,45
{PLAYLIST},stir,START,72.750,C:/a/take one.mp4,82
{PLAYLIST},cut & mix,STOP,72.750,C:/a/take one.mp4,82
{PLAYLIST},stir,STOP,74.500,C:/a/take one.mp4,135
"""
OLD_TABULAR = """Observation id,day 1,,,,,
Player #1,take one.mp4,,,,,
Time offset (s),1.0,,,,,
Time,Media file path,Total length,FPS,Subject,Behavior,Status
2.500,take one.mp4,30.000,25.0,Zoé,cut & mix,START
3.750,take one.mp4,30.000,25.0,Zoé,cut & mix,STOP
3.750,take one.mp4,30.000,25.0,Zoé,stir,START
5.500,take one.mp4,30.000,25.0,Zoé,stir,STOP
"""
RANGES = [
    {"ranges": [{"start": 31, "end": 55}], "timelinelabels": ["cut & mix"]},
    {"ranges": [{"start": 56, "end": 90}], "timelinelabels": ["stir"]},
]
UPLOAD = "/data/upload/1/0a1b2c3d-take_one.mp4"
CLIPS = [("cut & mix", 1.5, 2.75), ("stir", 2.75, 4.5)]


@pytest.fixture
def load(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/take one.mp4").write_text("x")

    def saved_and_loaded(name, text, **protocol):
        (tmp_path / name).write_text(text, "utf-8")
        return custom.load(tmp_path / name, custom.Protocol(**protocol))

    return saved_and_loaded


def clips(dataset):
    assert all(e.clip.rgb.is_file() for e in dataset.examples)
    return [(e.label, e.clip.start_s, e.clip.end_s) for e in dataset.examples]


def tasks(values, **data):
    earlier = {"result": [{"value": {"choices": ["wrong"]}}], "id": 1}
    latest = {"result": [{"value": value} for value in values], "id": 2}
    skipped = {"result": [], "was_cancelled": True, "id": 3}
    task = {"id": 7, "annotations": [latest, earlier, skipped], "data": {"video": UPLOAD, **data}}
    return json.dumps([task, {"id": 8, "annotations": [], "data": {"video": "other.mp4"}}])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("take.eaf", EAF),
        ("aggregated.csv", AGGREGATED),
        ("tabular.tsv", TABULAR.replace(",", "\t")),
        ("old.csv", OLD_TABULAR),
        ("ranges.json", tasks(RANGES, fps=20)),
        ("sound.json", tasks([{"start": a, "end": b, "labels": [c]} for c, a, b in CLIPS])),
    ],
    ids=lambda value: value[:15],
)
def test_an_export_is_read_alone_or_in_its_folder(load, tmp_path, name, text):
    assert clips(load(name, text)) == CLIPS
    dataset = custom.load(tmp_path, custom.Protocol())
    assert clips(dataset) == CLIPS and dataset.label_files == (tmp_path / name,)


def test_elan_tiers_are_chosen_and_never_guessed(load):
    with pytest.raises(InputError, match="tiers Hands, Speed.*protocol.tiers=Hands"):
        load("take.eaf", SECOND_TIER)
    dataset = load("take.eaf", SECOND_TIER, tiers=("speed",))
    assert clips(dataset) == [("fast", 2.75, 4.5)] and "tiers not used: Hands" in dataset.notes


def test_a_folder_of_elan_files_is_grouped_by_participant(tmp_path):
    for person in ("Max", "Zoé"):
        (tmp_path / person).mkdir()
        (tmp_path / person / "take one.mp4").write_text(person, "utf-8")
        (tmp_path / person / "take.eaf").write_text(EAF.replace("Zoé", person), "utf-8")
    examples = custom.load(tmp_path, custom.Protocol()).examples
    found = {(e.group, e.clip.rgb.parent.name, e.fold) for e in examples}
    assert found == {("Max", "Max", 0), ("Zoé", "Zoé", 1)}
    assert len({e.name for e in examples}) == 4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.eaf", EAF.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'), "entities"),
        ("a.eaf", EAF[:700], "damaged"),
        ("a.eaf", EAF.replace(' TIME_VALUE="2250"', ""), "no start and end"),
        ("a.csv", TABULAR.replace("stir,STOP", "stir,POINT"), "line 3 has a START without"),
        ("a.csv", "Player #1,first.mp4\n" + OLD_TABULAR, "several videos"),
        ("a.json", tasks(RANGES)[:-30], "not valid JSON"),
        ("a.json", tasks([{"timelinelabels": ["a"]}]), "not laid out"),
        ("a.json", tasks([{"choices": ["a", "b"]}]), "task 7 has several choices"),
    ],
    ids=lambda value: value[:15],
)
def test_a_faulty_export_is_refused(load, name, text, message):
    with pytest.raises(InputError, match=message):
        load(name, text)


def test_what_an_export_cannot_teach_is_named(load):
    assert load("a.csv", AGGREGATED).notes == ("point events not used: sneeze",)
    notes = load("a.json", tasks([{"choices": ["stir"]}])).notes
    assert notes == (
        "earlier annotations not used: task 7",
        "tasks without labels not used: task 8",
    )


def test_label_studios_frames_count_from_one_in_every_form(load, tmp_path):
    flat = {"video": UPLOAD, "id": 7, "videoLabels": RANGES, "annotator": 1, "lead_time": 3.5}
    with (tmp_path / "flat.csv").open("w", newline="") as file:
        csv.writer(file).writerows([flat, (flat | {"videoLabels": json.dumps(RANGES)}).values()])
    forms = {"a.json": tasks(RANGES), "min.json": json.dumps([flat])}
    for name, text in (forms | {"a.csv": (tmp_path / "flat.csv").read_text()}).items():
        dataset = load(name, text)
        frames = [(e.clip.start_frame, e.clip.end_frame) for e in dataset.examples]
        assert frames == [(30, 55), (55, 90)]
        assert "protocol.label_fps" in dataset.notes[0]
        assert clips(load(name, text, label_fps=20)) == CLIPS
