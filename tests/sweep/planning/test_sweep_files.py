import contextlib
import json
import math
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import plugins
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning import checking, designs, sweepfile
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.presets import preset_text, presets
from tsgd_sweep.workloads.image.optimizers import schedule_of
from tsgd_sweep.workloads.image.parameters import IMAGE

WORKLOADS = {s.name: s for s in (IMAGE, plugins.bowl.schema, plugins.trouble.schema)}
CLEAN = "name: é\nseeds: 2\nparameters:\n  lr: 0.0001\n  gamma: [1.001, 1.002]\n  epochs: 1000\n"


def spec_of(content, *overrides):
    content = content.encode() if isinstance(content, str) else content
    changes = sweepfile.override(top := sweepfile.read(content), overrides)
    return checking.check(top, changes, Catalog(plugins=WORKLOADS))


def trials_of(content, *overrides):
    return [each.params for each in designs.expand(spec_of(content, *overrides)).configurations]


def test_the_defaults_are_the_papers_cifar10_run():
    (params,) = trials_of("name: paper")
    expected = {"dataset": "cifar10", "model": "resnet18", "width": 64, "steps": 78_200}
    expected |= {"ur": 0.1, "lr": 0.005, "momentum": 0.9, "weight_decay": 5e-4, "transition": 0.375}
    assert expected.items() <= params.items()
    assert params["gamma"] == pytest.approx(100 ** (1 / 29_325), abs=1e-14)
    assert params["augment"] == "crop_flip"


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0"),
        f"---\n# A comment\n{CLEAN}...\n",
        CLEAN.replace("0.0001", "1e-4").replace("1000", "1e3"),
        CLEAN.replace("0.0001", '"0.0001"').replace("1000", "'1000.0'"),
        CLEAN.replace("0.0001", "1/10000").replace("1000\n", "1_000\n"),
        CLEAN.replace("gamma", "γ").replace("lr", "LR").replace("seeds", "Seeds"),
        CLEAN.replace("0.0001", "{value: 0.0001}").replace(
            "[1.001, 1.002]", "{values: [1.001,1.002]}"
        ),
        CLEAN.replace("1.002]", "1.002, 1.0010, '1.002']").replace("seeds: 2", "seeds: [1,2,1]"),
        CLEAN + "  dataset: CIFAR-10\n  model: ResNet18\n",
        b"\xef\xbb\xbf"
        + json.dumps(
            {
                "name": "é",
                "seeds": 2,
                "parameters": {"lr": 1e-4, "gamma": [1.001, 1.002], "epochs": 1000},
            },
            indent="\t",
        ).encode(),
    ],
)
def test_a_file_as_people_save_and_type_it_means_what_the_clean_one_does(content):
    assert trials_of(content) == trials_of(CLEAN)
    assert (spec_of(content).name, spec_of(content).seeds) == ("é", [1, 2])
    assert [params["lr"] for params in trials_of(content)] == [0.0001, 0.0001]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("parameters: {gamma: 0.9}", r"parameters.gamma: 0.9 is out of range.*at least 1"),
        ("parameters: {gamma: 1.1, transition: [0.5]}", r"parameters.gamma: .*not both"),
        ("parameters: {lr: 0.2}", r"parameters.lr: 0.2 is above ur \(0.1\).*raise ur"),
        ("parameters: {transition: 0}", r"parameters.transition: .*above 0 and at most 1"),
        ("parameters: {transition: [0.5, 1.5]}", r"parameters.transition\[1\]: 1.5"),
        ("parameters: {transition: 1e-12}", r"parameters.transition: .*too short"),
        ("parameters: {ur: []}", r"parameters.ur: the list is empty"),
        ("parameters: {ur: nan}", r"parameters.ur: 'nan' is not a finite number"),
        ("parameters:\n  ur: 0,1", r"parameters.ur: '0,1' .*like 0.05"),
        ("parameters:\n  ur: [0,1, 0,2]", r"line 2: 0,2 could be one number or two"),
        ("parameters:\n  ur:\n", r"parameters.ur: it has no value"),
        ("parameters: {epochs: 2.5}", r"parameters.epochs: expected a whole number"),
        ("parameters: {width: 100000}", r"parameters.width: .*at most 512"),
        ("parameters: {epochs: 1e9}", r"parameters.epochs: .*at most 100000"),
        ("parameters: {train_size: 60000}", r"parameters.train_size: cifar10 has 50000"),
        ("parameters: {dataset: digits, train_size: 129}", r"parameters.batch_size: .*one image"),
        ("parameters: {ur: {min: 0.1, max: 1}}", r"parameters.ur: grid cannot sample a range"),
        ("parameters: {gama: 1.1}", r"parameters.gama: unknown key. Did you mean gamma\?"),
        ("parameters: {ur: 1, UR: 2}", r"parameters.UR: it is given twice"),
        ("parameters:\n  ur: 1\n  ur: 2", r"line 3: the key 'ur' is given twice"),
        ('{"seeds": 1, "seeds": 2}', r"the key 'seeds' is given twice"),
        ("parameters: {dataset: cifar11}", r"parameters.dataset: .*Did you mean cifar10\?"),
        ("parameters: {dataset: ../x}", r"parameters.dataset: there is no data set '../x'"),
        ("parameters: {model: zzz}", r"parameters.model: .*resnet18, fcnn"),
        ("metric: test_acuracy", r"metric.name: .*Did you mean test_accuracy\?"),
        (
            "parameters: {optimizer: adam, lr: 0.01}",
            r"parameters.lr: adam does not.*set learning_rate",
        ),
        ("parameters: {learning_rate: 0.01}", r"parameters.learning_rate: tsgd does not use it"),
        (
            "parameters: {optimizer: [tsgd, sgd], momentum: 0.5}",
            r"momentum: sgd does not.*use variants",
        ),
        ("parameters: {ur: [1, 2]}\nvariants: {a: {ur: 1}}", r"variants.a.ur: it is swept too"),
        ("variants: {a: {urr: 1}}", r"variants.a.urr: unknown key. Did you mean ur"),
        ("pruner: median", r"pruner: grid needs every result"),
        ("method: saltelli\ntrials: 100\nparameters: {ur: [1, 2]}", r"trials: .*such as 128"),
        (
            "method: saltelli\ntrials: 8\nparameters: {ur: [0.1, 1], lr: [0, 0.2]}",
            r"lr: .*independent",
        ),
        ("seed: 3", r"seed: unknown key. Did you mean seeds\?"),
        ("epochs: 3", r"epochs: unknown key.*go under 'parameters:'"),
        ("seeds: 0", r"seeds: 0 is out of range"),
        ("trials: 5", r"trials: grid trains all its points"),
        ("method: bayes", r"method: 'bayes' is unknown"),
        ("method: tpe\nparameters: {ur: [0.1]}", r"trials: tpe needs a number of trials"),
        ("baseline: {ur: 0.2}", r"baseline: only one_at_a_time"),
        ("workload: os.system", r"workload: no worker has offered 'os.system'"),
        ("workload: trouble", r"parameters.kind: it has no default"),
        ("workload: bowl\nmetric: speed", r"metric.goal: say whether to maximize"),
        ("", r"sweep file: it is empty"),
        ("sweep.yaml", r"--data-binary @FILE"),
        ("parameters:\n\tur: 1", r"line 2: .*Indent with spaces"),
        ("```yaml\nseeds: 2\n```", r"line 1: .*Remove the ``` lines"),
        ('// Mine\n{"seeds": 2}', r"line 2: .*A comment starts with #"),
        ("name: a\n---\nname: b", r"several documents"),
        ('name: "a\\0"', r"name: .*control character"),
        ("name: é".encode("cp1252") + b"\n", r"Save the file as UTF-8"),
        ("name: " + "[" * 5000, r"nests deeper than 16"),
        ("[" * 100_000, r"nests deeper than 16"),
        ("a: &a [*a]", r"no anchor 'a'"),
        ("a: &a 1\nb: [" + "*a, " * 101 + "]", r"at most 100 aliases"),
        ("#" * 300_000, r"larger than 256 KiB"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_refused_with_its_field_and_its_mend(content, message):
    with pytest.raises(InvalidInput, match=message):
        trials_of(content)


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        ("ur: {min: 0.5, max: 0.1}", r"parameters.ur: min \(0.5\) must be below.*Swap"),
        ("lr: {min: 0, max: 0.1, log: true}", r"parameters.lr: a log range must lie above 0"),
        ("gamma: {min: 1, max: 1.1, log: true}", r"parameters.gamma: .*above 1"),
        ("model: {min: 1, max: 2}", r"parameters.model: it cannot take a range"),
        ("ur: {min: 0.1}", r"parameters.ur: give one of"),
        ("lr: {min: 0.2, max: 0.3}", r"parameters.lr: .* is above ur"),
        ("ur: [0.1, 0.2]", r"trials: only 2 different configurations"),
        ("train_size: {min: 2, max: 50001}", r"parameters.train_size: cifar10 has"),
    ],
)
@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_space_that_cannot_be_sampled_is_refused(method, axis, message):
    with pytest.raises(InvalidInput, match=message):
        trials_of(f"method: {method}\ntrials: 5\nparameters:\n  {axis}")


def test_a_grid_of_a_trillion_points_is_refused_without_being_expanded():
    axis = [n / 1000 for n in range(1000)]
    parameters = dict.fromkeys(("ur", "lr", "momentum", "weight_decay"), axis)
    with pytest.raises(InvalidInput, match="1,000,000,000,000 runs"):
        trials_of(json.dumps({"parameters": parameters}))


def test_an_alias_bomb_is_refused_with_a_short_message():
    levels = [f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(11)]
    with pytest.raises(InvalidInput, match="name: expected a single value") as refusal:
        trials_of(f"name: [&a0 x, {', '.join(levels)}]")
    assert len(str(refusal.value)) < 1000


def test_a_type_comes_from_the_workload_and_not_from_the_typing():
    (params,) = trials_of("workload: bowl\nparameters: {x: 1, label: 007, epochs: 2.0}")
    assert [(params[n], type(params[n])) for n in ("x", "label", "epochs")] == [
        (1.0, float),
        ("007", str),
        (2, int),
    ]
    sampled = trials_of(
        "workload: bowl\nmethod: random\ntrials: 9\nparameters: {x: {min: 0, max: 1}}"
    )
    assert all(0 < params["x"] < 1 for params in sampled)


def test_overrides_reach_keys_and_parameters_and_gamma_replaces_the_transition():
    text = preset_text("gamma")
    overrides = ("seeds=1", "name=a: b", "Epochs=2", "γ=[1.1, 1.2]", "metric.summary=best")
    spec = spec_of(text, *overrides)
    assert (spec.name, spec.seeds, spec.metric.summary) == ("a: b", [1], "best")
    assert [(p["epochs"], p["gamma"]) for p in trials_of(text, *overrides)] == [(2, 1.1), (2, 1.2)]


def test_gamma_is_resolved_from_each_runs_own_length():
    short, long = trials_of("parameters: {epochs: [1, 2], transition: 1/2, train_size: 1000}")
    assert (short["steps"], long["steps"]) == (8, 16)
    assert (short["gamma"] ** -4, long["gamma"] ** -8) == pytest.approx((0.01, 0.01))


def test_a_grid_leaves_out_and_counts_the_points_with_lr_above_ur():
    design = designs.expand(spec_of("parameters: {ur: [0.01, 0.1], lr: [0.005, 0.05]}"))
    points = [tuple(each.point.values()) for each in design.configurations]
    assert (points, design.left_out) == ([(0.01, 0.005), (0.1, 0.005), (0.1, 0.05)], 1)


def test_one_at_a_time_trains_the_baseline_once():
    text = "method: one_at_a_time\nbaseline: {ur: 0.2}\nparameters: {ur: [0.1, 0.2], lr: [0.01]}"
    assert [(p["ur"], p["lr"]) for p in trials_of(text)] == [
        (0.2, 0.005),
        (0.1, 0.005),
        (0.2, 0.01),
    ]


def test_a_log_range_of_gamma_is_logarithmic_in_gamma_minus_one():
    text = "method: random\ntrials: 2000\nparameters: {gamma: {min: 1.00001, max: 1.001, log: on}}"
    exponents = [math.log10(params["gamma"] - 1) for params in trials_of(text, "sampler_seed=1")]
    assert statistics.quantiles(exponents, n=4) == pytest.approx([-4.5, -4, -3.5], abs=0.08)


def test_random_trains_exactly_its_trials_all_feasible_and_all_different():
    axes = "{epochs: {min: 1, max: 5}, ur: [0.1, 0.2], lr: [0.1, 0.2]}"
    text = f"method: random\ntrials: 15\nparameters: {axes}"
    points = {(p["epochs"], p["ur"], p["lr"]) for p in trials_of(text, "sampler_seed=1")}
    rates = [(0.1, 0.1), (0.2, 0.1), (0.2, 0.2)]
    assert points == {(epochs, *pair) for epochs in range(1, 6) for pair in rates}


def test_a_search_steers_by_images_held_out_of_the_training_set():
    spec = spec_of("method: tpe\ntrials: 3\nparameters: {ur: {min: 0.01, max: 1}}")
    params = spec.resolve({"ur": 0.1})
    assert (spec.metric.name, params["train_size"], params["val_size"]) == (
        "val_accuracy",
        45_000,
        5_000,
    )


@pytest.mark.parametrize(("name", "trials"), [("gamma", 6), ("ur", 5), ("lr", 5)])
def test_the_papers_sweeps_are_presets_at_full_size(name, trials):
    assert [params["steps"] for params in trials_of(preset_text(name))] == [78_200] * trials


def test_variants_are_crossed_with_the_rest_and_each_optimizer_has_its_own_defaults():
    text = "parameters: {epochs: [1, 2], gamma: 1.1}\n"
    text += "variants:\n  A: {transition: 1/2}\n  B b: {optimizer: tadam}"
    trials = trials_of(text)
    assert [(p["variant"], p["epochs"]) for p in trials] == [
        ("A", 1),
        ("A", 2),
        ("B b", 1),
        ("B b", 2),
    ]
    assert (trials[0]["transition"], trials[0]["ur"], "learning_rate" in trials[0]) == (
        0.5,
        0.1,
        False,
    )
    assert (trials[2]["gamma"], trials[2]["learning_rate"], "ur" in trials[2]) == (
        1.1,
        0.001,
        False,
    )


def test_one_at_a_time_holds_each_variant_at_its_own_default():
    text = "method: one_at_a_time\nparameters: {augment: [crop]}\n"
    trials = trials_of(text + "variants: {a: {}, b: {dataset: digits}}")
    assert [params["augment"] for params in trials] == ["crop_flip", "none", "crop", "crop"]


def test_the_presets_have_the_papers_run_counts_and_lengths():
    counts = dict.fromkeys(["table1", "table2", "table3", "table4", "table5", "ur", "lr"], 15)
    counts |= {"figure1": 3, "gamma": 18, "gamma100": 18, "tadam": 36, "demo": 28}
    svms = {"primal_dual": 42, "svm_grid": 147}
    assert {preset.name: preset.runs for preset in presets()} == counts | svms
    tsgd = trials_of(preset_text("table1"))[-1]
    assert (tsgd["steps"], f"{tsgd['gamma']:.9f}"[:8]) == (12_000, "1.000767")


@pytest.mark.parametrize("epochs", [200, 8])
def test_a_shrunken_preset_keeps_its_shape(epochs):
    steps, size = 391 * epochs, f"epochs={epochs}"
    adam, switched = (
        schedule_of(trials_of(preset_text(n), size)[i]) for n, i in (("table3", 1), ("figure1", 0))
    )
    assert [adam.rate(steps * 3 // 4 + side) for side in (0, 1)] == [0.001, 0.0001]
    assert [switched.weight(steps * 3 // 8 + side) for side in (0, 1)] == [1, 0]
    assert schedule_of(trials_of(preset_text("table3"), size)[4]).weight(
        steps * 3 // 8
    ) == pytest.approx(0.01)


def test_sobol_points_fill_every_stratum():
    text = "workload: bowl\nmethod: sobol\ntrials: 32\nparameters: {x: {min: 0, max: 32}}"
    assert sorted(int(params["x"]) for params in trials_of(text)) == list(range(32))


WORDS = [*sweepfile.KEYS, *IMAGE.parameters, "min", "max", "log", "value", "values", "goal"]
LEAVES = st.sampled_from([*WORDS, "tpe", "random", "one_at_a_time", "digits", "3/8", None, True])
TREES = st.recursive(
    LEAVES | st.floats() | st.integers(-1, 3) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
    max_leaves=5,
)


def assert_trials_or_a_clear_refusal(content):
    with contextlib.suppress(InvalidInput):
        for params in trials_of(content):
            assert params.get("lr", 0) <= params.get("ur", 0)
            assert 1 <= params.get("gamma", 1) < math.inf


@settings(max_examples=400)
@given(
    st.dictionaries(st.sampled_from(sweepfile.KEYS), TREES, max_size=1),
    st.dictionaries(st.sampled_from(list(IMAGE.parameters)), TREES, max_size=2),
)
def test_any_tree_gives_trials_or_a_clear_refusal(top, parameters):
    assert_trials_or_a_clear_refusal(json.dumps({"parameters": parameters} | top))


@settings(max_examples=500)
@given(
    st.integers(0, len(CLEAN)),
    st.text("[]{}:,&*!|>'\"%@`#?-\\\n\t U0.", max_size=8) | st.text(max_size=3),
)
def test_any_damage_to_a_file_gives_trials_or_a_clear_refusal(place, junk):
    assert_trials_or_a_clear_refusal(CLEAN[:place] + junk + CLEAN[place:])
