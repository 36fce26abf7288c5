"""What the Python tests share.

environment    skipping a test file whose prerequisites are missing
suite          running a test file for CTest
cli            running the built `tranche`
control_plane  a throw-away etcd, API server, controller manager and scheduler
cluster        a whole one-node cluster, with the shipped chart on simulated GPUs
plugins        stand-ins for plugins of its kubelet
chart          that chart's objects
controller     `tranche-controller` as processes beside a control plane
api            a small client for that API server
scheduling     asking that control plane what becomes of a manifest
outcome        that answer and the plan's, in one comparable form
history        a real Prometheus that has recorded usage, for `tranche usage`
objects        Kubernetes objects in few words

To hold a plan against a real control plane:

    objects = cli.load(manifest_text)
    with ControlPlane(ALL_GATES) as plane:  # skips the file if it cannot run here
        real = scheduling.ask(plane, objects)
    planned = Outcome.of_plan(cli.plan(*plane.release_flags(), objects=objects))

Inside the `with` block, the test and the programs that it starts see only the control plane's
private network. Its processes end with the block, or with the test if that is killed.
"""
