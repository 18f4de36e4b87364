"""Starts servers for the samples' tests, on loopback and on ports that the system picks."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest

PATIENCE = 60  # Seconds. Only a failing test waits this long.
HOST = "127.0.0.1"
# A busy machine can stall any worker, so these reports say nothing about a sample.
STALL_REPORT = re.compile(rb"^weft: stall: .*\n(    .*\n)*", re.M)


def run(*command, **options):
    """Runs a client to its end."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run([str(word) for word in command], capture_output=True, timeout=PATIENCE,
                          check=False, **options)


def until(condition):
    """Polls for a change in a server that sends no word of it."""
    end = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError("the condition never held")
        time.sleep(0.005)


class Peer:
    """A plain connection."""

    def __init__(self, connection):
        self.socket = connection
        self.input = connection.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)

    def close(self):
        self.input.close()
        self.socket.close()


class SampleTest(unittest.TestCase):
    """Each test has a server of its own, which must stop cleanly on SIGTERM afterwards."""

    program = ""

    def start(self, *arguments):
        self.errors = tempfile.TemporaryFile()
        self.addCleanup(self.errors.close)
        self.server = subprocess.Popen([self.program, f"{HOST}:0", *map(str, arguments)],
                                       stdout=subprocess.PIPE, stderr=self.errors, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.addCleanup(self.stop)
        self.port = int(self.server.stdout.readline().rpartition(":")[2])

    def stop(self):
        """Gives what the server wrote to standard error."""
        self.server.send_signal(signal.SIGTERM)
        return self.wait_for_exit()

    def wait_for_exit(self):
        status = self.server.wait(PATIENCE)
        self.errors.seek(0)
        said = self.errors.read()
        self.assertEqual(status, 0, said)
        return STALL_REPORT.sub(b"", said)

    def connect(self):
        peer = Peer(socket.create_connection((HOST, self.port), PATIENCE))
        peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.addCleanup(peer.close)
        return peer

    def connect_and_send(self, data):
        """The server finds `data` there when it accepts, so no deadline of its can come first."""
        self.server.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.server.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            peer = self.connect()
            peer.send(data)
        finally:
            self.server.send_signal(signal.SIGCONT)
        return peer

    def curl(self, *arguments, **options):
        return run("curl", "--disable", "--noproxy", "*", "-sS", *arguments, **options)

    def check_wrk(self, url):
        def is_answered_within_a_second():
            said = run("wrk", "-t1", "-c16", "-d1s", f"--timeout={PATIENCE}s", url,
                       text=True).stdout
            self.assertRegex(said, r"\b\d+ requests in")
            self.assertIsNone(re.search("Socket errors|Non-2xx", said), said)
            return " 0 requests in" not in said

        # wrk stops by the clock, and a busy machine can hold a server up for that long.
        until(is_answered_within_a_second)

    def check_refused(self, status, complaint, *arguments):
        ended = run(self.program, *arguments, text=True)
        self.assertEqual(ended.returncode, status, ended.stderr)
        self.assertIn(complaint, ended.stderr)


def main():
    """Runs the calling module's tests on the program that the first argument names."""
    SampleTest.program = sys.argv.pop(1)
    unittest.main()
