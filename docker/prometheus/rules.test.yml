# promtool test rules docker/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [streamdepth-incidents, streamdepth-health]

tests:
  - name: an incident outlasts a change of worker, closes at once, and stays closed
    interval: 1m
    input_series:
      - series: streamdepth_restored{job="streamdepth", instance="a", partition="0"}
        values: 1 1 1 stale
      - series: streamdepth_open_incidents{job="streamdepth", instance="a", partition="0", key="p", kind="stuck", severity="warning", feature="bar"}
        values: _ 1 1 stale
      - series: streamdepth_restored{job="streamdepth", instance="b", partition="0"}
        values: _x10 0 1 1 1 stale
      - series: streamdepth_open_incidents{job="streamdepth", instance="b", partition="0", key="p", kind="stuck", severity="warning", feature="bar"}
        values: _x11 1 1 stale
    alert_rule_test:
      - { alertname: StreamdepthIncident, eval_time: 0m }
      - alertname: StreamdepthIncident
        eval_time: 1m
        exp_alerts: &incident
          - exp_labels: { job: streamdepth, partition: "0", key: p, kind: stuck, severity: warning, feature: bar }
            exp_annotations:
              summary: "p: stuck (bar)"
              description: The incident topic has the readings, and what was expected.
      - { alertname: StreamdepthIncident, eval_time: 3m, exp_alerts: *incident }
      - { alertname: StreamdepthIncident, eval_time: 10m, exp_alerts: *incident }
      - { alertname: StreamdepthIncident, eval_time: 12m, exp_alerts: *incident }
      - { alertname: StreamdepthIncident, eval_time: 13m }
      - { alertname: StreamdepthIncident, eval_time: 15m }
      - { alertname: StreamdepthPartitionUnwatched, eval_time: 6m }
      - alertname: StreamdepthPartitionUnwatched
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: streamdepth, partition: "0", severity: critical }
            exp_annotations: { summary: No worker is judging partition 0 }
      - { alertname: StreamdepthPartitionUnwatched, eval_time: 12m }

  - name: a partition is silent, but one with a backlog is not, and nothing is held for ever
    interval: 1m
    input_series:
      - { series: 'streamdepth_restored{job="streamdepth", partition="0"}', values: 1x14 stale }
      - { series: 'streamdepth_models{job="streamdepth", partition="0"}', values: 3x14 stale }
      - { series: 'streamdepth_lag{job="streamdepth", partition="0"}', values: 0x14 stale }
      - { series: 'streamdepth_last_record_timestamp_seconds{job="streamdepth", partition="0"}', values: 0x14 stale }
      - { series: 'streamdepth_restored{job="streamdepth", partition="1"}', values: 1x20 }
      - { series: 'streamdepth_models{job="streamdepth", partition="1"}', values: 3x20 }
      - { series: 'streamdepth_lag{job="streamdepth", partition="1"}', values: 9x20 }
      - { series: 'streamdepth_last_record_timestamp_seconds{job="streamdepth", partition="1"}', values: 0x20 }
    alert_rule_test:
      - { alertname: StreamdepthPartitionSilent, eval_time: 10m }
      - alertname: StreamdepthPartitionSilent
        eval_time: 13m
        exp_alerts: &silent
          - exp_labels: { job: streamdepth, partition: "0", severity: critical }
            exp_annotations:
              summary: No records arrive on partition 0
              description: All its keys have stopped, so none is left to reveal the others' silence.
      - { alertname: StreamdepthPartitionSilent, eval_time: 30m, exp_alerts: *silent }
      - { alertname: StreamdepthPartitionSilent, eval_time: 80m }

  - name: each fault of the service has its alert, and a healthy service has none
    interval: 1m
    input_series:
      - { series: 'streamdepth_ready{job="streamdepth", instance="a"}', values: 1x20 0x30 stale }
      - { series: 'streamdepth_lag{job="streamdepth", partition="0"}', values: 50x20 20000+1000x30 }
      - { series: 'streamdepth_dead_letters_total{job="streamdepth"}', values: 4x20 4+1x30 }
      - { series: 'streamdepth_evictions_total{job="streamdepth"}', values: 0x20 0+1x30 }
      - { series: 'streamdepth_failed_transactions_total{job="streamdepth"}', values: 0x10 1x9 1+1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="StreamdepthWorkerStalled"}', value: 1 }
          - { labels: '{alertname="StreamdepthFallingBehind"}', value: 1 }
          - { labels: '{alertname="StreamdepthDeadLetters"}', value: 1 }
          - { labels: '{alertname="StreamdepthModelsEvicted"}', value: 1 }
          - { labels: '{alertname="StreamdepthTransactionsFailing"}', value: 1 }
    alert_rule_test:
      - alertname: StreamdepthDown
        eval_time: 55m
        exp_alerts:
          - exp_labels: { job: streamdepth, severity: critical }
            exp_annotations: { summary: No streamdepth worker answers }
