# One more of the groups in alerts.yaml, for clusters that run the controller.
- name: tranche-controller
  rules:
    - alert: TrancheControllerHasNoLeader
      expr: absent(tranche_controller_leader == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No tranche-controller leads, so converted pods wait for their templates.
    - alert: TrancheControllerFailing
      expr: >-
        max(increase(tranche_controller_reconciles_total{result="error"}[5m])) > 0
        or max(increase(tranche_controller_read_failures_total[5m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: tranche-controller keeps failing to read or write the cluster. Its log says why.
    - alert: TrancheCertificateExpiring
      expr: min(tranche_controller_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The webhooks' certificate expires within a week, and GPU pods will then be refused.
    - alert: TrancheGPUIdle
      expr: max by (pool, namespace) (tranche_controller_idle_pods) > 0
      for: 1m
      labels: {severity: info}
      annotations:
        summary: Pods in {{ $labels.namespace }} hold GPUs and do no work. `tranche top` names them.
