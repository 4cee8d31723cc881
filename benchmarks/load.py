"""Many workers that each report once a second, and what that costs the service and Postgres.

    python -m benchmarks.load [WORKERS ...] [--sqlite] [--services N]

The workers are coroutines that speak the real protocol, each on its own connections. They beat
every 2 s, and end a run and claim the next after 200 records.
"""

import argparse
import asyncio
import contextlib
import hashlib
import json
import os
import random
import resource
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import psutil

from benchmarks.stores import EPOCHS, SPACE, record
from tests.support.deployment import PRETENDED, Deployment, free_port, register, until
from tests.support.postgres import Postgres, find_programs
from tsgd_sweep.version import VERSION, VERSION_HEADER

SECONDS = 30
CHECKPOINT_BYTES = 2 * 4 * 11_173_962  # ResNet18's weights and momentum.


class Line:
    """Bare HTTP: a client library would take more of these cores than the service does."""

    def __init__(self, port: int):
        self.port, self.reader = port, None

    async def call(self, method: str, route: str, body: dict | None = None):
        if self.reader is None or self.reader.at_eof():
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        content = json.dumps(body).encode() if body else b""
        head = (
            f"{method} /api/{route} HTTP/1.1\r\nHost: localhost\r\n{VERSION_HEADER}: {VERSION}\r\n"
        )
        head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        self.writer.write(head.encode() + content)
        reply = await self.reader.readuntil(b"\r\n\r\n")
        length = int(reply.partition(b"content-length: ")[2].partition(b"\r")[0] or 0)
        content = await self.reader.readexactly(length)
        assert reply[9:10] == b"2", (route, content)
        return json.loads(content or b"null")


class Fleet:
    def __init__(self, ports: list[int]):
        self.ports, self.joined, self.sent, self.going = ports, 0, 0, True
        self.waits = {"report": [], "beat": [], "claim": [], "status": []}

    async def timed(self, kind: str, call):
        started = time.perf_counter()
        reply = await call
        self.waits[kind].append(time.perf_counter() - started)
        return reply

    async def every(self, seconds: float):
        due = time.monotonic() + random.uniform(0, seconds)
        while self.going:
            await asyncio.sleep(due - time.monotonic())
            yield
            due = max(due + seconds, time.monotonic())

    async def worker(self, number: int):
        name, port = uuid.uuid4().hex, self.ports[number % len(self.ports)]
        line, lease = Line(port), {}
        await asyncio.sleep(number / 100)
        await line.call("PUT", f"workers/{name}", PRETENDED | {"name": f"node{number}"})

        async def claim():
            request = {"worker": name, "token": uuid.uuid4().hex}
            lease.update((await self.timed("claim", line.call("POST", "claims", request)))["claim"])

        async def beat():
            own = Line(port)
            async for _ in self.every(2):
                body = {"slots": 1, "leases": [lease["token"]]}
                await self.timed("beat", own.call("POST", f"workers/{name}/beats", body))

        await claim()
        beating, done, length = asyncio.create_task(beat()), 0, random.randint(1, EPOCHS)
        self.joined += 1
        async for _ in self.every(1):
            body = {"token": lease["token"], "sequence": done + 1, "start": done}
            body |= {"records": [record(done + 1, 0.5)], "progress": done / length}
            body |= {"outcome": "complete"} if (done := done + 1) == length else {}
            await self.timed("report", line.call("POST", f"runs/{lease['run_id']}/reports", body))
            self.sent += 1
            if done == length:
                await claim()
                done, length = 0, EPOCHS
        await beating

    async def watcher(self):
        line = Line(self.ports[0])
        async for _ in self.every(1):
            await self.timed("status", line.call("GET", "sweeps/1"))


def cpu_seconds(processes) -> float:
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def measure(fleet: Fleet, workers: int, groups) -> str:
    async with asyncio.TaskGroup() as tasks:
        for work in (fleet.watcher(), *map(fleet.worker, range(workers))):
            tasks.create_task(work)
        while fleet.joined < workers:
            await asyncio.sleep(0.5)
        await asyncio.sleep(3)
        for waits in fleet.waits.values():
            waits.clear()
        before = [cpu_seconds(group()) for group in groups]
        await asyncio.sleep(SECONDS)
        shares = [(cpu_seconds(g()) - b) / SECONDS for g, b in zip(groups, before, strict=True)]
        waits = {kind: sorted(each) for kind, each in fleet.waits.items()}
        fleet.going = False
    cells = [f"{len(waits['report']) / SECONDS:,.0f}"]
    for kind in ("report", "claim", "status"):
        middle, worst = statistics.median(waits[kind]), waits[kind][len(waits[kind]) * 99 // 100]
        cells.append(f"{1000 * middle:,.0f} / {1000 * worst:,.0f}")
    return " | ".join([*cells, *(f"{share:.0%}" for share in shares)])


def checkpoints_a_second(site: Deployment) -> float:
    token, content = uuid.uuid4().hex, os.urandom(CHECKPOINT_BYTES)
    register(site.client, token)
    request = {"worker": token, "token": token}
    run_id = site.client.request("POST", "/api/claims", json=request).json()["claim"]["run_id"]
    bodies = [content[number:] for number in range(5)]
    digests = [hashlib.sha256(body).hexdigest() for body in bodies]
    started = time.perf_counter()
    for body, digest in zip(bodies, digests, strict=True):
        route = f"/api/runs/{run_id}/checkpoints/{digest}?records=0"
        site.client.request("PUT", route, content=body, headers={"Lease-Token": token})
    return len(bodies) / (time.perf_counter() - started)


def load(workers: int, services: int, postgres: Postgres | None) -> None:
    url = postgres and postgres.new_database()
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), url, quiet=True) as site:
        processes, ports = [site.serve()], [site.port, *(free_port() for _ in range(services - 1))]
        for port in ports[1:]:
            processes.append(site.start("serve", "--port", port, "--workers", 0))
            until(lambda port=port: site.http.get(f"http://127.0.0.1:{port}/api/health").is_success)
        site.submit(parameters=SPACE | {"dataset": "digits"}, method="random", trials=10_000)

        def database():
            if postgres is None:
                return []
            first = psutil.Process(
                int((postgres.folder / "data/postmaster.pid").read_text().split()[0])
            )
            return [first, *first.children()]

        groups = [
            lambda: [psutil.Process(p.pid) for p in processes],
            database,
            lambda: [psutil.Process()],
        ]
        row = asyncio.run(measure(fleet := Fleet(ports), workers, groups))
        curves = site.client.request("GET", "/api/sweeps/1/export/curves.csv", timeout=600).text
        assert curves.count("\n") - 1 == fleet.sent, "a record was lost or stored twice"
        print(f"| {workers:,} | {row} | {checkpoints_a_second(site):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workers", type=int, nargs="*", default=[100, 500, 1000, 2000])
    parser.add_argument("--sqlite", action="store_true")
    parser.add_argument("--services", type=int, default=1)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    random.seed(1)
    print("Workers, reports a second; ms (median / 99%) of a report, a claim and a sweep's state;")
    print("CPU of the service, Postgres and the workers; then, alone, checkpoints a second")
    with contextlib.ExitStack() as stack:
        postgres = None if options.sqlite else Postgres(find_programs(), durable=True)
        if postgres:
            stack.callback(postgres.remove)
        for workers in options.workers:
            load(workers, options.services, postgres)


if __name__ == "__main__":
    main()
