"""Random programs are exported at one size, repaired, and held against their source at others."""

import collections
import os
import random

import numpy as np
import onnxruntime as ort
import programs
import torch

from shapeguard.onnx import check, repair

SEED = int(os.environ.get("SHAPEGUARD_TEST_SEED", "1"))
COUNT = 120 * int(os.environ.get("SHAPEGUARD_TEST_SCALE", "1"))
BATCH = {"x.0": "batch", "batch": (1, 5)}
SIZES = {**BATCH, "x.2": "2*h", "x.3": "2*w", "h": (2, 8), "w": (2, 8)}


def differs(path, module, shapes):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = ort.InferenceSession(path, options)
    for shape in shapes:
        x = torch.randn(shape)
        (got,), wanted = session.run(None, {"x": x.numpy()}), module(x).numpy()
        if got.shape != wanted.shape or not np.allclose(got, wanted, atol=2e-4):
            return shape
    return None


@torch.no_grad()
def test_no_repair_is_wrong(tmp_path):
    old, new = tmp_path / "old.onnx", tmp_path / "new.onnx"
    tried, freed, wrong = collections.Counter(), collections.Counter(), []
    for case in range(COUNT):
        chance = random.Random(f"{SEED} {case}")
        torch.manual_seed(chance.getrandbits(32))
        kind = chance.choice(["PLAIN", "PLAIN", "HIDING", "HIDING", "MIXING"])
        steps = [
            *chance.choices(programs.PLAIN, k=chance.randint(0, 2)),
            chance.choice(getattr(programs, kind)),
        ]
        chance.shuffle(steps)
        # The sizes coincide with each other, with the channels and with the batch.
        batch, channels = chance.choice([1, 1, 2, 4]), chance.choice([4, 8])
        example = batch, channels, chance.choice([4, 4, 6, 8]), chance.choice([4, 8, 8, 12])
        module = programs.program(steps, channels)
        # The newer exporter fails on `recur`, and leaves no node for `x[:1]` of one row.
        if case % 15 == 0 and programs.recur not in steps and (kind != "MIXING" or batch > 1):
            programs.export(module, example, old, dynamo=True, external_data=False)
        else:
            programs.export(
                module, example, old, dynamo=False, opset_version=chance.choice([12, 13, 17])
            )
        for goal, dims, shapes in [
            ("batch", BATCH, [(rows, *example[1:]) for rows in (1, 3, 4)]),
            ("sizes", SIZES, [example, (3, channels, 10, 6), (2, channels, 4, 16)]),
        ]:
            new.unlink(missing_ok=True)
            result = repair(old, dims, new)
            tried[kind, goal] += 1
            assert new.exists() == bool(result)
            if not result:
                assert all(obstacle["origin"]["op"] for obstacle in result.obstacles)
                continue
            freed[kind, goal] += 1
            assert check(new)
            if shape := differs(new, module, shapes):
                wrong.append(
                    (case, example, shape, [step.__code__.co_firstlineno for step in steps])
                )
    print({key: f"{freed[key]} of {count}" for key, count in sorted(tried.items())})
    assert wrong == []
    for key, share in {
        ("PLAIN", "batch"): 0.8,
        ("HIDING", "batch"): 0.8,
        ("PLAIN", "sizes"): 0.5,
    }.items():
        assert freed[key] >= share * tried[key]
