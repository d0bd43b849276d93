import subprocess
import sys
import xml.dom.minidom
from random import Random

import pytest

from bench import ROOT, chart, data, jobs, ours, publish, reference, runner
from bench.device import Device
from bench.layers import survey
from bench.random_cases import random_cases
from bench.results import Result, Run

SMALL_CASES = {
    "gemm_thin": [jobs.sized_gemm([33, 7, 50], "TN")],
    "conv": [jobs.Conv("small", 2, 5, (9, 8), 7, (3, 2), (2, 1), (1, 0), (1, 2), 1)],
    "pool": [jobs.Pool("small", "max", 2, 3, (9, 8), (3, 3), (2, 2), (1, 1))],
}
SMALL_JOBS = [job for job in jobs.jobs_of(SMALL_CASES) if job.kind == "f32" and job.layout != "NHWC"]


def run(job, exact_samples):
    with runner.fresh_tuning_store():
        return runner.Runner(Device(), [], exact_samples, {}, exhaustive=False, other_ways=True).run(job)


@pytest.mark.parametrize("job", SMALL_JOBS, ids=lambda job: f"{job.section} {job.direction}")
def test_each_kind_of_job_is_timed_and_right(job):
    result = run(job, reference.exact_samples)
    assert result.failure == ""
    assert result.seconds > 0


def test_the_loop_in_c_repeats_a_call_with_its_arguments():
    device, job = Device(), SMALL_JOBS[0]
    prepared = ours.prepare(device, job)
    repeat = prepared.call.repeating()
    device.poison(job, prepared.output)
    repeat(2)
    assert data.relative_error(device.sample(job, prepared.output), reference.exact_samples(job)) < 1e-6


def test_a_wrong_result_earns_no_ratio():
    result = run(SMALL_JOBS[1], lambda job: 1.0001 * reference.exact_samples(job))
    assert "wrong result" in result.failure
    assert result.ratios == {}


def test_the_command_writes_json_that_loads(tmp_path):
    options = "--sections", "gemm_thin", "host_cost", "--types", "f32", "--cases", "256x*", "--no-peers"
    subprocess.run([sys.executable, "-m", "bench", *options, "--json", tmp_path / "run"], cwd=ROOT, check=True)
    loaded = Run.load(tmp_path / "run")
    assert [result.case for result in loaded.results] == ["256x256x256-NT"]
    assert len(loaded.latencies) == 4


def test_tables_and_chart_give_the_geometric_mean_and_the_worst_case():
    results = [
        Result("conv", name, "f32", "NCHW", "weights", 1, 1, 1.0, 1e-7, "", {"cuDNN": seconds}, {"cuDNN": 2e-7})
        for name, seconds in [("a", 0.5), ("b", 8.0)]
    ]
    made = Run("A <GPU>", "1", "bench", 1e9, results)
    assert "| Convolution WrW | 2.00x (0.50x) |" in publish.markdown(made)
    drawn = xml.dom.minidom.parseString(chart.draw(made.device, publish.headline(made)))
    assert len(drawn.getElementsByTagName("circle")) == 2


def test_random_layers_are_repeatable_and_include_the_awkward_ones():
    layers = random_cases(100, seed=1)["conv"]
    assert layers[:10] == random_cases(10, seed=1)["conv"]
    assert any(layer.n == 1 and layer.c % 2 for layer in layers)


def test_the_survey_times_each_layer_that_it_draws():
    layers = [survey.random_layer(Random(seed), 0.1) for seed in (0, 1)]
    rates = survey.bandwidths(layers)
    assert [layer.split()[:3] for layer in rates] == [layer.split()[:3] for layer in layers]
