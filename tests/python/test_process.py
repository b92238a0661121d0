"""Progress, signals, threads, child processes and the desktop app."""

from __future__ import annotations

import math
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from assertions import assert_converged_to

import orthant

# A run that only a stop can end within the timeout.
ENDLESS_RUN: dict[str, Any] = {
    "integrand": "sin(x*y+z) + cos(x*z+y) + x*y*z < 1.4",
    "over": {"x,y,z": (0, 1)},
    "rel": 1e-14,
    "max_time": 600,
    "threads": 1,
}
TIMEOUT_SECONDS = 120
PROGRAM_DIRECTORY = Path(orthant.__file__).parents[2] / "bin"


def run_script(script: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", f"import orthant\nENDLESS_RUN = {ENDLESS_RUN}\n{script}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)


def test_progress_receives_estimates_and_can_stop_the_run() -> None:
    results: list[orthant.Result] = []

    def stop_after_two_reports(result: orthant.Result) -> bool | None:
        results.append(result)
        return None if len(results) < 2 else False

    result = orthant.integrate(**ENDLESS_RUN, progress=stop_after_two_reports)
    assert [entry.status for entry in results] == ["running", "running"]
    assert result.status == "cancelled"
    assert result.evaluations >= results[1].evaluations >= results[0].evaluations


def test_exception_of_progress_reaches_the_caller() -> None:
    with pytest.raises(ZeroDivisionError):
        orthant.integrate(**ENDLESS_RUN, progress=lambda _: 1 / 0)


@pytest.mark.parametrize(
    "options",
    [
        "{}",
        "{'sweep': {'a': [1, 2]}}",
        "{'integrand': lambda x, y, z: math.sin(9 * x * y + z) < 0.3, 'over': [(0, 1)] * 3}",
    ],
)
def test_sigint_raises_keyboard_interrupt_and_leaves_the_package_usable(options: str) -> None:
    process = run_script(f"""
import math, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
for _ in range(2):
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        orthant.integrate(**ENDLESS_RUN | {options})
    except KeyboardInterrupt:
        print(orthant.integrate("1", [(0, 1)]).status)
""")
    assert (process.stdout, process.stderr) == ("converged\n" * 2, "")


def test_signal_handler_runs_and_decides_whether_the_run_ends() -> None:
    signal_numbers = []

    def raise_on_second_signal(signal_number: int, _: Any) -> None:
        signal_numbers.append(signal_number)
        if len(signal_numbers) == 2:
            raise TimeoutError
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

    previous_handler = signal.signal(signal.SIGINT, raise_on_second_signal)
    try:
        with pytest.raises(TimeoutError):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            orthant.integrate(**ENDLESS_RUN)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def test_threads_integrate_concurrently() -> None:
    def integrate_power(power: int) -> orthant.Result:
        return orthant.integrate(lambda x: x**power, (0, 1), trace=power % 2 == 0)

    with ThreadPoolExecutor(4) as executor:
        for power, result in enumerate(executor.map(integrate_power, range(40))):
            assert_converged_to(result, 1 / (power + 1))


def test_black_box_runs_on_the_calling_thread() -> None:
    thread_ids = set()

    def record_thread(x: Any, y: Any) -> Any:
        thread_ids.add(threading.get_ident())
        return x * y

    orthant.integrate(record_thread, [(0, 1), (0, 1)], trace=False, method="qmc", rel=1e-3)
    assert thread_ids == {threading.get_ident()}


def test_daemon_threads_do_not_disturb_the_exit() -> None:
    process = run_script("""
import math, threading
black_box = {'integrand': lambda x, y, z: math.sin(9 * x * y + z) < 0.3, 'over': [(0, 1)] * 3}
for options in ({}, black_box):
    is_running = threading.Event()
    options = ENDLESS_RUN | options | {'progress': lambda _, event=is_running: event.set()}
    threading.Thread(target=orthant.integrate, kwargs=options, daemon=True).start()
    is_running.wait()
""")
    assert (process.returncode, process.stderr) == (0, "")


def integrate_on_two_threads(scale: int) -> orthant.Result:
    return orthant.integrate(lambda x: np.cos(scale * np.prod(x)), [(0, 1)] * 6, method="qmc", rel=1e-6, threads=2)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_child_processes_after_the_parent_has_used_its_threads(start_method: str) -> None:
    expected = [integrate_on_two_threads(scale) for scale in (1, 2)]
    assert all(result.evaluations > 50_000 for result in expected)
    with multiprocessing.get_context(start_method).Pool(2) as pool:
        results = pool.map_async(integrate_on_two_threads, (1, 2)).get(TIMEOUT_SECONDS)
        with pytest.raises(orthant.InputError, match="operator is missing"):
            pool.apply_async(orthant.integrate, ("2x", [(0, 1)])).get(TIMEOUT_SECONDS)
    assert [result.value for result in results] == [result.value for result in expected]


@pytest.fixture
def remove_sanitizer_preload(monkeypatch: pytest.MonkeyPatch) -> None:
    """A sanitized program has its own runtime, which conflicts with the one preloaded for the interpreter."""
    monkeypatch.delenv("LD_PRELOAD", raising=False)


@pytest.mark.skipif(not (PROGRAM_DIRECTORY / "orthant").exists(), reason="the command line is not built")
@pytest.mark.usefixtures("remove_sanitizer_preload")
def test_explore_writes_a_problem_that_has_the_same_integral(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    program = tmp_path / "integrate"
    program.write_text(f'#!/bin/sh\nexec "{PROGRAM_DIRECTORY}/orthant" integrate "$@"\n')
    program.chmod(0o755)
    result = orthant.integrate(lambda x, a: a * np.interp(x, [0, 1, 2], [1, 3, 0]), (0, 2), parameters={"a": 2})
    process = result.explore(program=program, options=["--output", str(tmp_path / "result.json")])
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert f'"value": {result.value!r},' in (tmp_path / "result.json").read_text()


@pytest.mark.skipif(not (PROGRAM_DIRECTORY / "orthant-gui").exists(), reason="the app is not built")
@pytest.mark.usefixtures("remove_sanitizer_preload")
def test_explore_opens_the_app(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    options = ["--view", "convergence", "--figure", str(tmp_path / "figure.png")]
    assert orthant.explore(lambda x, y: np.sin(x * y), [(0, 1), (0, 1)], options=options).wait(TIMEOUT_SECONDS) == 0
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_explore_refuses_a_black_box_and_a_missing_program() -> None:
    with pytest.raises(orthant.TraceError, match="to a float"):
        orthant.explore(lambda x: math.exp(x), (0, 1))
    with pytest.raises(orthant.TraceError, match="to a float"):
        orthant.integrate(lambda x: math.exp(x), (0, 1)).explore()
    with pytest.raises(FileNotFoundError, match="pass program"):
        orthant.explore("x0", (0, 1), program="missing-program")


def test_examples_of_the_manual_run() -> None:
    root = Path(__file__).parents[2]
    text = (root / "README.md").read_text() + (root / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(blocks) > 3
    namespace: dict[str, Any] = {}
    for block in blocks:
        exec(block, namespace)
