"""`idt`: Wang and Schmid's improved trajectories, with their paper's encoding."""

from dataclasses import replace

from mfhodg.descriptors._improved import ImprovedDescriber
from mfhodg.pipeline._pooling import FisherPooling, Pooling
from mfhodg.pipeline.methods._tracks import KINDS, Tracks

SAMPLES_FACTOR = 4  # their 256,000 descriptors, to the paper recipe's 64,000


class ImprovedTracks(Tracks):
    channels = {f"idt-{kind}": "rgb" for kind in KINDS}
    tracker = ImprovedDescriber

    def pooling(self, channel: str) -> Pooling:
        """Second order, after PCA to half the width. The descriptors are square roots already."""
        fisher = self.recipe.fisher
        samples = SAMPLES_FACTOR * fisher.samples
        half = self.width(channel) // 2
        return FisherPooling(
            replace(fisher, order=2, root=False, pca=half, whiten=0.0, samples=samples)
        )
