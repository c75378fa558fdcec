"""Measuring a paper's experiments on this machine. Data and models load when first needed."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from trustbook.measuring import parallel_seeds
from trustbook.measuring.allocator import keep_freed_memory
from trustbook.measuring.cost import Cost, summed
from trustbook.measuring.environment import describe_environment, peak_gpu_memory_mb, peak_memory_mb
from trustbook.measuring.experiment import Experiment, Prepared
from trustbook.measuring.fingerprint import Code
from trustbook.measuring.measurement import Measurement
from trustbook.measuring.memory import advising_on_memory
from trustbook.measuring.paper import Paper
from trustbook.measuring.precision import precision_name
from trustbook.measuring.record import Provenance
from trustbook.measuring.resolving import Resolved
from trustbook.measuring.resume import NOWHERE, Checkpoints, resuming
from trustbook.measuring.same_code import source_of
from trustbook.measuring.seeds import checkpoint_of, run_seeds

# Files are read as each paper is first run, so that this is the code that was imported.
_running = Code()


class Measurer:
    def __init__(self, paper: Paper, resolved: Resolved, device: torch.device) -> None:
        self._paper, self._device = paper, device
        self._config, self._own_data = resolved.config, resolved.own_data
        self._unclaimed_seconds = 0.0  # spent loading, and charged to the next experiment
        _running.imported_by(f"{paper.package}.{own}" for own in ("experiments", "own_data"))

    @cached_property
    def prepared(self) -> Prepared:
        started = time.perf_counter()
        if self._device.type == "cpu":
            keep_freed_memory()
        elif self._device.type == "cuda":
            # TF32 rounds a convolution's inputs. Only `full` has no CPU's figures to match.
            torch.backends.cudnn.allow_tf32 = self._config.profile == "full"
        with advising_on_memory(self._paper, self._config):
            if own := self._own_data:
                module = self._paper.module("own_data")
                prepared = module.prepare(self._config, self._device, own.reading)
            else:
                prepared = self._paper.module("inputs").prepare(self._config, self._device)
        self._unclaimed_seconds += time.perf_counter() - started
        return prepared

    def environment(self) -> dict[str, Any]:
        return describe_environment(self.prepared.device, precision_name(self.prepared))

    def code_of(self, experiment: str) -> str:
        return self._paper.code_of(experiment, _running, bool(self._own_data)).digest

    def measure(
        self,
        experiment: Experiment,
        seeds: Sequence[int],
        method: Mapping[str, Any],
        edited: Sequence[str] = (),
    ) -> Measurement:
        """Seeds of an `edited` method are neither loaded from `resume_dir` nor kept there."""
        name, prepared, started = experiment.__name__, self.prepared, time.perf_counter()
        code, functions = self.code_of(name), {name: experiment, **method}
        saved = NOWHERE if edited else self._checkpoints(name, code)
        shared = self._input_checkpoints
        if name in self._paper.parallel_seeds and len(seeds) > 1 and parallel_seeds.suits(prepared):
            done = [seed for seed in seeds if saved.load(checkpoint_of(seed))]
            experiment = parallel_seeds.ParallelSeeds(experiment, seeds, done)
        with advising_on_memory(self._paper, self._config), resuming(saved, shared):
            found = run_seeds(experiment, prepared, seeds, method, saved)
        seconds = time.perf_counter() - started + self._unclaimed_seconds
        self._unclaimed_seconds = 0
        here = self._cost_of(seconds)
        here.peak_memory_mb += round(getattr(experiment, "extra_memory_mb", 0))
        provenance = Provenance(
            code=code,
            seeds=list(seeds),
            **dict(summed([here, *saved.recalled.values()])),
            reused_seeds=found.reused,
            edited=list(edited),
            sources={step: source_of(functions[step]) for step in edited},
        )
        return Measurement(found.rows, found.exhibits, provenance)

    def _cost_of(self, seconds: float) -> Cost:
        return Cost(
            seconds=seconds,
            peak_memory_mb=round(peak_memory_mb()),
            peak_gpu_memory_mb=peak_gpu_memory_mb(self.prepared.device),
            environment=self.environment(),
        )

    @cached_property
    def _input_checkpoints(self) -> Checkpoints:
        """Any experiment may be the one that computes them, so all the paper's code counts."""
        if not self._config.resume_dir:
            return NOWHERE
        package = self._paper.package
        modules = (f"{package}.{own}" for own in ("experiments", "inputs", "own_data"))
        code = _running.fingerprint(*modules, parameters=f"{package}.config.Config")
        return self._checkpoints("inputs", code.digest)

    def _checkpoints(self, name: str, code: str) -> Checkpoints:
        if not self._config.resume_dir:
            return NOWHERE
        parent = Path(self._config.resume_dir).expanduser() / self._paper.name
        return Checkpoints.under(parent, name, code, self.prepared, self._cost_of)
