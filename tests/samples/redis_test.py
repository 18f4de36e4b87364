"""Usage: redis_test.py PROGRAM [TEST]...

Drives the Redis sample with redis-cli, redis-benchmark and plain connections.
"""

import os
import random
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

from servers import HOST, SampleTest, main, run, until

MIB = 1 << 20


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def reply(peer):
    """A status or an error keeps its first character, and is text."""
    line = peer.input.readline()
    assert line.endswith(b"\r\n"), line
    kind, rest = line[:1], line[1:-2]
    if kind in b"+-":
        return line[:-2].decode()
    if kind == b":":
        return int(rest)
    if rest == b"-1":
        return None
    if kind == b"*":
        return [reply(peer) for _ in range(int(rest))]
    return peer.input.read(int(rest) + 2)[:-2]


def ask(peer, *words):
    peer.send(encode(*words))
    return reply(peer)


class Redis(SampleTest):
    def setUp(self):
        self.start()
        self.peer = self.connect()
        self.where = ["-h", HOST, "-p", str(self.port)]

    def cli(self, *words, **options):
        return run("redis-cli", *self.where, *words, text=True, **options).stdout.strip()

    def blocked_on(self, *keys):
        """The server sends the PONG just before the client gets in line."""
        peer = self.connect()
        peer.send(encode("PING") + encode("BLPOP", *keys, 0))
        self.assertEqual(reply(peer), "+PONG")
        return peer

    def test_redis_cli_gets_the_answers_of_redis(self):
        for command, answer in [
            ("PING", "PONG"), ("ping hello", "hello"), ("GET k", ""), ("SeT k 41", "OK"),
            ("INCR k", "42"), ("get k", "42"), ("SET k 1 NX", ""), ("SET other 1 xx", ""),
            ("LPUSH l a b", "2"), ("RPUSH l c", "3"), ("BLPOP none l 1", "l\nb"), ("LPOP l", "a"),
            ("LLEN l", "1"), ("BLPOP none 0.01", ""), ("DEL k l none", "2"), ("DBSIZE", "0"),
        ]:
            self.assertEqual(self.cli(*command.split()), answer, command)
        self.assertIn("errors: 0, replies: 5000", self.cli("--pipe", input="INCR n\n" * 5000))

    def test_redis_benchmark_loses_no_increment_with_or_without_pipelining(self):
        for depth in [1, 16]:
            ended = run("redis-benchmark", *self.where, "-q", "-n", 1600, "-c", 10, "-P", depth,
                        "-t", "ping,set,get,incr,lpush,lpop", text=True)
            self.assertEqual(ended.stdout.count("requests per second"), 7, ended.stderr)
        self.assertEqual(self.cli("GET", "counter:__rand_int__"), "3200")

    def test_requests_mean_the_same_however_they_are_split(self):
        chance = random.Random(os.environ.get("WEFT_SEED", 1))
        values = [chance.randbytes(chance.choice([0, 1, 50, 20_000])) for _ in range(40)]
        stream = b"".join(encode("SET", "k", value) + b"get k\r\n" for value in values)
        with ThreadPoolExecutor() as pool:
            replies = pool.submit(lambda: [(reply(self.peer), reply(self.peer)) for _ in values])
            while stream:
                size = chance.choice([1, 2, 7, 3000])
                self.peer.send(stream[:size])
                stream = stream[size:]
            self.assertEqual(replies.result(), [("+OK", value) for value in values])

    def test_inline_commands_take_quotes_blank_lines_and_a_half_close(self):
        self.peer.send(b"\r\n*0\r\n  set\t'a b' \"x\\n\\\"y\"\nGET \"a b\"\r\necho ''\n")
        self.peer.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.peer.input.read(), b'+OK\r\n$4\r\nx\n"y\r\n$0\r\n\r\n')

    def test_a_bad_command_gets_an_error_and_the_connection_goes_on(self):
        ask(self.peer, "SET", "top", 2**63 - 1)
        ask(self.peer, "LPUSH", "list", "a")
        for words in [
            ["no\r\n+OK"], [""], ["GET"], ["GET", "a", "b"], ["GET", "list"], ["INCR", "list"],
            ["INCR", "top"], ["LPUSH", "top", "a"], ["BLPOP", "top", 0], ["SET", "k", "v", "EX"],
            *(["SET", "k", "v", "EX", time] for time in [0, -1, "x", 2**63 - 1]),
            *(["BLPOP", "k", time] for time in [-1, "nan", "inf", "1e300", ""]),
        ]:
            self.assertRegex(ask(self.peer, *words), "^-(ERR|WRONGTYPE) ", words)
        self.assertEqual(ask(self.peer, "DBSIZE"), 2)

    def test_malformed_or_oversized_input_gets_an_error_and_then_the_end(self):
        for request in [
            b"*x\r\n", b"*-2\r\n", b"*1\r\n:1\r\n", b"*1\r\n\r\n", b"*1\r\n$-1\r\n", b'GET "k\n',
            b"*1\r\n$1\r\nab\r\n", b"*65537\r\n", b"*1\r\n$%d\r\n" % (2**64 - 1), b"x" * 65537,
            encode("SET", "k", bytes(8 * MIB)), encode("DEL", *[bytes(MIB)] * 8),
        ]:
            peer = self.connect()
            peer.send(b"PING\r\n" + request)
            self.assertRegex(peer.input.read(), rb"\A\+PONG\r\n-ERR Protocol error: .*\r\n\Z")
            peer.close()
        value = bytes(8 * MIB - 100)
        self.assertTrue(ask(self.peer, "ECHO", value) == value)

    def test_keys_expire_without_being_asked_for_unless_they_are_set_again(self):
        self.peer.send(b"SET late 1 EX 1000\nSET kept 1 PX 20\nSET kept 2\n")
        self.peer.send(b"".join(encode("SET", key, 1, "PX", 30) for key in range(600)))
        self.assertEqual({reply(self.peer) for _ in range(603)}, {"+OK"})
        until(lambda: ask(self.peer, "DBSIZE") == 2)
        self.assertEqual([ask(self.peer, "GET", key) for key in ["late", "kept", 0]],
                         [b"1", b"2", None])

    def test_one_push_serves_several_blocked_clients(self):
        waiting = [self.blocked_on("a", "b", "a") for _ in range(5)]
        ask(self.peer, "LPUSH", "b", *range(5))
        self.assertCountEqual([reply(peer) for peer in waiting],
                              [[b"b", b"%d" % number] for number in range(5)])

    def test_clients_that_vanished_while_blocked_take_nothing(self):
        for round_, resets in enumerate([0, 1] * 50):
            gone = self.blocked_on("jobs")
            linger = struct.pack("ii", resets, 0)
            gone.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            if round_ % 4 < 2:
                ask(self.peer, "PING")  # Most likely, it is in line after this.
            gone.close()
            ask(self.peer, "LPUSH", "jobs", "job")
            self.assertEqual(ask(self.peer, "BLPOP", "jobs", 0), [b"jobs", b"job"])

    def test_timeouts_that_race_with_pushes_lose_no_element(self):
        def consume(peer):
            taken = []
            while (popped := ask(peer, "BLPOP", "jobs", 0.0001)) != [b"jobs", b"end"]:
                taken += popped[1:] if popped else []
            return taken

        jobs = [b"%d" % number for number in range(1000)]
        with ThreadPoolExecutor(4) as pool:
            consumers = [pool.submit(consume, self.connect()) for _ in range(4)]
            for job in jobs + [b"end"] * 4:
                ask(self.peer, "RPUSH", "jobs", job)
        self.assertCountEqual([job for each in consumers for job in each.result()], jobs)

    def test_a_subscriber_gets_messages_in_order_until_it_unsubscribes(self):
        listener = self.connect()
        self.assertEqual(ask(listener, "SUBSCRIBE", "news"), [b"subscribe", b"news", 1])
        self.assertRegex(ask(listener, "GET", "k"), "^-ERR")
        for number in range(100):
            self.assertEqual(ask(self.peer, "PUBLISH", "news", number), 1)
        listener.send(encode("UNSUBSCRIBE"))
        for number in range(100):
            self.assertEqual(reply(listener), [b"message", b"news", b"%d" % number])
        self.assertEqual(reply(listener), [b"unsubscribe", b"news", 0])
        self.assertEqual(ask(self.peer, "PUBLISH", "news", "late"), 0)
        self.assertIsNone(ask(listener, "GET", "k"))

    def test_redis_cli_subscribes_and_is_forgotten_when_it_goes(self):
        command = ["redis-cli", *self.where, "SUBSCRIBE", "news"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
            try:
                until(lambda: self.cli("PUBLISH", "news", "hello") == "1")
                said = [listener.stdout.readline().strip() for _ in range(6)]
            finally:
                listener.kill()
        self.assertEqual(said, ["subscribe", "news", "1", "message", "news", "hello"])
        until(lambda: ask(self.peer, "PUBLISH", "news", "hello") == 0)

    def test_a_subscriber_that_does_not_read_is_dropped_and_others_are_not(self):
        slow, quick = self.connect(), self.connect()
        for peer in [slow, quick]:
            ask(peer, "SUBSCRIBE", "news")
        for _ in range(100):
            receivers = ask(self.peer, "PUBLISH", "news", bytes(MIB))
            self.assertEqual(len(reply(quick)[2]), MIB)
            if receivers == 1:
                break
        self.assertEqual(receivers, 1)
        self.assertLess(len(slow.input.read()), 32 * MIB)

    def test_sigterm_ends_idle_blocked_and_subscribed_clients(self):
        blocked, subscribed = self.blocked_on("jobs"), self.connect()
        ask(subscribed, "SUBSCRIBE", "news")
        self.server.send_signal(signal.SIGTERM)
        self.assertRegex(blocked.input.read(), rb"\A(-UNBLOCKED .*\r\n)?\Z")
        self.assertEqual(subscribed.input.read() + self.peer.input.read(), b"")
        self.assertEqual(self.wait_for_exit(), b"")

    def test_a_bad_command_line_or_a_busy_port_is_named(self):
        self.check_refused(2, "ADDRESS is missing")
        self.check_refused(2, "unexpected --fast", "--fast")
        self.check_refused(1, "in use", f"{HOST}:{self.port}")


if __name__ == "__main__":
    main()
