import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from graphkb.errors import InputError
from graphkb.models.training.loop import Course, Loop
from graphkb.models.training.precision import mixed_precision

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment


def climbing(**settings):
    """A weight that Adam raises by 1 at each of 6 steps."""
    network = torch.nn.Linear(1, 1, bias=False)
    network.weight.data.zero_()
    course = Course(6, lambda _: 1, clip=1, pause_every=2, **settings)
    loop = Loop(network, [{"params": network.parameters(), "lr": 1, "weight_decay": 0}], course)
    return loop, lambda _: [-network.weight.sum()]


def near_four(network):
    assert not network.training
    return -abs(network.weight.item() - 4)


def test_training_keeps_to_the_granted_cores(monkeypatch):
    threads = []
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    climbing()
    assert threads == [1]


def test_a_course_ends_with_the_weights_that_validated_best():
    (loop, losses), saved = climbing(), []
    loop.run(range(99), losses, lambda: saved.append(loop.result.weight.item()), near_four)
    assert saved == pytest.approx([2, 4, 4]) and loop.is_finished
    assert [row[0] for row in loop.history] == [2, 4, 6]


@pytest.mark.parametrize("validate", [None, near_four])
def test_stopping_after_every_step_and_resuming_changes_nothing(tmp_path, validate):
    whole, losses = climbing(average_decay=0.1)
    whole.run(range(6), losses, validate=validate)
    for step in range(6):
        loop, losses = climbing(average_decay=0.1)
        if step:
            loop.resume(tmp_path / "state", {"seed": 0})
        loop.run(range(step, 6), losses, validate=validate, seconds=0)
        loop.save_state(tmp_path / "state", {"seed": 0})
        assert loop.steps_done == step + 1
    assert loop.result.weight.item() == whole.result.weight.item() == pytest.approx(3.889 if validate else 5.889, 1e-3)
    with pytest.raises(InputError, match="other settings"):
        loop.resume(tmp_path / "state", {"seed": 1})


@pytest.mark.parametrize(("generation", "is_native"), [(7, False), (8, True)])
def test_a_gpu_trains_in_bfloat16_only_if_it_has_it(monkeypatch, generation, is_native):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(major=generation))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)  # by emulation
    assert isinstance(mixed_precision(torch.device("cuda")), torch.autocast) == is_native


def test_torch_is_given_only_the_granted_cores():
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    program = "import graphkb.models, torch; print(torch.get_num_threads())"
    printed = subprocess.check_output(
        [sys.executable, "-P", "-c", program], env=environment | {"SLURM_CPUS_PER_TASK": "1"}
    )
    assert int(printed) == 1
