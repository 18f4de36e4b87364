"""Usage: echo_sample_test.py PROGRAM. Drives the echo sample on loopback."""

import contextlib
import random
import resource
import socket
import subprocess
import sys
import threading
import unittest
from typing import IO

CONNECTIONS = 5000
BLOCK = random.Random(1).randbytes(1 << 20)
BLOCKS = 1024


def block(number: int) -> bytes:
    return number.to_bytes(8, "big") + BLOCK[8:]


def send_stream(sink: IO[bytes]) -> None:
    with sink:
        for number in range(BLOCKS):
            sink.write(block(number))


class Echo(unittest.TestCase):
    def setUp(self) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        server = subprocess.Popen([sys.argv[1], "127.0.0.1:0"], stdout=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        assert server.stdout
        self.port = int(server.stdout.readline().rpartition(":")[2])

    def test_a_gigabyte_from_socat_comes_back_intact(self) -> None:
        command = ["socat", "-t", "60", "-b", "32768", "-", f"TCP:127.0.0.1:{self.port}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as socat:
            assert socat.stdout
            sender = threading.Thread(target=send_stream, args=[socat.stdin], daemon=True)
            sender.start()
            wrong = [n for n in range(BLOCKS) if socat.stdout.read(len(BLOCK)) != block(n)]
            rest = socat.stdout.read()
            sender.join()
        self.assertEqual((wrong, rest, socat.returncode), ([], b"", 0))

    def test_five_thousand_connections_are_held_at_once(self) -> None:
        if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < CONNECTIONS + 100:
            self.skipTest("the hard limit on open files is too low")
        with contextlib.ExitStack() as stack:
            clients = [
                stack.enter_context(socket.create_connection(("127.0.0.1", self.port)))
                for _ in range(CONNECTIONS)
            ]
            for _ in range(2):
                for number, client in enumerate(clients):
                    client.sendall(b"%5d" % number)
                for number, client in enumerate(clients):
                    self.assertEqual(client.recv(5, socket.MSG_WAITALL), b"%5d" % number)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
