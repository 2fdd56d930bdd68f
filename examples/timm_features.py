"""Save any timm model's features of each clip, and a manifest with their column `features`.

python examples/timm_features.py clips.csv resnet18.a1_in1k
mfhodg benchmark custom --root with_features.csv --desc mf,features,mf+features
"""

import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd
import timm
import torch

manifest = Path(sys.argv[1])
model = timm.create_model(sys.argv[2], pretrained=True, num_classes=0).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
clips = pd.read_csv(manifest, dtype=str, keep_default_na=False)
for video in clips["rgb"]:
    with av.open(manifest.parent / video) as file, torch.inference_mode():
        frames = [prepare(f.to_image()) for k, f in enumerate(file.decode(video=0)) if k % 16 == 0]
        np.save(manifest.parent / f"{video}.npy", model(torch.stack(frames)).mean(dim=0).numpy())
clips["features"] = clips["rgb"] + ".npy"
clips.to_csv(manifest.with_name("with_features.csv"), index=False, mode="x")
