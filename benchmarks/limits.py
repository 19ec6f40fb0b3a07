"""Time the refusal of input past each limit, under a memory cap: `python -m benchmarks.limits`.

It needs Linux. Every process of the command and of `rarefit up` has 1 GB of address space.
"""

import gzip
import resource
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPResponse
from pathlib import Path

import httpx
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import print_table
from tests.conftest import QUICK_CANDIDATE
from tests.servers import ADMIN_KEY, RAREFIT, environment, serving
from tests.tables.files_made import workbook_of_xml
from tests.tables_made import payments

CAP = (resource.RLIMIT_AS, (10**9, 10**9))
KEY = {"Authorization": f"Bearer {ADMIN_KEY}"}
ROW = b'{"amount":1,"age":1,"hour":1,"channel":"web","new_card":"no"}'


@dataclass(frozen=True)
class Case:
    name: str
    setting: str
    content: bytes | int  # a number stands for a file of that many bytes
    media_type: str | None = None  # of a prediction request; None for a table to learn from


def null_parquet(rows, columns):
    nothing, content = pa.nulls(rows, pa.int8()), pa.BufferOutputStream()
    pq.write_table(pa.table({f"c{n}": nothing for n in range(columns)}), content)
    return content.getvalue().to_pybytes()


def cases():
    megabyte = gzip.compress((b"0" * 10_238 + b",\n") * 103)
    yield Case("File of 3 GB", "UPLOAD_BYTES", 3 * 10**9)
    yield Case("gzip of 9 GB", "UNPACKED_BYTES", megabyte * 9_000)
    yield Case("gzip of 900 MB in 2 MB", "UNPACK_RATIO", megabyte * 900)
    row = b"<row>%s</row>" % (b'<c t="s"><v>0</v></c>' * 8)
    yield Case("xlsx of 170 MB of one row", "UNPACK_RATIO", workbook_of_xml(row * 1_000_000))
    essay = b"<si><t>%s</t></si>" % (b"word " * 6_000)
    yield Case("xlsx of 6 GB of one text", "UNPACK_RATIO", workbook_of_xml(row * 25_000, essay))
    yield Case("Parquet of 9 GB of blanks", "UNPACKED_BYTES", null_parquet(10**6, 1_100))
    yield Case("20,000,001 rows", "ROWS", b"x,y\n" + b"1.5,0\n" * 20_000_001)
    yield Case("10,001 columns", "COLUMNS", (b"x," * 10_000 + b"y\n") * 1_000)
    classes = b"".join(b"0.123456,0.654321,c%d\n" % n for n in range(101))
    yield Case("101 classes in 110 MB", "CLASSES", b"w,x,y\n" + classes * 50_000)
    yield Case("JSON Lines 21 deep", "JSON_DEPTH", b'{"y":%s}' % (b"[" * 20 + b"]" * 20))
    rows = b"amount,age,hour,channel,new_card\n" + b"1,1,1,web,no\n" * 4_000_000
    yield Case("Request of 4,000,000 CSV rows", "REQUEST_ROWS", rows, "text/csv")
    yield Case("Request of 65 MiB", "REQUEST_BYTES", 65 * 2**20, "text/csv")
    rows = b'{"rows":[%s]}' % b",".join([ROW] * 1_000_000)
    yield Case("Request of 1,000,000 JSON rows", "REQUEST_ROWS", rows, "application/json")
    yield Case("Request 21 deep", "JSON_DEPTH", b"[" * 21 + b"]" * 21, "application/json")


def refusal(work, setting):
    """The seconds that `work` takes to say something that names the setting."""
    started = time.perf_counter()
    said = work()
    taken = time.perf_counter() - started
    return f"{taken:.2f} s" if f"RAREFIT_{setting}" in said else f"NOT REFUSED: {said[-200:]!r}"


def command(home, *arguments):
    return subprocess.run(
        [*RAREFIT, *map(str, arguments)],
        env=environment(home),
        preexec_fn=partial(resource.setrlimit, *CAP),
        capture_output=True,
        text=True,
    ).stderr


def by_command(home, case, path):
    if case.media_type is None:
        return command(home, "recommend", path, "--target=y")
    return command(home, "predict", "fraud", path, "--json")


def by_http(client, case, path):
    if isinstance(case.content, int):
        return raw_upload(client, case.content, media_type=case.media_type)
    if case.media_type is None:
        with path.open("rb") as file:
            return client.post("/v1/datasets", data={"target": "y"}, files={"file": file}).text
    kind = {"Content-Type": case.media_type}
    return client.post("/v1/models/fraud/predict", content=case.content, headers=kind).text


def raw_upload(client, length, drip=b"", media_type=None):
    """Announce a body, and send only `drip`, ten times a second, until there is a reply."""
    path = "/v1/models/fraud/predict" if media_type else "/v1/datasets"
    head = (
        f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        f"Content-Type: {media_type or 'multipart/form-data; boundary=b'}\r\n"
        f"Content-Length: {length}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", client.base_url.port), 0.1) as connection:
        connection.sendall(head.encode())
        for _ in range(300):
            with suppress(TimeoutError):
                connection.recv(1, socket.MSG_PEEK)
                break
            connection.sendall(drip)
        connection.settimeout(1)
        with HTTPResponse(connection) as reply:
            reply.begin()
            return reply.read().decode()


def fill_the_queue(client):
    """Returns the request that finds it full. The trainer is paused, so nothing leaves."""
    dataset_id = client.get("/v1/datasets").json()["items"][0]["id"]
    asked = {"dataset_id": dataset_id, "candidates": [QUICK_CANDIDATE]}
    for _ in range(1_000):
        client.post("/v1/evaluations", json=asked)
    return lambda: client.post("/v1/evaluations", json=asked).text


def measure(home, client, path, trainers):
    def row(name, setting, command_line, http):
        times = [work and refusal(work, setting) for work in (command_line, http)]
        answers = client.post("/v1/models/fraud/predict", content=b'{"rows":[%s]}' % ROW)
        return {
            "Input": name,
            "Cold command": times[0] or "",
            "HTTP": times[1],
            "Then predicts": "yes" if answers.is_success else "NO",
        }

    for case in cases():
        with path.open("wb") as file:
            (file.truncate if isinstance(case.content, int) else file.write)(case.content)
        has_command = case.media_type != "application/json"
        command_line = partial(by_command, home, case, path) if has_command else None
        yield row(
            case.name, f"MAX_{case.setting}", command_line, partial(by_http, client, case, path)
        )
    for name, drip in {"Silent upload": b"", "Upload of 100 bytes a second": b" " * 10}.items():
        yield row(name, "SLOW_CLIENT", None, partial(raw_upload, client, 10**6, drip))
    for trainer in trainers:
        trainer.suspend()
    try:
        yield row("Job 1,001", "MAX_QUEUED_JOBS", None, fill_the_queue(client))
    finally:
        for trainer in trainers:
            trainer.resume()


def main():
    with tempfile.TemporaryDirectory() as folder:
        home, path = Path(folder, "home"), Path(folder, "table")
        payments().to_csv(path, index=False)
        training = ("--target=fraud", "--name=fraud", "--candidate", QUICK_CANDIDATE, "--jobs=1")
        train = [*RAREFIT, "train", path, *training]
        subprocess.run(train, env=environment(home), check=True, capture_output=True)
        with (
            serving(home, "up") as server,
            httpx.Client(base_url=server.url, headers=KEY, timeout=60) as client,
        ):
            processes = psutil.Process(server.process.pid).children(recursive=True)
            for process in processes:
                process.rlimit(*CAP)
            trainers = [process for process in processes if "trainer" in process.cmdline()]
            print_table(list(measure(home, client, path, trainers)))


if __name__ == "__main__":
    main()
