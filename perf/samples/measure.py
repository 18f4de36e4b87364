"""Usage: measure.py KIND SERVER WORKLOAD [KEY=VALUE]...

Starts one server, drives it with redis-benchmark or wrk, and prints what a request cost it, by the
protocol of README.md. KIND says how SERVER is started: sample, go, nginx or redis-server. The
server and the client have a core each.
"""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HOST = "127.0.0.1"
CPUS = sorted(os.sched_getaffinity(0))
HELLO = b"Hello, world!\n"
NGINX_SETTINGS = """
master_process off;
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
  access_log off;
  keepalive_requests 1000000000;
  client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
  uwsgi_temp_path temporary; scgi_temp_path temporary;
  server {{ listen {address}; return 200 "Hello, world!\\n"; }}
}}
"""

Arguments = dict[str, str]
Load = Callable[[], tuple[float, float]]  # Gives the number of requests, and how many a second.


def check(holds: object, what: str) -> None:
    """Ends the program with an error unless `holds`."""
    if not holds:
        sys.exit(f"check failed: {what}")


def on_cpu(cpu: int, *command: object) -> list[str]:
    """The command, pinned, and killed if this process is."""
    return ["setpriv", "--pdeathsig", "KILL", "taskset", "-c", str(cpu), *map(str, command)]


def client(*command: object) -> str:
    """Runs a client, and gives its output."""
    ended = subprocess.run(on_cpu(CPUS[-1], *command), capture_output=True, text=True, check=False)
    check(ended.returncode == 0, f"{command[0]} succeeds: {ended.stderr}")
    return ended.stdout


def server_arguments(kind: str, port: int, home: Path) -> list[object]:
    """What makes a server listen on `port`, with one thread for requests and no log or file."""
    address = f"{HOST}:{port}"
    if kind == "nginx":
        (home / "nginx.conf").write_text(NGINX_SETTINGS.format(address=address))
        return ["-p", home, "-c", "nginx.conf", "-e", "stderr", "-g", "daemon off;"]
    if kind == "redis-server":
        return ["--bind", HOST, "--port", port, "--save", "", "--dir", home]
    if kind == "go":
        return ["http", "workers=1", f"address={address}"]
    return [address]  # Weft starts one worker for the one CPU.


def accepts(port: int) -> bool:
    """Whether the server is listening yet."""
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def started(kind: str, program: str) -> Iterator[tuple[int, int]]:
    """Gives a listening server's process id and port."""
    with tempfile.TemporaryDirectory() as home, socket.socket() as reservation:
        # Some servers cannot take port 0. This socket keeps the system from giving the port away.
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
        port = reservation.getsockname()[1]
        command = on_cpu(CPUS[0], program, *server_arguments(kind, port, Path(home)))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while not accepts(port):
                    check(server.poll() is None, "the server starts")
                    time.sleep(0.01)
                yield server.pid, port
            finally:
                server.kill()


def redis_load(port: int, given: Arguments) -> Load:
    """SET and GET on random keys, in equal numbers. The warm-up checks the server's counting."""
    where = ["-h", HOST, "-p", port]
    shape = ["redis-benchmark", *where, "--csv", "-c", given["connections"], "-P", given["depth"]]
    warm_up = 20 * int(given["connections"]) * int(given["depth"])
    client(*shape, "-n", warm_up, "-t", "incr")
    counted = client("redis-cli", *where, "GET", "counter:__rand_int__")
    check(counted.strip() == str(warm_up), "every increment is counted")

    def load() -> tuple[float, float]:
        said = client(*shape, "-n", given["ops"], "-r", given["keys"], "-t", "set,get")
        rates = [float(rate) for rate in re.findall(r'^"[SG]ET","([\d.]+)"', said, re.M)]
        check(len(rates) == 2, f"both commands are timed: {said}")
        return 2 * int(given["ops"]), 2 / sum(1 / rate for rate in rates)

    return load


def http_load(port: int, given: Arguments) -> Load:
    """GET / on connections that are kept alive."""
    with socket.create_connection((HOST, port)) as peer, peer.makefile("rb") as response:
        peer.sendall(b"GET / HTTP/1.0\r\n\r\n")
        check(response.read().endswith(b"\r\n\r\n" + HELLO), "the body is the greeting")

    def load() -> tuple[float, float]:
        said = client("wrk", "-t1", f"-c{given['connections']}", f"-d{given['seconds']}s",
                      f"http://{HOST}:{port}/")
        check(not re.search("Socket errors|Non-2xx", said), f"no request fails: {said}")
        (count,) = re.findall(r"(\d+) requests in", said)
        (rate,) = re.findall(r"Requests/sec: +([\d.]+)", said)
        return float(count), float(rate)

    return load


def cpu_ns(pid: int) -> int:
    """The CPU time of all of a process's threads, from the clock of `clock_getcpuclockid`."""
    return time.clock_gettime_ns((~pid << 3) | 2)


def main() -> None:
    """Measures one round."""
    kind, program, workload, *pairs = sys.argv[1:]
    given = dict(pair.split("=", 1) for pair in pairs)
    with started(kind, program) as (pid, port):
        load = {"redis": redis_load, "http": http_load}[workload](port, given)
        before = cpu_ns(pid)
        requests, rate = load()
        print(f"cpu_ns={(cpu_ns(pid) - before) / requests:.1f} per_second={rate:.0f}")


if __name__ == "__main__":
    main()
