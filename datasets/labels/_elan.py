"""ELAN's annotation files (.eaf), whose times are milliseconds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mfhodg.datasets._text import Row, read_text
from mfhodg.datasets.labels._params import Protocol
from mfhodg.datasets.labels._paths import exists
from mfhodg.datasets.labels._tables import Export, Unused
from mfhodg.errors import bad_input

VIDEO_SUFFIXES = (".mp4", ".mov", ".mpg", ".avi", ".mkv", ".wmv")
Annotation = tuple[int | None, int | None, str]  # its start, end and text


def recognises(path: Path, head: str) -> bool:
    """Whether the file, whose text starts with `head`, is ELAN's."""
    return path.suffix.lower() == ".eaf"


def read(path: Path, protocol: Protocol, unused: Unused) -> Export:
    """A row for each annotation of the chosen tiers."""
    document, tiers = _parsed(path)
    chosen = _chosen(path, tiers, protocol.tiers)
    unused["tiers"] += [tier for tier in tiers if tier not in chosen]
    if not chosen:
        return Export([])
    file, origin_ms = _video(path, document, unused)
    rows = []
    for tier in chosen:
        person = document.get_parameters_for_tier(tier).get("PARTICIPANT", "").strip()
        for start_ms, end_ms, label in _labelled(path, tier, tiers[tier], unused):
            cells = {"file": file, "label": label, "participant": person}
            cells |= {"start_ms": str(origin_ms + start_ms), "end_ms": str(origin_ms + end_ms)}
            rows.append(Row(path, f"the annotation at {start_ms / 1000} s of {tier}", cells))
    return Export(rows)


def _parsed(path: Path) -> tuple[Any, dict[str, list[Annotation]]]:
    """The document, and the annotations of each tier that has any."""
    from pympi import Eaf

    if "<!ENTITY" in read_text(path):
        raise bad_input(path, "it defines XML entities, as ELAN never does", "Save it from ELAN")
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        tiers = {
            tier: [
                (start, end, " ".join(text.split()))
                for start, end, text, *_ in document.get_annotation_data_for_tier(tier)
            ]
            for tier in document.get_tier_names()
        }
    except Exception as error:  # pympi raises a bare Exception for bad XML.
        cause = "it is damaged, or is no ELAN file"
        raise bad_input(path, cause, "Open it in ELAN, and save it again") from error
    return document, {tier: own for tier, own in tiers.items() if own}


def _chosen(path: Path, tiers: dict[str, list[Annotation]], wanted: tuple[str, ...]) -> list[str]:
    named = {name.strip().casefold() for name in wanted} - {""}
    if named:
        chosen = [tier for tier in tiers if tier.casefold() in named]
    elif len(tiers) > 1 and any(text for own in tiers.values() for _, _, text in own):
        chosen = []
    else:
        chosen = list(tiers)
    if tiers and not chosen:
        remedy = f"Name those with the actions, as in --set protocol.tiers={next(iter(tiers))}"
        raise bad_input(path, f"it has the tiers {', '.join(tiers)}", remedy)
    return chosen


def _labelled(
    path: Path, tier: str, annotations: list[Annotation], unused: Unused
) -> Iterator[tuple[int, int, str]]:
    """A tier whose annotations have no text is itself the class."""
    has_text = any(text for _, _, text in annotations)
    spans = set()
    for start, end, text in annotations:
        if start is None or end is None or (start, end) in spans:
            cause = f"{text!r} in the tier {tier} has no start and end of its own"
            raise bad_input(path, cause, "Align it in ELAN, or choose another tier")
        spans.add((start, end))
        if has_text and not text:
            unused["annotations without text"].append(f"{path.name} at {start / 1000} s")
        else:
            yield start, end, text or tier


def _video(path: Path, document: Any, unused: Unused) -> tuple[str, int]:
    """The first linked video, and the time in it at which the annotations' clock starts."""
    linked = document.media_descriptors
    videos = [media for media in linked if not media.get("MIME_TYPE", "").startswith("audio")]
    if not videos:
        return _namesake(path), 0
    unused["linked videos"] += [media.get("MEDIA_URL", "") for media in videos[1:]]
    urls = [videos[0].get(key, "") for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")]
    files = [form.removeprefix("file:") for url in urls if url for form in (url, unquote(url))]
    file = next((file for file in files if exists(path.parent / file)), files[-1] if files else "")
    try:
        return file, int(videos[0].get("TIME_ORIGIN", 0))
    except ValueError as error:
        raise bad_input(path, "its TIME_ORIGIN is no number", "Save it from ELAN") from error


def _namesake(path: Path) -> str:
    """The video that has the annotation file's name."""
    beside = [path.with_suffix(suffix) for suffix in VIDEO_SUFFIXES]
    videos = [video.name for video in beside if video.is_file()]
    if len(videos) != 1:
        raise bad_input(path, "it links no video", "Add one in ELAN, under Edit, Linked Files")
    return videos[0]
