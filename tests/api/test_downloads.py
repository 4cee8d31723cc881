import hashlib
import sys
import threading

import numpy as np
from playwright.sync_api import expect

from tests.support.archives import idx_files, mirror
from tests.support.needs import real_data

MNIST = {"dataset": "mnist", "model": "fcnn", "width": 2, "epochs": 1, "batch_size": 500}
# The published checksums are those of the original gzip streams, which cannot be made again.
WITH_CHECKSUMS = """
import tsgd_api.cli, tsgd_sweep.data.downloads
tsgd_sweep.data.downloads.SOURCES["mnist"].md5_by_file.update({})
tsgd_api.cli.main()
"""


def test_a_download_shows_on_the_page_and_happens_once_for_all_workers(bare, page):
    files, gate = idx_files(np.load(real_data("mnist.npz"))), threading.Event()
    code = WITH_CHECKSUMS.format({name: hashlib.md5(files[name]).hexdigest() for name in files})
    with mirror({f"/mnist/{name}": files[name] for name in files}, gate=gate) as (url, requests):
        for number in (1, 2):
            bare.worker(home=bare.folder / f"machine-{number}")
        command = [sys.executable, "-c", code, "serve", f"--port={bare.port}", "--workers=0"]
        bare.spawn(command, bare.environment(mirror=url) | {"no_proxy": "*"})
        sweeps = [bare.submit(parameters=MNIST | {"ur": ur}, seeds=2) for ur in (0.1, 0.2)]
        page.goto(f"{bare.url}/sweeps/{sweeps[1]}")
        size = len(files["train-images-idx3-ubyte.gz"]) / 1e6
        expect(page.get_by_text("Waiting for")).to_contain_text(f"{size / 2:.1f} of {size:.1f} MB")
        gate.set()
        assert [bare.finish(sweep_id).best.value > 0.8 for sweep_id in sweeps] == [True, True]
    assert sorted(requests) == sorted((f"/mnist/{name}", 0) for name in files)


def test_a_sweep_whose_download_fails_says_so_and_a_retry_uses_the_added_copy(bare):
    bare.worker()
    bare.serve()
    failed = bare.finish(bare.submit(parameters=MNIST))
    assert (failed.state, "tsgd-sweep data add mnist" in failed.error) == ("failed", True)
    (bare.folder / "idx").mkdir()
    for name, content in idx_files(np.load(real_data("mnist.npz"))).items():
        (bare.folder / "idx" / name).write_bytes(content)
    assert "60,000 to train on" in bare.run("data", "add", "mnist", "idx").stdout
    assert failed.retry().wait(progress=False).runs["complete"] == 1
