"""Usage: http_test.py PROGRAM [TEST]...

Drives the HTTP sample with curl, wrk and plain connections.
"""

import os
import random
import re
import select
import signal
import socket
from http.client import parse_headers

from servers import HOST, SampleTest, main, until

MIB = 1 << 20
HELLO = b"Hello, world!\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"


def head(target=b"/", fields=b"", method=b"GET"):
    return b"%s %s HTTP/1.1\r\nHost: test\r\n%s\r\n" % (method, target, fields)


def post(fields):
    return head(b"/echo", fields, b"POST")


def response(peer, has_body=True):
    status = int(peer.input.readline().split()[1])
    length = int(parse_headers(peer.input).get("Content-Length", 0))
    return status, peer.input.read(length if has_body else 0)


class Http(SampleTest):
    def start(self, *arguments):
        super().start(*arguments)
        self.url = f"http://{HOST}:{self.port}"

    def test_curl_gets_each_route_over_one_connection(self):
        self.start()
        paths = ["/", "/?a=b", "/delay/1", "/delay/x", "/missing", "/echo"]
        said = self.curl("-w", "%{stderr}%{http_code}/%{num_connects} ",
                         *(self.url + path for path in paths))
        self.assertEqual(said.stderr, b"200/1 200/0 200/0 400/0 404/0 405/0 ")
        self.assertTrue(said.stdout.startswith(HELLO * 2))
        self.assertEqual(self.curl("--http1.0", self.url).stdout, HELLO)

    def test_curl_posts_bodies_up_to_the_limit(self):
        self.start()
        body = random.Random(1).randbytes(MIB)
        for field in ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"]:
            command = ["-H", field, "--expect100-timeout", 1000, "--data-binary", "@-",
                       self.url + "/echo"]
            self.assertTrue(self.curl(*command, input=body).stdout == body, field)
            self.assertRegex(self.curl(*command, input=body + b"!").stdout[:99], b"^413", field)

    def test_wrk_gets_no_error_and_nothing_is_logged_by_default(self):
        self.start()
        self.check_wrk(self.url)
        self.assertEqual(self.stop(), b"")

    def test_pipelined_requests_mean_the_same_however_they_are_split(self):
        self.start()
        chance = random.Random(os.environ.get("WEFT_SEED", 1))
        requests = (head(method=b"HEAD") + post(b"Content-Length: 3\r\n") + b"abc\r\n"
                    + post(CHUNKED) + b"2;x=y\r\nde\r\n1\r\nf\r\n0\r\nLate: field\r\n\r\n"
                    + post(CHUNKED) + b"1\r\ng\r\n0\r\n\r\n" + head())
        peer, other = self.connect(), self.connect()
        for sizes in [[1], [len(requests)], *[[1, 2, 3, 5, 20, 60]] * 10]:
            rest = requests
            while rest:
                size = chance.choice(sizes)
                peer.send(rest[:size])
                rest = rest[size:]
                other.send(head())  # Gives the server time to read that piece by itself.
                response(other)
            self.assertEqual([response(peer, index > 0) for index in range(5)],
                             [(200, body) for body in [b"", b"abc", b"def", b"g", HELLO]])

    def test_a_bad_request_gets_one_error_and_then_the_end(self):
        self.start()
        for status, request in [
            (400, b"nonsense\r\n\r\n"), (400, b"GET / HTTP/1.1\r\n\r\n"),
            (400, head(fields=b"Host: other\r\n")), (400, post(b"Content-Length: -1\r\n")),
            (400, post(b"Content-Length: 1\r\nContent-Length: 2\r\n")),
            (400, post(b"Content-Length: 5\r\n" + CHUNKED) + b"0\r\n\r\n"),
            (400, post(b"Transfer-Encoding: gzip\r\n")), (400, post(CHUNKED) + b"x\r\n"),
            (413, post(b"Content-Length: 99999999999\r\n")), (431, head(b"/" * 20_000)),
            (431, head(fields=b"A: b\r\n" * 4000)), (431, post(CHUNKED) + b"1;" + b"x" * 20_000),
        ]:
            peer = self.connect()
            peer.send(head(method=b"HEAD") + request + head())
            self.assertEqual(response(peer, has_body=False)[0], 200)
            self.assertEqual((response(peer)[0], peer.input.read()), (status, b""), request[:99])
            peer.close()

    def test_an_idle_connection_is_closed_without_a_response(self):
        self.start("--idle", 20)
        self.assertEqual(self.connect().input.read(), b"")

    def test_a_request_that_trickles_in_runs_out_of_time(self):
        self.start("--timeout", 100)
        peer = self.connect()
        peer.send(b"GET /")
        while not select.select([peer.socket], [], [], 0.01)[0]:
            peer.send(b"a")
        self.assertEqual(response(peer)[0], 408)

    def test_a_slow_handler_is_cancelled_and_the_connection_goes_on(self):
        self.start("--timeout", 200)
        peer = self.connect()
        peer.send(head(b"/delay/3600000") + head())
        self.assertEqual([response(peer)[0], response(peer)[0]], [503, 200])

    def test_a_client_that_takes_no_responses_is_dropped(self):
        self.start("--timeout", 200)
        peer = self.connect()
        request = post(b"Content-Length: %d\r\n" % MIB) + bytes(MIB)
        with self.assertRaises(ConnectionError):
            until(lambda: peer.send(request))  # It never holds.

    def test_it_serves_its_metrics_and_its_tasks(self):
        self.start()
        self.assertRegex(self.curl(self.url + "/metrics").stdout, rb"(?m)^# TYPE weft_\w+ counter$")
        self.assertIn(b"routes.hpp", self.curl(self.url + "/tasks").stdout)

    def test_the_log_gives_each_request_an_id_and_keeps_its_text_printable(self):
        self.start("--log")
        peer = self.connect()
        peer.send(head(b"/\x9b31m\\{}%s\xff") + head(b"/delay/1"))
        self.assertEqual([response(peer)[0], response(peer)[0]], [404, 200])
        lines = re.sub(rb" 127\S+", b"", self.stop()).splitlines()
        self.assertEqual(lines, [rb"[1] GET /\x9b31m\x5c{}%s\xff 404 Not Found",
                                 b"[2] sleeping for 1 ms", b"[2] GET /delay/1 200 OK"])

    def test_sigterm_closes_idle_connections_and_lets_a_request_finish(self):
        self.start("--timeout", 3_600_000, "--idle", 3_600_000)
        idle, busy = self.connect(), self.connect()
        busy.send(post(b"Content-Length: 2\r\nExpect: 100-continue\r\n"))
        self.assertEqual(response(busy)[0], 100)
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(idle.input.read(), b"")
        busy.send(b"ok")
        self.assertEqual((response(busy), busy.input.read()), ((200, b"ok"), b""))
        busy.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.wait_for_exit(), b"")

    def test_a_bad_option_is_named(self):
        for value in [["0"], ["-1"], ["1s"], ["99999999999"], []]:
            self.check_refused(2, "--idle needs", f"{HOST}:0", "--idle", *value)


if __name__ == "__main__":
    main()
