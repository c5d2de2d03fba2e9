"""The package in a process of its own: signals, threads, forks, and a machine without drivers."""

import os
import subprocess
import sys
import textwrap

import pytest

# The gate is an event that holds up a queue, which makes a product last as long as a test likes.
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import gemmsmith as gs
a = np.ones((6, 6), "f4")

def gated_array():
    import pyopencl as cl
    queue = cl.CommandQueue.from_int_ptr(gs.get_context()._engine.queue)
    x = gs.to_device(a)
    (x @ x).wait()
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    return x @ x, lambda: gate.set_status(cl.command_execution_status.COMPLETE)

def interrupt_soon():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def output_of(program, **environment):
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_without_a_driver_the_import_works_and_the_first_use_says_what_to_install(tmp_path):
    program = """
        print(sorted({"torch", "jax", "tensorflow", "onnx", "pyopencl"} & set(sys.modules)))
        try:
            gs.matmul(a, a)
        except gs.NoDeviceError as error:
            print(error)
    """
    output = output_of(program, OCL_ICD_VENDORS=str(tmp_path))
    assert output.startswith("[]\nno OpenCL device found")
    assert "mesa-opencl-icd" in output


def test_a_child_forked_after_the_first_use_gets_errors_and_ends():
    program = """
        x, packed = gs.to_device(a), gs.pack(a)
        x @ packed
        if os.fork() == 0:
            context = x.context
            for use in (lambda: gs.matmul(a, a), lambda: x @ x, x.numpy, x.wait, gs.Context,
                        lambda: gs.to_device(a), lambda: gs.pack(a), context.trim):
                try:
                    use()
                except gs.ForkError as error:
                    print("spawn" in str(error))
            del x, packed, use
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), (x @ packed).numpy()[0, 0])
    """
    assert output_of(program).split() == ["True"] * 8 + ["7", "6.0"]


def test_a_child_forked_before_the_first_use_multiplies():
    program = """
        if os.fork() == 0:
            sys.exit(int(gs.matmul(a, a)[0, 0]))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(program) == "6\n"


def test_ctrl_c_ends_any_wait_for_the_device_while_other_threads_run():
    program = """
        x, open_gate = gated_array()
        for wait in (x.wait, x.numpy, lambda: gs.matmul(a, a), lambda: gs.to_device(a)):
            try:
                interrupt_soon()
                wait()
            except KeyboardInterrupt:
                print("interrupted")
        open_gate()
        print(x.numpy()[0, 0])
    """
    assert output_of(program).split() == ["interrupted"] * 4 + ["6.0"]


def test_ctrl_c_cancels_a_product_that_would_take_hours():
    program = """
        long = np.broadcast_to(np.float32(1), (512, 2**34))
        context = gs.Context(memory_limit=64 << 20)
        try:
            interrupt_soon()
            gs.matmul(long, long.T, device=context)
        except KeyboardInterrupt:
            print(gs.matmul(a, a, device=context)[0, 0])
    """
    assert output_of(program) == "6.0\n"


def test_a_signal_handler_that_multiplies_gets_an_error_and_no_deadlock():
    program = """
        x, open_gate = gated_array()
        signal.signal(signal.SIGINT, lambda *_: gs.matmul(a, a))
        try:
            interrupt_soon()
            x.wait()
        except gs.UnsupportedError as error:
            print(error)
        open_gate()
    """
    assert "a signal handler cannot use a device" in output_of(program)


@pytest.mark.parametrize("step", ["gs.matmul(a, a)", "x @ x"])
def test_the_interpreter_ends_while_a_daemon_thread_multiplies(step):
    program = f"""
        x = gs.to_device(a)
        {step}
        x.wait()
        def work():
            while True:
                {step}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("ending")
    """
    assert output_of(program) == "ending\n"
