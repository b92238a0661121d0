"""Times Orthant on one thread to the accuracies that the two best peers reach in about 1e7 evaluations.

It needs NumPy, SciPy, vegas, g++, libcubature and Cuba. Without --seeds it runs tests/suites/untuned.json.
"""

from __future__ import annotations

import argparse
import json
import math
import statistics
import subprocess
from pathlib import Path
from typing import Any

from grammar import Problem, generate_problem
from peers import PeerResult, run_peers

ROOT = Path(__file__).resolve().parents[3]
MAX_SECONDS = 1.0
MIN_TOLERANCE = 1e-12
SCHEDULE_SECONDS = 0.1  # The tolerance is tightened until a run takes this long.


def run_orthant(executable: Path, problem: Problem, tolerance: float, method: str = "auto") -> Any:
    command = [str(executable), "integrate", problem.formula, "--let=sq(t)=t^2", "--json", "--backend=cpu"]
    command += ["--threads=1", f"--rel={tolerance}", f"--max-time={MAX_SECONDS}", f"--method={method}"]
    command += [f"--over=x{i + 1}=0:1" for i in range(problem.dimension)]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout or "null")


def measure_seconds(executable: Path, problem: Problem, tolerance: float, method: str) -> float:
    """Return the least of up to three times, or infinity if the run does not converge."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.1:
        result = run_orthant(executable, problem, tolerance, method)
        times.append(result["seconds"]["total"] if result and result["status"] == "converged" else math.inf)
    return min(times)


def report_schedule(executable: Path, problem: Problem) -> None:
    """Print how much slower a looser tolerance can be, and `auto` than the best named method."""
    times: list[float] = []
    while len(times) < 9 and (not times or times[-1] < SCHEDULE_SECONDS):
        times.append(measure_seconds(executable, problem, 10.0 ** (-2 - len(times)), "auto"))
    finite_times = [seconds for seconds in times if seconds < math.inf]
    if not finite_times:
        print(f"{problem.name:32} does not reach 1e-2")
        return
    inversion = max(seconds / min(finite_times[k:]) for k, seconds in enumerate(finite_times))
    tolerance = 10.0 ** (-1 - len(finite_times))
    named_seconds = min(measure_seconds(executable, problem, tolerance, name) for name in ("cubature", "qmc", "vegas"))
    print(f"{problem.name:32} inversion {inversion:.2f}  auto/named at {tolerance:.0e} ", end="")
    print(f"{finite_times[-1] / named_seconds:.2f}", flush=True)


def compute_accuracy(peer: PeerResult, reference: Any) -> float:
    """Return the larger of the claimed and the true relative error. The reference's own error favours the peer."""
    true_error = abs(peer.value - reference["value"]) - reference["error"] if reference["error"] else 0
    return float(max(max(peer.error, true_error) / abs(peer.value), MIN_TOLERANCE))


def compute_speedup(executable: Path, problem: Problem, peer: PeerResult, accuracy: float) -> float:
    """Return the peer's time over Orthant's. If Orthant does not converge, the error is assumed to fall as 1/time."""
    result = run_orthant(executable, problem, accuracy)
    seconds = result["seconds"]["total"]
    if result["status"] != "converged":
        seconds *= max(1, (result["error"] or abs(peer.value)) / abs(peer.value) / accuracy)
    return float(peer.seconds / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, default=ROOT / "build/bin/orthant")
    parser.add_argument("--cuba-prefix", type=Path, default=Path("/usr"))
    parser.add_argument("--seeds", type=int, nargs=2, metavar=("FIRST", "COUNT"))
    parser.add_argument("--schedule", action="store_true", help="compare tolerances and methods instead of peers")
    arguments = parser.parse_args()
    if arguments.seeds:
        problems = [generate_problem(arguments.seeds[0] + k) for k in range(arguments.seeds[1])]
    else:
        cases = json.loads((ROOT / "tests/suites/untuned.json").read_text())
        problems = [Problem(case["id"], case["f"], len(case["over"])) for case in cases]
    if arguments.schedule:
        for problem in problems:
            report_schedule(arguments.executable, problem)
        return
    speedups = []
    for problem in problems:
        peers = run_peers(problem, arguments.cuba_prefix)
        reference = run_orthant(arguments.executable, problem, MIN_TOLERANCE)
        ranked = sorted(((compute_accuracy(peer, reference), peer) for peer in peers), key=lambda pair: pair[0])
        speedup, name, accuracy = min(
            (compute_speedup(arguments.executable, problem, peer, accuracy), peer.name, accuracy)
            for accuracy, peer in ranked[:2]
        )
        speedups.append(speedup)
        print(f"{problem.name:32} {name:11} {accuracy:8.1e} {speedup:8.2f}x", flush=True)
    print(
        f"geometric mean {statistics.geometric_mean(speedups):.1f}x, worst {min(speedups):.2f}x, "
        f"{sum(speedup < 2 for speedup in speedups)} of {len(speedups)} under 2x"
    )


if __name__ == "__main__":
    main()
