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
