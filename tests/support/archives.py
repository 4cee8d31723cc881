"""Small files in the layouts that CIFAR's and MNIST's sites serve, and a server for them."""

import gzip
import http.server
import io
import struct
import tarfile
import threading
import time
from contextlib import contextmanager

import numpy as np


def python2_pickle(pixels, labels, key):
    """Byte for byte as Python 2 wrote a dict of a uint8 array and a list."""

    def string(content):
        return b"T" + struct.pack("<i", len(content)) + content

    def number(value):
        return b"J" + struct.pack("<i", value)

    dtype = b"cnumpy\ndtype\n" + string(b"u1") + b"K\x00K\x01\x87R(K\x03" + string(b"|")
    dtype += b"NNN" + number(-1) + number(-1) + b"K\x00tb"
    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85"
        + string(b"b")
        + b"\x87R"
    )
    array += b"(K\x01" + number(len(pixels)) + number(3072) + b"\x86" + dtype + b"\x89"
    array += string(pixels.tobytes()) + b"tb"
    listed = b"](" + b"".join(map(number, labels.tolist())) + b"e"
    return b"\x80\x02}(" + string(b"data") + array + string(key) + listed + b"u."


def cifar_files(arrays, hundred=False, binary=False):
    names = {"train": ["train"], "test": ["test"]}
    if not hundred:
        names = {"train": [f"data_batch_{n}" for n in range(1, 6)], "test": ["test_batch"]}
    files = {"readme.html": b"<meta>"}
    for split, parts in names.items():
        planes = arrays[f"x_{split}"].transpose(0, 3, 1, 2).reshape(-1, 3072)
        batches = (np.array_split(array, len(parts)) for array in (planes, arrays[f"y_{split}"]))
        for name, pixels, labels in zip(parts, *batches, strict=True):
            if binary:
                columns = [labels // 5] * hundred + [labels]
                files[f"{name}.bin"] = (
                    np.column_stack([*columns, pixels]).astype(np.uint8).tobytes()
                )
            else:
                files[name] = python2_pickle(
                    pixels, labels, b"fine_labels" if hundred else b"labels"
                )
    return files


def tarball(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(f"cifar-batches/{name}")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def idx_files(arrays):
    files = {}
    for split, prefix in (("train", "train"), ("test", "t10k")):
        for kind, array in (
            ("images-idx3", arrays[f"x_{split}"]),
            ("labels-idx1", arrays[f"y_{split}"]),
        ):
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            content = header + array.astype(np.uint8).tobytes()
            files[f"{prefix}-{kind}-ubyte.gz"] = gzip.compress(content, compresslevel=1)
    return files


@contextmanager
def mirror(files, cut_after=None, gate=None):
    """Serves ranges of `files` by path. Each reply breaks off after `cut_after` bytes, or waits
    halfway for `gate`. It yields its address and the requests that it got."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            requests.append((self.path, start))
            if self.path not in files:
                return self.send_error(404)
            rest = files[self.path][start:]
            self.send_response(206 if rest else 416)
            self.send_header("Content-Length", str(len(rest)))
            self.end_headers()
            sent = rest[:cut_after]
            self.wfile.write(sent[: len(sent) // 2])
            while gate and not gate.is_set():
                time.sleep(0.02)
            return self.wfile.write(sent[len(sent) // 2 :])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
