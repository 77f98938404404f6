import pytest
import torch
import transformers

from tests.runners.python_suites.library import Library
from warpwatch import suite
from warpwatch.runners.python_suites.specs import spec_of
from warpwatch.runners.worker.builtin.architectures import PRESETS
from warpwatch.runners.worker.loading import load_suite
from warpwatch.settings.python_suite import BuiltinSuiteSettings, StackSettings


@pytest.fixture
def cases():
    def cases(builtin, **settings):
        settings = BuiltinSuiteSettings(name="suite", builtin=builtin, **settings)
        return load_suite(spec_of(settings, StackSettings()))

    with torch.enable_grad():  # The suites turn gradients off for their process.
        yield cases


def test_the_sweeps_have_all_105_shapes(cases):
    gemms = [name for name, _ in cases("skinny_gemm", preset="full")]

    assert (len(gemms), sum("strided" in name for name in gemms)) == (66, 32)
    assert len(cases("layernorm", preset="full")) == 39


def test_strided_shapes_reduce_across_memory(cases):
    def workload(builtin, name):
        case = cases(builtin)[name, None]
        return case.setup(**case.parameters)

    assert workload("skinny_gemm", "2x256x8").args[1].stride() == (8, 1)
    assert workload("skinny_gemm", "2x256x8-strided").args[1].stride() == (1, 256)
    assert workload("layernorm", "256x8").args[0].stride() == (1, 256)
    assert workload("layernorm", "256x8").metrics == {"N": 8, "Outputs": 256}


@pytest.mark.parametrize(
    ("preset", "model", "millions"),
    [
        ("full", "resnet50", 25.6),
        ("full", "bert-base", 109.5),
        ("full", "bert-large", 335.1),
        ("full", "llama", 1100.0),
        ("7b", "llama", 6738.4),
    ],
)
def test_models_have_their_published_sizes(preset, model, millions):
    architecture = PRESETS[preset][model]
    model_class = getattr(transformers, architecture.model_class)
    with torch.device("meta"):
        built = model_class(model_class.config_class(**architecture.config))

    assert sum(p.numel() for p in built.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)


def test_a_gpu_gets_every_model_in_two_dtypes_and_two_batches(cases, monkeypatch):
    monkeypatch.setattr(suite, "device", lambda: "cuda")

    found = cases("models")

    assert len(found) == 20
    assert {("llama-1b-decode-bf16", 32), ("bert-large-fp32", 1)} <= set(found)


def test_a_local_checkpoint_replaces_the_seeded_weights(cases, tmp_path):
    config = transformers.BertConfig(hidden_size=24, num_hidden_layers=1, intermediate_size=8)
    saved = transformers.BertModel(config).eval()
    saved.save_pretrained(tmp_path)

    case = cases("models", checkpoints={"bert-base": str(tmp_path)})["bert-small-fp32", 1]
    work = case.setup(**case.parameters)

    torch.testing.assert_close(work.function(*work.args)[0], saved(*work.args).last_hidden_state)


def test_models_and_sweeps_run_the_users_stack_or_say_that_they_do_not(tmp_path):
    settings = """
        [measure]
        max_waves = 2
        [gate]
        tolerance = 0.99
        smallest_change = 0.99
        [stack]
        model = "runtime:load"
        [[suite]]
        name = "models"
        builtin = "models"
        env = { OMP_NUM_THREADS = "1" }
        [[suite]]
        name = "gemm"
        builtin = "skinny_gemm"
        env = { OMP_NUM_THREADS = "1" }
    """
    runtime = """
        def load(module, inputs):
            for name, weight in module.named_parameters():
                if "down_proj" in name:
                    weight.mul_(SCALE)
            return module
    """
    files = {"warpwatch.toml": settings, "runtime.py": runtime.replace("SCALE", "1")}
    library = Library(tmp_path, files)
    library.commit({"runtime.py": runtime.replace("SCALE", "1.01")})

    report = library.run("-k", "batch=1 or 2x256x8")

    failing = {name for name, verdict in report.accuracy.items() if verdict != "passed"}
    assert failing == {"llama-small-prefill-fp32", "llama-small-decode-fp32"}
    assert len(report.accuracy) == 6
    assert report.case("resnet-small-fp32")["unit"] == "img/s"
    assert "set stack.gemm" in report.rates
    assert "set stack.model" not in report.rates
