from ._channels import register as register
from ._classifier import ActionClassifier as ActionClassifier
from ._extraction import Descriptors as Descriptors
from ._extraction import extract as extract
from ._extraction import motion_fields as motion_fields
from .datasets.clips import Clip as Clip
from .datasets.events._recording import read_events as read_events
from .datasets.frames._pictures import Picture as Picture
from .datasets.motion._tracker import MotionField as MotionField
from .descriptors._event_frames import event_frames as event_frames
from .descriptors._local import Batch as Batch
from .encoding._fisher import FisherEncoder as FisherEncoder
from .errors import InputError as InputError
from .pipeline._pooling import MeanPooling as MeanPooling
from .pipeline.methods._method import FrameMethod as FrameMethod
from .pipeline.methods._method import Method as Method
from .pipeline.methods._method import whole_picture as whole_picture
from .temporal._live import Live as Live
from .temporal._spotter import Segment as Segment
from .temporal._timeline import Timeline as Timeline

__version__: str
