"""Running the scene network: compiled by OpenVINO on a CPU, or by PyTorch on a GPU."""

import ast
import hashlib
import logging
import queue
import warnings
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from filelock import FileLock

from graphkb import cores, paths
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.devices import fit_torch_threads
from graphkb.models.relations.files import RelationFile

log = logging.getLogger(__name__)
_CODE = Path(__file__).parent


class Backend(Protocol):
    batch_size: int
    parallel: int  # how many threads should call it at once

    def __call__(self, images: np.ndarray) -> list[np.ndarray]: ...


class TorchBackend:
    batch_size = 32
    parallel = 2  # one batch is turned into graphs while the next is on the GPU

    def __init__(self, folder: Path, relations: RelationFile | None, device: str) -> None:
        from graphkb.models.scene_network import SceneNetwork

        self._device = device
        self._network = SceneNetwork(folder, relations).to(device)

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        import torch

        with torch.inference_mode():
            return [part.cpu().numpy() for part in self._network(torch.from_numpy(images).to(self._device))]


class OpenVinoBackend:
    """Once the converted network is cached, this imports no torch."""

    batch_size = 2

    def __init__(self, folder: Path, relations: RelationFile | None, card: DetectorCard) -> None:
        import openvino

        self._shape = (self.batch_size, card.height, card.width, 3)
        # Left to itself, OpenVINO uses bfloat16 on some processors, which is too coarse for box coordinates.
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        settings["INFERENCE_NUM_THREADS"] = cores.granted()
        compiled = openvino.Core().compile_model(self._converted(folder, relations, openvino), "CPU", settings)
        self.parallel = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self.parallel):
            self._idle.put(compiled.create_infer_request())
        # OpenVINO's bindings fill a C++ static at their first inference, and let go of the GIL half way.
        # A second thread that arrives then holds the GIL and waits for the static, so both wait for ever.
        self(np.zeros(self._shape, np.uint8))

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        batch = images if len(images) == self.batch_size else np.resize(images, self._shape)
        request = self._idle.get()
        try:
            return [part[: len(images)] for part in request.infer(batch, share_inputs=True).to_tuple()]
        finally:
            self._idle.put(request)

    def _converted(self, folder: Path, relations: RelationFile | None, openvino: Any) -> Path:
        sources = [folder / checkpoint.DETECTOR_FILE, *network_code(), *([relations.path] if relations else [])]
        parts = [
            openvino.__version__,
            str(self._shape),
            str(relations and relations.method),
            *map(checkpoint.digest, sources),
        ]
        key = hashlib.sha256(" ".join(parts).encode())
        target = paths.cache() / "compiled" / key.hexdigest()[:16]
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                log.info("Compiling the model for the CPU. This happens once.")
                import torch

                from graphkb.models.scene_network import SceneNetwork

                fit_torch_threads()
                with warnings.catch_warnings(action="ignore"):
                    program = torch.export.export(
                        SceneNetwork(folder, relations), (torch.zeros(self._shape, dtype=torch.uint8),)
                    )
                    model = openvino.convert_model(program, input=[list(self._shape)])
                unfinished = target.with_suffix(".part")
                openvino.save_model(model, unfinished / "scene.xml", compress_to_fp16=False)
                unfinished.rename(target)
        return target / "scene.xml"


def network_code() -> list[Path]:
    """The scene network's module, and all in this package that it imports, directly or not."""
    found = [_CODE / "scene_network.py"]
    for path in found:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (module := node.module or "").startswith(__package__):
                place = _CODE.joinpath(*module.removeprefix(__package__).split("."))
                files = {each.with_suffix(".py") for each in (place, *(place / item.name for item in node.names))}
                found += [file for file in files if file.is_file() and file not in found]
    return sorted(found)
