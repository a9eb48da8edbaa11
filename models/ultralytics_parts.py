"""ultralytics, for the rest of the package to import from. It undoes what that import does to Pillow."""

import ultralytics
from PIL import Image
from ultralytics.nn.modules import Conv, Detect
from ultralytics.utils import patches
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.metrics import ap_per_class
from ultralytics.utils.tal import dist2bbox, make_anchors

# Its replacement answers a damaged picture by trying to import a HEIF plugin.
Image.open = patches._image_open

__all__ = ["Conv", "Detect", "ap_per_class", "dist2bbox", "make_anchors", "ultralytics", "v8DetectionLoss"]
