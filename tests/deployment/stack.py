"""The containers of docker-compose.yml, without Docker.

Each is a process with its own command, environment and health check, at a loopback address of its
own. Only addresses and the paths of volumes are rewritten.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.deployment import compose
from tests.deployment.names import NameServer
from tests.servers import eventually, missing

_POSTGRES_PROGRAMS = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]
_PATH = os.pathsep.join(
    map(str, [Path(sys.executable).parent, *_POSTGRES_PROGRAMS, os.environ["PATH"], "/usr/sbin"])
)


class Container:
    def __init__(self, stack, name, address):
        self.stack, self.name, self.address = stack, name, address
        self.folder = stack.folder / address
        self.log = self.folder / "log"
        self.process = None
        # As in their images, these two do not run as root.
        is_root = os.geteuid() == 0
        self._user = "nobody" if is_root and name in ("postgres", "gateway") else None
        self.folder.mkdir()
        self.log.touch()
        if self._user:
            for path in (self.folder, self.log):
                shutil.chown(path, self._user)

    @property
    def service(self):
        return self.stack.services[self.name]

    def start(self):
        command = self.service["command"]
        if self.name == "postgres":
            command = self._prepare_postgres(command)
        elif self.name == "gateway":
            command = self._prepare_gateway(command)
        self.process = self._launch(command)

    def run(self, *command):
        """As `docker compose run` does."""
        done = subprocess.run(**self._inside(command), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def is_ready(self):
        if self.service["restart"] == "no":
            assert not self.process.poll(), self.log.read_text()
            return not self.is_running()
        assert self.is_running(), self.log.read_text()
        if check := self.service.get("healthcheck"):
            return not subprocess.run(
                **self._inside(check["test"][1:]), capture_output=True
            ).returncode
        return True

    def is_listening(self, port):
        with socket.socket() as probe:
            return probe.connect_ex((self.address, port)) == 0

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """As when a container is killed: every process in it goes at once."""
        if self.is_running():
            doomed = self.children()
            self.process.kill()
            kill_all(doomed)
            self.process.wait()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(120)

    def _launch(self, command):
        with self.log.open("a") as log:
            return subprocess.Popen(**self._inside(command), stdout=log, stderr=log)

    def _inside(self, command):
        given = self.service.get("environment", {})
        own = dict.fromkeys(["HOME", "TMPDIR", "PGHOST"], str(self.folder))
        own |= {"PATH": _PATH, "PGDATA": f"{self.folder}/data"}
        return {
            "args": [self._rewritten(str(word)) for word in command],
            "env": own | {name: self._rewritten(value) for name, value in given.items()},
            "cwd": self.folder,
            "user": self._user,
            "stdin": subprocess.DEVNULL,
        }

    def _rewritten(self, text):
        mounted = {each["target"]: each["source"] for each in self.service.get("volumes", [])}

        def folder(found):
            source = mounted.get(found[0])
            return str(self.stack.volume(source) if source else self.folder / "unmounted")

        text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", self.address, text)
        text = re.sub(
            rf"(?<=[/@])({'|'.join(self.stack.services)})(?=:\d+(/|$))",
            lambda found: self.stack[found[0]].address,
            text,
        )
        return re.sub(r"(?<![\w/])(/var/lib/rarefit|/var/lib/dask|/files)\b", folder, text)

    def _prepare_postgres(self, command):
        """What the official image's entry point does on a first start."""
        command = [*command, "-k", self.folder, "-c", "fsync=off"]
        if not (self.folder / "data").exists():
            script = shutil.copy(compose.ROOT / "infra/create-databases.sql", self.folder)
            os.chmod(script, 0o644)
            authentication = ["--auth-local=trust", "--auth-host=scram-sha-256"]
            self.run("initdb", "-U", "postgres", "-E", "UTF8", "--no-sync", *authentication)
            self.run("pg_ctl", "start", "-w", "-l", self.log, "-o", f"-h '' -k {self.folder}")
            try:
                self.run("psql", "-U", "postgres", "-v", "ON_ERROR_STOP=1", "-f", script)
            finally:
                self.run("pg_ctl", "stop", "-w")
        return [*command, "-h", self.address]

    def _prepare_gateway(self, command):
        text = (compose.ROOT / "infra/gateway.conf").read_text()
        text = text.replace("/tmp/", f"{self.folder}/").replace("0.0.0.0", self.address)
        copy = self.folder / "gateway.conf"
        copy.write_text(text.replace("127.0.0.11", self.stack.names.address))
        return [copy if word == "/etc/nginx/gateway.conf" else word for word in command]


class Stack:
    def __init__(self, scale, settings, **variables):
        if sys.platform != "linux":
            missing("only Linux has a loopback address for every container")
        for name in ("curl", "initdb", "nginx", "openssl"):
            shutil.which(name, path=_PATH) or missing(f"{name} is not installed")
        # Not under pytest's folder, which another user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="rarefit-stack-"))
        self.folder.chmod(0o755)
        self.secrets = compose.make_secrets(self.folder)
        lines = [f"{name}={value}\n" for name, value in settings.items()]
        (self.folder / "settings.env").write_text("".join(lines))
        self.services = compose.services(self.folder, **variables)
        network = f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}"
        names = [
            name
            for name, service in self.services.items()
            for _ in range(scale.get(name, service.get("deploy", {}).get("replicas", 1)))
        ]
        self.containers = [Container(self, n, f"{network}.{at}") for at, n in enumerate(names, 1)]
        self.names = NameServer(lambda n: [c.address for c in self.all(n) if c.is_running()])
        self.url = (
            f"http://{self['gateway'].address}:{self['gateway'].service['ports'][0]['target']}"
        )

    def __getitem__(self, name):
        return self.all(name)[0]

    def all(self, name):
        return [container for container in self.containers if container.name == name]

    def volume(self, name):
        (path := self.folder / name).mkdir(exist_ok=True)
        return path

    def up(self, *names):
        """Start these, or all that no profile holds back, in the order that they ask for."""
        names = names or [name for name, it in self.services.items() if "profiles" not in it]
        waiting = [c for name in names for c in self.all(name) if not c.is_running()]
        starting = []

        def advance():
            starting[:] = [container for container in starting if not container.is_ready()]
            for container in list(waiting):
                unready = {each.name for each in (*waiting, *starting)}
                if not unready & container.service.get("depends_on", {}).keys():
                    container.start()
                    waiting.remove(container)
                    starting.append(container)
            return not (waiting or starting)

        eventually(advance, seconds=400)

    def remove(self):
        for container in reversed(self.containers):
            if container.name != "postgres":
                container.kill()
        if self["postgres"].is_running():
            self["postgres"].stop(signal.SIGQUIT)  # which frees its shared memory
        self.names.close()
        shutil.rmtree(self.folder)

    def connect(self, role="rarefit", database="rarefit"):
        import psycopg2

        password = self.secrets[f"{role.upper()}_DB_PASSWORD"]
        address = self["postgres"].address
        return closing(
            psycopg2.connect(host=address, user=role, password=password, dbname=database)
        )

    @contextmanager
    def holding_up(self, table):
        """Make writers of a table wait. The function given waits for one, and gives its pid."""
        with self.connect() as holder, holder.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {table} IN SHARE MODE")

            def has_waiter():
                waiters = "SELECT pid FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
                cursor.execute(waiters, [table])
                return cursor.fetchone()

            yield lambda: eventually(has_waiter, seconds=300)[0]


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
