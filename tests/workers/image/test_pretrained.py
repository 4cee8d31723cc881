"""Pretrained weights. The files are made here, and nothing is downloaded."""

import io
from email.message import Message
from pathlib import Path
from urllib.error import URLError
from urllib.response import addinfourl

import pytest
import torch
from torchvision import models
from torchvision.transforms.v2 import functional as transforms

from tests.workers.image.test_models import trained, trials
from tsgd_sweep import Run, SweepError
from tsgd_sweep.files import digest_of
from tsgd_sweep.workloads.image.models import TORCHVISION_MODELS
from tsgd_sweep.workloads.image.parameters import ImageRun
from tsgd_workers.image import engine_choice, networks
from tsgd_workers.image.data import load_images

NAME = "shufflenet_v2_x0_5"
WEIGHTS = models.get_model_weights(NAME).DEFAULT
PRETRAINED = {"model": NAME, "weights": "default", "epochs": 1, "train_size": 32}


@pytest.fixture(autouse=True)
def path(monkeypatch, tmp_path):
    """Where torchvision looks for the file."""

    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "urlopen", offline)
    return tmp_path / "hub/checkpoints" / Path(WEIGHTS.url).name


@pytest.fixture
def original(path):
    torch.manual_seed(0)
    network = models.get_model(NAME)
    with torch.no_grad():  # With statistics that fit, its features depend on the image.
        for _ in range(30):
            network(torch.randn(4, 3, 32, 32))
    path.parent.mkdir(parents=True)
    torch.save(network.state_dict(), path)
    return network.eval()


def test_the_names_and_defaults_are_torchvisions():
    for name, schema in TORCHVISION_MODELS.items():
        theirs, ours = models.get_model_weights(name), schema.parameters["weights"]
        assert {*ours.choices} == {each.name for each in theirs} - {"IMAGENET1K_FEATURES"}
        assert ours.parse("DEFAULT", "weights") == theirs.DEFAULT.name


def test_a_trial_holds_the_weights_own_name_and_an_untrained_one_holds_none():
    names = [each["weights"] for each in trials(model="resnet50", weights=["none", "default"])]
    assert names == [None, "IMAGENET1K_V2"]
    assert "weights" not in trials(model="resnet50")[0]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "resnet50", "weights": "/etc/weights.pth"}, "is unknown. Use one of"),
        ({"model": "resnet50", "weights": "https://example.invalid/w.pth"}, "is unknown"),
        ({"model": ["resnet50", "resnet34"], "weights": "IMAGENET1K_V2"}, "is unknown"),
        ({"model": "resnet18", "weights": "default"}, "such as torchvision.resnet18"),
        ({"model": "vit_b_16", "weights": "default", "input_size": 64}, "only the size"),
    ],
)
def test_only_the_models_own_weights_can_be_named(parameters, message):
    with pytest.raises(SweepError, match=message):
        trials(**parameters)


def test_the_network_sees_an_image_as_torchvisions_own_pipeline_gives_it(original):
    images, rows = load_images("digits", None), torch.arange(2)[:, None]
    plan = engine_choice.plan_for(images, Run(1), ImageRun(**trials(**PRETRAINED)[0]))
    engine, features = engine_choice.build(plan, None)[0], []
    engine.reset(1)
    for head in (engine.model.eval().network.fc, original.fc):
        head.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0]))
    engine.score(rows)
    rgb = images.pixels[:2].permute(0, 3, 1, 2).expand(-1, 3, -1, -1) / 255
    original(WEIGHTS.transforms(resize_size=224)(transforms.resize(rgb, [224])))
    torch.testing.assert_close(*features, atol=1e-4, rtol=1e-4)
    assert (features[0][0] - features[0][1]).abs().max() > 0.01


def test_a_run_starts_from_the_file_with_a_new_classifier_and_records_its_digest(original, path):
    run = trained(**PRETRAINED, input_size=32, ur=0, lr=0)
    models.get_model(NAME, num_classes=10).load_state_dict(run.weights)
    for name, weight in original.named_parameters():
        assert name.startswith("fc.") or torch.equal(run.weights[name], weight)
    assert run.details["weights"] == f"{path.name} {digest_of(path)}"
    assert "is not the file that torchvision publishes" in run.details["warning"]


def test_the_classifier_is_drawn_from_the_seed_even_for_as_many_classes(original):
    network = networks.Network(
        f"torchvision.{NAME}", (("input_size", 32), ("weights", WEIGHTS.name))
    )
    heads = [network.make((3, 8, 8), 1000, seed).network.fc.weight for seed in (1, 1, 2)]
    same = [torch.equal(heads[0], other) for other in (*heads[1:], original.fc.weight)]
    assert same == [True, False, False]


@pytest.mark.parametrize(
    "name", ["inception_v3", "squeezenet1_1", "mobilenet_v3_small", "densenet121", "vit_b_32"]
)
def test_each_kind_of_classifier_is_replaced(monkeypatch, name):
    real = models.get_model
    monkeypatch.setattr(models, "get_model", lambda name, weights: real(name, **options))
    options = {"init_weights": False} if name == "inception_v3" else {}
    arguments = (("input_size", None), ("weights", "IMAGENET1K_V1"))
    with torch.device("meta"):  # Shapes alone.
        network = networks.Network(f"torchvision.{name}", arguments).make((1, 8, 8), 7, 0)
        assert network(torch.zeros(2, 3, 8, 8)).shape == (2, 7)


def test_a_download_that_fails_says_where_to_put_the_file(path):
    with pytest.raises(SweepError, match=f"no route.*Save {WEIGHTS.url} as {path} on the worker"):
        trained(**PRETRAINED)


def test_a_download_is_kept_only_if_it_has_the_published_digest(monkeypatch, original, path):
    response = addinfourl(io.BytesIO(path.read_bytes()), Message(), WEIGHTS.url)
    path.unlink()
    monkeypatch.setattr(torch.hub, "urlopen", lambda _: response)
    with pytest.raises(SweepError, match="invalid hash value"):
        trained(**PRETRAINED)
    assert not [*path.parent.iterdir()]


def test_a_damaged_file_is_named(original, path):
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(SweepError, match=f"{path} does not hold the weights of {NAME}"):
        trained(**PRETRAINED)
