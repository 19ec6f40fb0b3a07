"""The Open Inference Protocol, by hand and with Triton's own client."""

import numpy as np
import pytest
import tritonclient.http as triton

from rarefit.settings import Settings
from rarefit.storage.system import System
from tests.servers import ADMIN_KEY
from tests.tables_made import payments
from tests.versions_made import register, rows_of

TABLE = payments(seed=1).dropna().head(5).drop(columns="fraud")
KEY = {"Authorization": f"Bearer {ADMIN_KEY}"}
INFER = "/v2/models/fraud/infer"


def tensor(name, data, shape=None, **more):
    return {"name": name, "datatype": "BYTES", "shape": shape or [len(data)], "data": data, **more}


COLUMNS = [tensor(name, TABLE[name].tolist()) for name in TABLE]


@pytest.mark.parametrize("binary", [True, False])
def test_tritons_client_is_understood(server, fitted, binary):
    name, (model, _) = f"triton-{binary}", fitted
    with System(Settings(home=server.home)) as system:
        register(system, name, fitted)
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready(name, "1", headers=KEY)
        assert not client.is_model_ready(name, "2", headers=KEY)
        assert client.get_server_metadata(headers=KEY)["name"] == "rarefit"
        metadata = client.get_model_metadata(name, headers=KEY)
        assert metadata["versions"] == ["1"]
        inputs = []
        for each in metadata["inputs"]:
            cells = TABLE[each["name"]].to_numpy(float if each["datatype"] == "FP64" else object)
            inputs.append(triton.InferInput(each["name"], [len(TABLE)], each["datatype"]))
            inputs[-1].set_data_from_numpy(cells, binary_data=binary)
        result = client.infer(name, inputs, request_id="mine", headers=dict(KEY))  # it adds to them
        with pytest.raises(triton.InferenceServerException, match="Missing column"):
            client.infer(name, inputs[1:], "1", headers=dict(KEY))
    np.testing.assert_allclose(result.as_numpy("probabilities"), model.predict_proba(TABLE))
    assert list(result.as_numpy("prediction")) == list(model.predict(TABLE))
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("mine", "1")


def test_a_matrix_flat_or_nested_scores_as_rows_do(http):
    rows = http.post("/v1/models/fraud/predict", json={"rows": rows_of(TABLE)}).json["predictions"]
    nested = TABLE.to_numpy().tolist()
    for data in (nested, [cell for row in nested for cell in row]):
        asked = {"inputs": [tensor("input-0", data, [5, 5])], "outputs": [{"name": "probability"}]}
        [output] = http.post(INFER, json=asked).json["outputs"]
        assert (output["shape"], output["datatype"]) == ([5], "FP64")
        assert output["data"] == [row["probability"] for row in rows]


@pytest.mark.parametrize(
    ("asked", "status", "words"),
    [
        ({}, 400, "inputs"),
        ({"inputs": COLUMNS, "outputs": [{"name": "odds"}]}, 400, "no output 'odds'"),
        ({"inputs": [*COLUMNS, COLUMNS[0]]}, 400, "Duplicate"),
        ({"inputs": [tensor("amount", [1, 2], [3])]}, 400, "must agree"),
        ({"inputs": [tensor("amount", [1]), *COLUMNS[1:]]}, 400, "every input must have 1 rows"),
        ({"inputs": [tensor("x", [1, 2], [1, 2])]}, 400, "these 5 in order"),
        ({"inputs": [tensor("x", [1], [10**12])]}, 413, "RAREFIT_MAX_REQUEST_ROWS"),
        ({"inputs": [tensor("x", [1], datatype="FP8")]}, 400, "datatype"),
        ({"inputs": [tensor("x", None, [1], parameters={"binary_data_size": 8})]}, 400, "agree"),
    ],
)
def test_a_bad_request_gets_the_protocols_error_body(http, asked, status, words):
    reply = http.post(INFER, json=asked)
    assert (reply.status_code, list(reply.json)) == (status, ["error"])
    assert words in reply.json["error"]
