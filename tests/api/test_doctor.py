import re


def test_doctor_times_this_machine_and_says_how_to_fix_what_fails(bare):
    closed = f"postgresql://sweep:secret@127.0.0.1:{bare.port}/sweep"
    env = {"CXX": "/no/compiler", "TORCHINDUCTOR_CACHE_DIR": str(bare.folder / "compiled")}
    done = bare.run("doctor", "--device=cpu", database_url=closed, env=env)
    states = {subject: state for state, subject in re.findall(r"^(\w+) +(\w+)", done.stdout, re.M)}
    assert done.returncode == 1
    assert [states[each] for each in ("Database", "Compiler", "CPU")] == ["failed", "warning", "ok"]
    for text in ("TSGD_SWEEP_DATABASE_URL", "Install g++", "agrees with fp32", "s an epoch"):
        assert text in done.stdout
    assert "secret" not in done.stdout + done.stderr
