"""What turns channels into class scores, a file each. A method names its head."""

from collections.abc import Sequence

from mfhodg._channels import Pass
from mfhodg.errors import bad_input
from mfhodg.pipeline.heads._cnn import CnnHead
from mfhodg.pipeline.heads._head import Head
from mfhodg.pipeline.heads._svm import SvmHead

HEADS: dict[str, type[Head]] = {head.name: head for head in (SvmHead, CnnHead)}


def head_for(passes: Sequence[Pass]) -> type[Head]:
    """The one head that learns from the channels of a desc."""
    heads = [HEADS[one.method.head] for one in passes]
    if len(heads) > 1 and not all(head.fuses for head in heads):
        desc = "+".join(channel for one in passes for channel in one.channels)
        remedy = "Give it a row of its own, or set cnn.frozen=true"
        raise bad_input(f"desc {desc!r}", "a CNN that is trained is not fused", remedy)
    return heads[0]
