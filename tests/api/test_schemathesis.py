import json
import re
import subprocess

from tests.support.deployment import COMMAND
from tsgd_sweep.version import VERSION, VERSION_HEADER

OF_THE_FINISHED_SWEEP = """
[parameters]
"path.sweep_id" = 1
"path.run_id" = 1
"path.name" = "loss_by_x"
"path.metric" = "loss"
"path.file" = "tables.md"
"""


def fuzz(site, *more):
    """Returns the addresses that were answered with 200."""
    options = [
        "--checks=not_a_server_error,response_schema_conformance",
        "--exclude-path-regex=/(events|looks)$",  # They wait for something to happen.
        f"--header={VERSION_HEADER}: {VERSION}",
        "--max-examples=15",
        "--seed=1",
        "--generation-database=none",
        "--phases=coverage,fuzzing",
        "--suppress-health-check=all",
        "--report-har-path=seen.har",
    ]
    command = [COMMAND.with_name("schemathesis"), "run", f"{site.url}/openapi.json", *options]
    result = subprocess.run([*command, *more], cwd=site.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
    entries = json.loads((site.folder / "seen.har").read_text())["log"]["entries"]
    return " ".join(each["request"]["url"] for each in entries if each["response"]["status"] == 200)


def test_no_request_that_the_schema_suggests_gets_a_5xx(site):
    worker = site.worker()
    site.serve()
    site.finish(site.submit("bowl", {"x": [0, 1, 2], "label": ["a", "b"]}, seeds=2))
    worker.terminate()  # It must not train what is made up below.
    worker.wait()
    site.submit(parameters={"ur": [0.1, 0.2]})

    (settings := site.folder / "schemathesis.toml").write_text(OF_THE_FINISHED_SWEEP)
    answered = fuzz(site, "--include-method=GET")
    for route in ("1/sensitivity", "1/figures/loss_by_x.*smooth", "1/runs.*state", "1/export/tab"):
        assert re.search(rf"/api/sweeps/{route.replace('.*', '[^ ]*')}", answered), route
    settings.unlink()
    fuzz(site)
    assert "Traceback" not in site.log
