"""Usage: proxy_test.py PROGRAM [TEST]...

Drives the proxy sample with curl, wrk and openssl, in front of an nginx of the test's own.
"""

import random
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from servers import HOST, PATIENCE, Peer, SampleTest, main, run, until

NGINX_SETTINGS = """
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
  uwsgi_temp_path temporary; scgi_temp_path temporary;
  server {{ listen {address}; root .; }}
}}
"""
PAGE = b"Hello from nginx\n"
LARGE = random.Random(1).randbytes(8 << 20)


def address_of(listener):
    return f"{HOST}:{listener.getsockname()[1]}"


class Proxy(SampleTest):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        home = Path(directory.name)
        (home / "index.html").write_bytes(PAGE)
        (home / "large").write_bytes(LARGE)
        cls.certificate, cls.key = home / "certificate.pem", home / "key.pem"
        cls.tls = ["--cert", cls.certificate, "--key", cls.key]
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}",
            "-keyout", cls.key, "-out", cls.certificate).check_returncode()

        # nginx cannot take port 0. This socket keeps the system from giving its choice away.
        reservation = socket.socket()
        cls.addClassCleanup(reservation.close)
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
        cls.nginx = address_of(reservation)
        (home / "nginx.conf").write_text(NGINX_SETTINGS.format(address=cls.nginx))
        nginx = subprocess.Popen([shutil.which("nginx") or "/usr/sbin/nginx", "-p", home,
                                  "-c", "nginx.conf", "-e", "stderr", "-g", "daemon off;"])
        cls.addClassCleanup(nginx.wait)
        cls.addClassCleanup(nginx.kill)
        until(lambda: (home / "nginx.pid").exists())  # It writes this once it listens.

    def start(self, *arguments):
        patient = [] if "--timeout" in arguments else ["--timeout", PATIENCE * 1000]
        super().start(*arguments, *patient)

    def start_with_plain_upstream(self, *options):
        """Gives the two ends of a connection through the proxy."""
        with socket.create_server((HOST, 0)) as listener:
            listener.settimeout(PATIENCE)
            self.start(address_of(listener), *options)
            client, upstream = self.connect(), Peer(listener.accept()[0])
        upstream.socket.settimeout(PATIENCE)
        self.addCleanup(upstream.close)
        return client, upstream

    def check_clients(self, scheme):
        url = f"{scheme}://{HOST}:{self.port}/"
        fetched = self.curl("--cacert", self.certificate, url, url + "large", url)
        self.assertTrue(fetched.stdout == PAGE + LARGE + PAGE, fetched.stderr)
        self.check_wrk(url)

    def test_curl_and_wrk_reach_nginx(self):
        self.start(self.nginx)
        self.check_clients("http")

    def test_curl_and_wrk_reach_nginx_over_tls(self):
        self.start(self.nginx, *self.tls)
        self.check_clients("https")

    def test_openssl_verifies_the_proxy_and_sees_a_proper_end(self):
        self.start(self.nginx, *self.tls)
        for version in ["-tls1_2", "-tls1_3"]:
            ended = run("openssl", "s_client", "-connect", f"{HOST}:{self.port}", "-quiet", version,
                        "-CAfile", self.certificate, "-verify_return_error",
                        input=b"GET / HTTP/1.0\r\n\r\n")
            self.assertEqual(ended.returncode, 0, ended.stderr)
            self.assertTrue(ended.stdout.endswith(PAGE), ended.stdout)

    def test_clients_that_speak_no_tls_are_reported_and_others_are_served(self):
        self.start(self.nginx, *self.tls)
        self.assertNotEqual(self.curl(f"http://{HOST}:{self.port}/").returncode, 0)
        self.assertEqual(
            self.curl("--cacert", self.certificate, f"https://{HOST}:{self.port}/").stdout, PAGE)
        self.assertIn(b"proxy: client", self.stop())

    def test_a_handshake_that_never_comes_runs_out_of_time(self):
        self.start(self.nginx, *self.tls, "--timeout", 20)
        self.assertEqual(self.connect().input.read(), b"")
        self.assertIn(b"deadline", self.stop())

    def test_a_half_close_is_passed_on(self):
        client, upstream = self.start_with_plain_upstream()
        client.send(b"question")
        client.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(upstream.input.read(), b"question")
        upstream.send(b"answer")
        upstream.close()
        self.assertEqual(client.input.read(), b"answer")

    def test_a_silent_connection_is_closed_at_both_ends(self):
        client, upstream = self.start_with_plain_upstream("--idle", 20)
        self.assertEqual(client.input.read() + upstream.input.read(), b"")

    def test_an_upstream_that_refuses_is_named(self):
        with socket.socket() as deaf:
            deaf.bind((HOST, 0))
            self.start(address_of(deaf))
            self.assertEqual(self.connect().input.read(), b"")
            self.assertIn(f"{address_of(deaf)}: Connection refused".encode(), self.stop())

    def test_sigterm_lets_a_connection_finish(self):
        client, upstream = self.start_with_plain_upstream("--timeout", 3_600_000)
        self.server.send_signal(signal.SIGTERM)
        for _ in range(100):
            client.send(b"still here\n")
            self.assertEqual(upstream.input.readline(), b"still here\n")
        client.close()
        upstream.close()
        self.assertEqual(self.wait_for_exit(), b"")

    def test_a_bad_command_line_or_certificate_is_named(self):
        both = [f"{HOST}:0", self.nginx]
        self.check_refused(2, "UPSTREAM is missing", both[0])
        self.check_refused(1, "no-port", both[0], "no-port")
        self.check_refused(2, "go together", *both, "--cert", self.certificate)
        self.check_refused(1, "missing.pem", *both, "--cert", "missing.pem", "--key", self.key)


if __name__ == "__main__":
    main()
