"""Kubernetes objects in few words. Keyword arguments are fields, under Kubernetes' own names."""

DRA = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"


def resource(api_version, kind, name, labels=None, **fields):
    metadata = {"name": name, **({"labels": labels} if labels else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def namespace(name, admin_access=False):
    labels = {"resource.kubernetes.io/admin-access": "true"} if admin_access else None
    return resource("v1", "Namespace", name, labels)


def node(name, labels=None, allocatable=None, **spec):
    amounts = {"cpu": "16", "memory": "64Gi", "pods": "110", **(allocatable or {})}
    status = {
        "capacity": amounts,
        "allocatable": amounts,
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    labels = {"kubernetes.io/hostname": name, **(labels or {})}
    return resource("v1", "Node", name, labels, spec=spec, status=status)


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name, *expressions, **spec):
    return resource(DRA, "DeviceClass", name, spec={"selectors": selectors(*expressions), **spec})


def device(name, attributes=None, **fields):
    """Attributes are given as plain values; a dict is taken as it is."""
    types = {bool: "bool", int: "int", str: "string"}
    typed = {
        key: value if isinstance(value, dict) else {types[type(value)]: value}
        for key, value in (attributes or {}).items()
    }
    return {"name": name, "attributes": typed, **fields}


def values(**amounts):
    """Capacities or counters."""
    return {name: {"value": str(value)} for name, value in amounts.items()}


def resource_slice(pool, devices, name=None, generation=1, slices=1, driver=DRIVER, **spec):
    """Local to the node that the pool is named after, unless `spec` selects nodes."""
    if not spec.keys() & {"nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"}:
        spec["nodeName"] = pool
    spec["pool"] = {"name": pool, "generation": generation, "resourceSliceCount": slices}
    spec.update(driver=driver, devices=devices)
    return resource(DRA, "ResourceSlice", name or pool, spec=spec)


def request(name="gpu", deviceClassName="gpu", **fields):
    return {"name": name, "exactly": {"deviceClassName": deviceClassName, **fields}}


def claim(name, *requests, **devices):
    spec = {"devices": {"requests": list(requests or [request()]), **devices}}
    return resource(DRA, "ResourceClaim", name, spec=spec)


def template(name, *requests, **devices):
    spec = claim(name, *requests, **devices)["spec"]
    return resource(DRA, "ResourceClaimTemplate", name, spec={"spec": spec})


def with_use(claim, time="2026-01-01T12:00:00Z", **figures):
    """An allocated claim, with what its node has measured on each device."""
    data = {"apiVersion": "tranche.dev/v1alpha1", "kind": "Enforcement"}
    data |= {"memory": "Limiter", "compute": "None"}
    data["use"] = {"time": time, "measuredSeconds": 86400, **figures}
    names = ("driver", "pool", "device", "shareID")
    results = claim["status"]["allocation"]["devices"]["results"]
    entries = [{key: each[key] for key in names if key in each} for each in results]
    return claim | {"status": claim["status"] | {"devices": [e | {"data": data} for e in entries]}}


def on_node(name):
    """The node selector of a node-local allocation."""
    field = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [field]}]}


def container(name="main", limits=None, requests=None, **fields):
    resources = {"limits": limits or {}, "requests": requests or {}}
    return {"name": name, "image": "example.com/app", "resources": resources, **fields}


def pod_spec(claims=(), templates=(), **spec):
    entries = [{"name": name, "resourceClaimName": name} for name in claims]
    entries += [{"name": name, "resourceClaimTemplateName": name} for name in templates]
    return {"containers": [container()], "resourceClaims": entries, **spec}


def pod(name, **spec):
    return resource("v1", "Pod", name, spec=pod_spec(**spec))


def workload(kind, name, pod, **spec):
    labels = {"app": name}
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
        return resource("batch/v1", kind, name, spec=spec)
    return resource("apps/v1", kind, name, spec={"selector": {"matchLabels": labels}, **spec})
