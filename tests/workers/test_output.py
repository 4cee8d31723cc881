import os

from hypothesis import given
from hypothesis import strategies as st

from tests.support.deployment import until
from tsgd_sweep import limits
from tsgd_workers.processes.output import GAP, Output


def collected(*chunks):
    output, texts = Output(), [""]
    for chunk in chunks:
        os.write(output.sink, chunk)
        texts.append(output.news() or texts[-1])
    os.close(output.sink)
    return texts[-1]


@given(st.lists(st.integers(0, 60), max_size=6).map(sorted))
def test_a_log_is_what_a_terminal_would_show_however_it_arrives(cuts):
    printed = "γ one\r\n 10%\r 50%\r100%\ntwo\n\rthree".encode()
    chunks = [printed[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert collected(*chunks) == "γ one\n100%\ntwo\nthree"


def test_a_log_drops_colours_and_keeps_the_ends_of_a_flood():
    assert collected(b"\x1b[31mred\x1b[0m \xff") == "red \ufffd"
    output, texts = Output(), []
    with os.fdopen(output.sink, "w") as sink:
        print("first", *range(10**6), "last", sep="\n", file=sink)
    until(lambda: texts.append(output.news()) or any(t and t.endswith("last\n") for t in texts))
    text = next(filter(None, reversed(texts)))
    assert (text[:8], text.count(GAP), len(text)) == ("first\n0\n", 1, limits.LOG_LENGTH)
