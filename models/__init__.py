"""Detector and relation models, their training and their metrics.

Importing this package switches off its libraries' usage reports. They read these settings once, at their
own import, so nothing else in graphkb imports them.
"""

import os
import sys

from graphkb import paths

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
# ultralytics would otherwise hold torch to one thread.
os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count() or 1))
# OpenVINO uses a silent stub when its telemetry package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
