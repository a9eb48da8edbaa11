"""Detector and relation models, their training and their metrics.

Importing this package switches off its libraries' usage reports. They read these settings once, at their
own import, so nothing else in graphkb imports them.
"""

import os
import sys

from graphkb import cores, paths

_ultralytics_settings = paths.cache() / "ultralytics"
_ultralytics_settings.mkdir(parents=True, exist_ok=True)
os.environ.update(
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="0",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=str(_ultralytics_settings),
    ULTRALYTICS_SAFE_LOAD="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
# torch would otherwise take every core of the machine, or be held to one by ultralytics.
os.environ.setdefault("OMP_NUM_THREADS", str(cores.granted()))
# OpenVINO uses a silent stub when its telemetry package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
