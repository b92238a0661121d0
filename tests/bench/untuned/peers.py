"""Runs each peer on one thread with a fixed number of evaluations."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import scipy.stats
import vegas
from grammar import Problem

EVALUATION_COUNT = 10**7
COVERAGE_FACTOR = 2.58  # 99%, as for Orthant's error bars.
SCRAMBLING_COUNT = 10
SOBOL_BATCH_SIZE = 2**14  # It keeps NumPy's temporaries in cache.
NUMPY_FUNCTIONS = {name: getattr(numpy, name) for name in ("exp", "log", "sqrt", "cos", "abs")}
NUMPY_FUNCTIONS |= {"max": numpy.maximum, "sq": numpy.square}

COMPILED_PEERS = """
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cuba.h>
#include <cubature.h>
using std::abs;
static double sq(double t) { return t * t; }
static double max(double a, double b) { return std::max(a, b); }
static double f(const double* x) {
  const double value = FORMULA;
  return std::isfinite(value) ? value : 0;
}
static int for_cuba(const int*, const double* x, const int*, double* y, void*) { return *y = f(x), 0; }
static int for_cubature(unsigned, const double* x, void*, unsigned, double* y) { return *y = f(x), 0; }
extern "C" void run(int peer, int d, int budget, double* out) {
  int regions, count, fail;
  double low[20] = {}, high[20], probability;
  std::fill_n(high, d, 1);
  setenv("CUBACORES", "0", 1);
  if (peer == 0) Cuhre(d, 1, for_cuba, 0, 1, 1e-12, 0, 0, 0, budget, 0, 0, 0, &regions, &count, &fail, out, out + 1,
                       &probability);
  if (peer == 1) Vegas(d, 1, for_cuba, 0, 1, 1e-12, 0, 0, 1, 0, budget, 20000, 20000, 1000, 0, 0, 0, &count, &fail, out,
                       out + 1, &probability);
  if (peer == 2) hcubature(1, for_cubature, 0, d, low, high, budget, 0, 1e-12, ERROR_INDIVIDUAL, out, out + 1);
}
"""


@dataclass(frozen=True)
class PeerResult:
    name: str
    value: float
    error: float
    seconds: float


def make_numpy_integrand(problem: Problem) -> Callable[[Any], Any]:
    code = compile(problem.formula, problem.name, "eval")
    return lambda x: eval(code, NUMPY_FUNCTIONS | {f"x{i + 1}": x[:, i] for i in range(problem.dimension)})


def run_sobol(problem: Problem) -> tuple[float, float]:
    integrand = make_numpy_integrand(problem)
    means = []
    for seed in range(SCRAMBLING_COUNT):
        engine = scipy.stats.qmc.Sobol(problem.dimension, seed=seed)
        batches = (engine.random(SOBOL_BATCH_SIZE) for _ in range(2**20 // SOBOL_BATCH_SIZE))
        means.append(numpy.mean([integrand(batch).mean() for batch in batches]))
    factor = scipy.stats.t.ppf(0.995, SCRAMBLING_COUNT - 1)
    return float(numpy.mean(means)), float(factor * scipy.stats.sem(means))


def run_lepage(problem: Problem) -> tuple[float, float]:
    integrand = vegas.lbatchintegrand(make_numpy_integrand(problem))
    integrator = vegas.Integrator([[0, 1]] * problem.dimension)
    integrator(integrand, nitn=5, neval=EVALUATION_COUNT // 50)
    result = integrator(integrand, nitn=5, neval=EVALUATION_COUNT * 9 // 50)
    return result.mean, COVERAGE_FACTOR * result.sdev


def compile_peers(problem: Problem, cuba_prefix: Path) -> ctypes.CDLL:
    variables = [f"-Dx{i + 1}=x[{i}]" for i in range(problem.dimension)]
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        command = ["g++", "-xc++", "-", "-O3", "-march=native", "-shared", "-fPIC", f"-o{library.name}", *variables]
        command += [f"-I{cuba_prefix}/include", f"-L{cuba_prefix}/lib", f"-Wl,-rpath,{cuba_prefix}/lib"]
        source = COMPILED_PEERS.replace("FORMULA", problem.formula)
        subprocess.run([*command, "-lcuba", "-lcubature"], input=source, text=True, check=True)
        return ctypes.CDLL(library.name)


def run_peers(problem: Problem, cuba_prefix: Path) -> list[PeerResult]:
    library = compile_peers(problem, cuba_prefix)

    def run_compiled(peer_index: int, error_factor: float) -> tuple[float, float]:
        out = (ctypes.c_double * 2)()
        library.run(peer_index, problem.dimension, EVALUATION_COUNT, out)
        return out[0], error_factor * out[1]

    peers = {
        "Cuhre": partial(run_compiled, 0, 1),
        "Cuba Vegas": partial(run_compiled, 1, COVERAGE_FACTOR),
        "hcubature": partial(run_compiled, 2, 1),
        "vegas": partial(run_lepage, problem),
        "Sobol": partial(run_sobol, problem),
    }
    results = []
    for name, run_peer in peers.items():
        start_time = time.process_time()
        value, error = run_peer()
        results.append(PeerResult(name, value, error, time.process_time() - start_time))
    return results
