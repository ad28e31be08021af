import json
from pathlib import Path

import gpu_rt
import numpy as np
import pytest

MODELS = Path(__file__).parents[2] / "tests/onnx/models"


def cases(model):
    def arrays(listed):
        return {item["name"]: np.array(item["values"], item["type"]).reshape(item["shape"]) for item in listed}

    return [(arrays(case["inputs"]), arrays(case["outputs"])) for case in json.loads((MODELS / model).read_text())]


def test_a_cache_stays_on_the_device_between_runs():
    session = gpu_rt.InferenceSession((MODELS / "decoder.onnx").read_bytes())
    (prompt, first), (step, second) = cases("decoder.json")[:2]
    _, keys, values = session.run_on_device(None, prompt)
    feeds = {"ids": session.device.array(step["ids"]), "past_keys": keys, "past_values": values}
    logits, grown = session.run(["logits", "present_keys"], feeds)
    np.testing.assert_allclose(logits, second["logits"], atol=1e-4)
    np.testing.assert_allclose(grown, second["present_keys"], atol=1e-4)
    np.testing.assert_allclose(keys[0], first["present_keys"][0], atol=1e-4)
    assert keys.readonly and logits.flags.writeable


def test_ports_and_errors():
    session = gpu_rt.InferenceSession(MODELS / "decoder.onnx", device=gpu_rt.open("check"))
    assert session.get_inputs()[0][:2] == ("ids", "tensor(int64)")
    assert [port.name for port in session.get_outputs()] == ["logits", "present_keys", "present_values"]
    feeds = cases("decoder.json")[0][0]
    for names, changed, error, cause in [
        (["scores"], {}, gpu_rt.ArgumentError, "no output 'scores'"),
        (None, {"ids": feeds["ids"].astype(np.int32)}, gpu_rt.ArgumentError, '"ids" is int32'),
        (None, {"ids": gpu_rt.open("cpu").array(feeds["ids"])}, gpu_rt.ArgumentError, "another device"),
        (None, {"ids": [[10**6]]}, gpu_rt.ModelError, "out of range"),
    ]:
        with pytest.raises(error, match=cause):
            session.run(names, feeds | changed)
    with pytest.raises(gpu_rt.ModelError, match="Multinomial"):
        gpu_rt.InferenceSession(MODELS / "unsupported.onnx")
