rule_files: [../../packaging/examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gdr_doctor_verdict{instance="a", verdict="not-ready"}', values: 1x20}
      - {series: 'gdr_doctor_root_cause{instance="a", code="port-down"}', values: 1x20}
      - {series: 'gdr_doctor_verdict{instance="b", verdict="not-ready"}', values: 0x20}
      - {series: 'gdr_doctor_root_cause{instance="b", code="gpu-busy"}', values: 1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: GdrNotReady
        exp_alerts:
          - exp_labels: {instance: a, code: port-down, severity: critical}
            exp_annotations: {summary: "a: gdr-doctor explain port-down"}
  - interval: 5m
    input_series:
      - {series: 'gdr_doctor_rail_up{instance="a", nic="mlx5_0"}', values: 1x12}
      - {series: 'gdr_doctor_rail_up{instance="a", nic="mlx5_1"}', values: 0x12}
      - {series: 'gdr_doctor_rail_errors_total{instance="a", nic="mlx5_0", counter="link_downed"}', values: 0+1x12}
      - {series: 'gdr_doctor_rail_errors_total{instance="a", nic="mlx5_1", counter="link_downed"}', values: 9x12}
    alert_rule_test:
      - eval_time: 1h
        alertname: GdrRailDown
        exp_alerts:
          - exp_labels: {instance: a, nic: mlx5_1, severity: warning}
            exp_annotations: {summary: "a mlx5_1: the rail has no link or no address"}
      - eval_time: 1h
        alertname: GdrRailFlapping
        exp_alerts:
          - exp_labels: {instance: a, nic: mlx5_0, counter: link_downed, severity: warning}
            exp_annotations: {summary: "a mlx5_0: the link keeps dropping"}
