"""Baseline: rank a directory with a naive script that uses the same models.

python benchmarks/plain.py DIRECTORY YUNET.onnx
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from transformers import SiglipVisionModel

TEMPLATE = np.array([[88, 105], [136, 105], [112, 134], [92, 160], [132, 160]], np.float32)

siglip = SiglipVisionModel.from_pretrained("google/siglip-base-patch16-224", local_files_only=True)
yunet = cv2.FaceDetectorYN.create(sys.argv[2], "", (320, 320), 0.6)
weights, scores = torch.ones(768), {}
for path in sorted(Path(sys.argv[1]).iterdir()):
    pixels = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    scale = min(1, 640 / max(pixels.shape))
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    yunet.setInputSize(small.shape[1::-1])
    if (faces := yunet.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]) is None:
        continue
    points = max(faces, key=lambda face: face[2] * face[3])[4:14].reshape(5, 2) / scale
    crop = cv2.warpAffine(pixels, cv2.estimateAffinePartial2D(points, TEMPLATE)[0], (224, 224))
    with torch.no_grad():
        output = siglip(torch.from_numpy(crop).permute(2, 0, 1)[None] / 127.5 - 1)
    scores[path] = float(output.pooler_output[0] @ weights)
print(*sorted(scores, key=scores.get), sep="\n")
