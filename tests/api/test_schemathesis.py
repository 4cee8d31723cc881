import subprocess

from tests.support.deployment import COMMAND
from tsgd_sweep.version import VERSION, VERSION_HEADER


def test_no_request_that_the_schema_suggests_gets_a_5xx(site):
    site.serve()
    site.submit(parameters={"ur": [0.1, 0.2]})
    options = [
        "--checks=not_a_server_error,response_schema_conformance",
        "--exclude-path-regex=/(events|looks)$",  # They wait for something to happen.
        f"--header={VERSION_HEADER}: {VERSION}",
        "--max-examples=25",
        "--seed=1",
        "--generation-database=none",
        "--phases=coverage,fuzzing",
        "--suppress-health-check=all",
    ]
    command = [COMMAND.with_name("schemathesis"), "run", f"{site.url}/openapi.json", *options]
    result = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
    assert "Traceback" not in site.log
