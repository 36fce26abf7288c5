# What `tranche usage` adds up. Each series says what held at one evaluation, and the command weighs
# it by the time between evaluations, so any interval up to two minutes will do. The order matters.
#
# A node has two daemons for a moment in an upgrade: taking the maximum counts each pod once. It has
# none for a moment in a restart: for two minutes, its pods keep their last figures.
groups:
  - name: tranche-usage
    interval: 30s
    rules:
      # A node that has left the cluster has no scrape target, and so is not missed.
      - record: tranche:node:silent_seconds
        expr: time() - max_over_time(tranche:node:last_seen_seconds[1h]) > 120 and on (node) up
      - record: tranche:node:last_seen_seconds
        expr: >-
          time() * group by (node) (tranche_node_pool_info)
          or max_over_time(tranche:node:last_seen_seconds[1h]) > time() - 7 * 86400
      - record: tranche:cluster:nodes_counted
        expr: count(time() - tranche:node:last_seen_seconds <= 120)

      - record: tranche:pod:gpus_reserved
        expr: >-
          max by (node, device, namespace, pod, pool, product)
          (topk by (node, device, namespace, pod) (1, tranche_pod_gpus_reserved))
          or on (node, device, namespace, pod)
          (tranche:pod:gpus_reserved unless on (node) tranche_node_pool_info
          and on (node) time() - tranche:node:last_seen_seconds <= 120)
      # Multiplying by a power of zero adds the pool and the product.
      - record: tranche:pod:memory_reserved_bytes
        expr: >-
          max by (node, device, namespace, pod) (tranche_pod_memory_requested_bytes
          or (tranche:pod:memory_reserved_bytes unless on (node) tranche_node_pool_info))
          * on (node, device, namespace, pod) group_left (pool, product) tranche:pod:gpus_reserved ^ 0
      - record: tranche:pod:memory_used_bytes
        expr: >-
          max by (node, device, namespace, pod) (tranche_pod_memory_used_bytes
          or (tranche:pod:memory_used_bytes unless on (node) tranche_node_pool_info))
          * on (node, device, namespace, pod) group_left (pool, product) tranche:pod:gpus_reserved ^ 0
      - record: tranche:pod:gpus_used
        expr: >-
          max by (node, device, namespace, pod) (tranche_pod_utilization_ratio
          or (tranche:pod:gpus_used unless on (node) tranche_node_pool_info))
          * on (node, device, namespace, pod) group_left (pool, product) tranche:pod:gpus_reserved ^ 0
      # NVML gives no utilisation for a MIG instance, which does not make it idle.
      - record: tranche:pod:gpus_unmeasured
        expr: tranche:pod:gpus_reserved unless tranche:pod:gpus_used

      # With these, a report by namespace or pool does not read the series of every pod.
      - record: tranche:namespace:gpus_reserved
        expr: sum by (namespace, pool, product) (tranche:pod:gpus_reserved)
      - record: tranche:namespace:memory_reserved_bytes
        expr: sum by (namespace, pool, product) (tranche:pod:memory_reserved_bytes)
      - record: tranche:namespace:memory_used_bytes
        expr: sum by (namespace, pool, product) (tranche:pod:memory_used_bytes)
      - record: tranche:namespace:gpus_used
        expr: sum by (namespace, pool, product) (tranche:pod:gpus_used)
      - record: tranche:namespace:gpus_unmeasured
        expr: sum by (namespace, pool, product) (tranche:pod:gpus_unmeasured)
