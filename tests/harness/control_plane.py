"""A real Kubernetes control plane that lives as long as a `with` block. It has no kubelet."""

import contextlib
import ctypes
import http.client
import json
import os
import secrets
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness.api import ApiError, Client
from harness.environment import require_kubernetes, unavailable

# The allocation features that are off by default before Kubernetes 1.36.
ALL_GATES = (
    "DRAConsumableCapacity=true,DRAPartitionableDevices=true,"
    "DRAExtendedResource=true,DRADeviceTaints=true"
)
DEFAULT_GATES = ""

_CONTROLLERS = ("resourceclaim", "resourcequota", "deployment", "replicaset", "statefulset",
                "daemonset", "job")  # fmt: skip
PORT = 6443
ETCD = "http://127.0.0.1:2379"
_CLONE_NEWNET = 0x40000000
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None, use_errno=True)


class ComponentExited(Exception):
    def __init__(self, name, log):
        super().__init__(f"{name} exited:\n{log[-3000:]}")
        self.name, self.log = name, log


def die_with_parent():
    """A `preexec_fn`, so that nothing outlives a test that is killed."""
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextlib.contextmanager
def private_network():
    """Puts this thread, and the processes it starts, on a network with only a loopback."""
    with open("/proc/thread-self/ns/net") as original:
        if _libc.unshare(_CLONE_NEWNET) != 0:
            unavailable(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            _libc.setns(original.fileno(), _CLONE_NEWNET)


class ControlPlane:
    """Entering starts etcd and the API server; the other components start on request.

    Inside the block, `api` is an administrator's client and `kubeconfig` a file for programs.
    `gogc` is above Go's default of 100, which trades memory for quicker tests.
    """

    def __init__(self, gates=ALL_GATES, runtime_config="", api_server_flags=(), gogc=400):
        if "DRADeviceTaints=true" in gates:  # the scheduler then waits for DeviceTaintRules
            runtime_config = f"resource.k8s.io/v1alpha3=true,{runtime_config}".rstrip(",")
        self.gates, self.runtime_config = gates, runtime_config
        self.bin = require_kubernetes("kube-controller-manager", "kube-scheduler")
        self._api_server_flags = api_server_flags
        self._gogc = gogc
        self._processes = {}

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(private_network())
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tranche-")))
            self.kubeconfig = self.folder / "kubeconfig"
            stack.callback(self._stop_all)
            self.api = stack.enter_context(contextlib.closing(self._make_credentials()))
            self._start_etcd()
            self.start_api_server()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def release_flags(self):
        """The flags that tell `tranche` which Kubernetes this is."""
        flags = ["--kube-version", self.version]
        if self.gates:
            flags += ["--feature-gates", self.gates]
        if self.runtime_config:
            flags += ["--runtime-config", self.runtime_config]
        return flags

    def connect(self):
        """Another client of the administrator's."""
        return Client(PORT, self.folder / "tls.crt", self._token)

    def start_controllers(self, *more, flags=()):
        """Those that make pods and claims and count quotas, and any `more`."""
        self._spawn_client(
            "kube-controller-manager",
            "--controllers=" + ",".join(f"{name}-controller" for name in _CONTROLLERS + more),
            "--kube-api-qps=5000",
            "--kube-api-burst=10000",
            *flags,
        )

    def start_scheduler(self, retries=True):
        """Without `retries` it tries each pod once, and evicts victims before it reports."""
        if retries:
            self._spawn_client("kube-scheduler", "--kube-api-qps=5000", "--kube-api-burst=10000")
            return
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 10000},
            "podInitialBackoffSeconds": 3600,
            "podMaxBackoffSeconds": 3600,
        }
        (self.folder / "scheduler.json").write_text(json.dumps(config))
        self._spawn_client(
            "kube-scheduler",
            "--config=scheduler.json",
            "--feature-gates=SchedulerPopFromBackoffQ=false,SchedulerAsyncPreemption=false",
        )

    def stop(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_until_served(self, api_version, kind):
        """For a new CRD. Discovery can lag behind its condition Established."""

        def served():
            with contextlib.suppress(ApiError):
                self.api.list(api_version, kind)
                return True

        self.wait(f"{kind} to be served", served, interval=0.05)

    def wait(self, what, probe, timeout=240, interval=0.2):
        """The first true value of probe(). Raises if time runs out or a component exits."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise ComponentExited(name, self.log(name))
            if value := probe():
                return value
            time.sleep(interval)
        raise TimeoutError(f"waited {timeout} s for {what}")

    def _make_credentials(self):
        certificate, token = self.folder / "tls.crt", secrets.token_hex(16)
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
        )
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        server = {"server": f"https://127.0.0.1:{PORT}", "certificate-authority": str(certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        self._token = token
        return self.connect()

    def _start_etcd(self):
        self._spawn(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            f"--listen-client-urls={ETCD}",
            f"--advertise-client-urls={ETCD}",
        )

    def restart_api_server(self):
        self.stop("kube-apiserver")
        self.start_api_server()

    def start_api_server(self):
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={ETCD}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={PORT}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens",
            "--authorization-mode=RBAC",
            f"--service-account-issuer=https://127.0.0.1:{PORT}",
            "--service-account-key-file=tls.crt",
            "--service-account-signing-key-file=tls.key",
            # Both wait on things that only a full cluster provides.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--runtime-config={self.runtime_config}",
            f"--feature-gates={self.gates}",
            *self._api_server_flags,
        )
        self.wait("the API server", self._ready)
        self.version = self.api.call("GET", "/version")["gitVersion"].lstrip("v")

    def _ready(self):
        try:
            self.api.call("GET", "/readyz")
            return self.api.call("GET", "/api/v1/namespaces/default")
        except (ApiError, OSError, http.client.HTTPException):
            return False

    def _spawn_client(self, name, *flags):
        self._spawn(
            name,
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--feature-gates={self.gates}",
            *flags,
        )

    def _spawn(self, name, *flags):
        with open(self.folder / f"{name}.log", "w") as log:
            self._processes[name] = subprocess.Popen(
                [self.bin / name, *flags],
                cwd=self.folder,
                env={"HOME": str(self.folder), "GOGC": str(self._gogc)},
                stdout=log,
                stderr=subprocess.STDOUT,
                preexec_fn=die_with_parent,
            )

    def _stop_all(self):
        for name in reversed(list(self._processes)):
            self.stop(name)
