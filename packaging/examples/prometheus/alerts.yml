groups:
  - name: gdr-doctor
    rules:
      - alert: GdrNotReady
        expr: gdr_doctor_root_cause and on (instance) gdr_doctor_verdict{verdict="not-ready"} == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: gdr-doctor explain {{ $labels.code }}"
      - alert: GdrUnknown
        expr: gdr_doctor_root_cause and on (instance) gdr_doctor_verdict{verdict="unknown"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: gdr-doctor explain {{ $labels.code }}"
      - alert: GdrWarning
        expr: gdr_doctor_finding{status="warn"}
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.subject }}: gdr-doctor explain {{ $labels.code }}"
      - alert: GdrRailDown
        expr: gdr_doctor_rail_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.nic }}: the rail has no link or no address"
      - alert: GdrRailFlapping
        expr: increase(gdr_doctor_rail_errors_total{counter="link_downed"}[1h]) > 2
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.nic }}: the link keeps dropping"
      - alert: GdrReportStale
        expr: time() - gdr_doctor_last_run_timestamp_seconds > 1800
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: gdr-doctor has not run for half an hour"
