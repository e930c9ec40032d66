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
              description: The link shows the readings, and what was expected.
              link: ""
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

  - name: an alert links to its incident on the worker that holds it
    interval: 1m
    input_series:
      - series: streamdepth_open_incidents{job="streamdepth", instance="b:9464", partition="0", key="a \"&b", kind="silent", severity="critical"}
        values: 1
      - series: streamdepth_incident_number{job="streamdepth", instance="b:9464", partition="0", key="a \"&b", kind="silent", severity="critical"}
        values: 7
    alert_rule_test:
      - alertname: StreamdepthIncident
        eval_time: 0m
        exp_alerts:
          - exp_labels: { job: streamdepth, partition: "0", key: a "&b, kind: silent, severity: critical }
            exp_annotations:
              summary: 'a "&b: silent'
              description: The link shows the readings, and what was expected.
              link: http://b:9464/#key=a+%22%26b&incident=7

  - name: an outage is one alert, and hides neither an earlier fault, a later one, nor the next outage
    interval: 1m
    input_series:
      - { series: 'streamdepth_restored{job="streamdepth", instance="w:9464", partition="0"}', values: 1x70 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="early"}', values: 1x70 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="a1"}', values: _x5 1x55 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="a2"}', values: _x5 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="1", key="a3"}', values: _x5 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="1", key="a4"}', values: _x5 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="2", key="a5"}', values: _x9 1x16 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="late"}', values: _x22 1x48 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="b1"}', values: _x40 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="b2"}', values: _x40 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="b3"}', values: _x40 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="b4"}', values: _x40 1x20 stale }
      - { series: 'streamdepth_open_incidents{job="streamdepth", partition="0", key="b5"}', values: _x40 1x20 stale }
    alert_rule_test:
      - alertname: StreamdepthOutage
        eval_time: 24m
        exp_alerts:
          - exp_labels: { job: streamdepth, severity: critical, began: "300" }
            exp_annotations:
              summary: Many keys have failed together
              description: "Still open: a1 a2 a3 a4 a5"
              link: http://w:9464/
      - { alertname: StreamdepthOutage, eval_time: 62m }
    promql_expr_test:
      - expr: &alerts count by (key, began) (ALERTS{alertname=~"Streamdepth(Incident|Outage)"})
        eval_time: 10m
        exp_samples:
          - { labels: '{key="early"}', value: 1 }
          - { labels: '{began="300"}', value: 1 }
      - expr: *alerts
        eval_time: 45m
        exp_samples:
          - { labels: '{key="early"}', value: 1 }
          - { labels: '{began="300"}', value: 1 }
          - { labels: '{key="late"}', value: 1 }
          - { labels: '{began="2400"}', value: 1 }

  - name: five faults among a thousand keys are no outage
    interval: 1m
    input_series:
      - { series: 'streamdepth_models{job="streamdepth", partition="0"}', values: 1000 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", key="1"}', values: 1 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", key="2"}', values: 1 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", key="3"}', values: 1 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", key="4"}', values: 1 }
      - { series: 'streamdepth_open_incidents{job="streamdepth", key="5"}', values: 1 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="StreamdepthIncident"})
        eval_time: 0m
        exp_samples: [{ labels: "{}", value: 5 }]

  - name: a long history and a long step are no faults, but lost readings are
    interval: 1m
    input_series:
      - { series: 'streamdepth_ready{job="streamdepth"}', values: 0x20 1x20 }
      - { series: 'streamdepth_records_total{job="streamdepth"}', values: 0+1000x40 }
      - { series: 'streamdepth_step_seconds{job="streamdepth"}', values: 3600x40 }
      - { series: 'streamdepth_restored{job="streamdepth", partition="0"}', values: 1x40 }
      - { series: 'streamdepth_models{job="streamdepth", partition="0"}', values: 3x40 }
      - { series: 'streamdepth_lag{job="streamdepth", partition="0"}', values: 0x40 }
      - { series: 'streamdepth_last_record_timestamp_seconds{job="streamdepth", partition="0"}', values: 0x40 }
      - { series: 'streamdepth_unjudged_total{job="streamdepth", reason="warming"}', values: 0+9x40 }
      - { series: 'streamdepth_unjudged_total{job="streamdepth", reason="late"}', values: _x20 4x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 19m }
      - expr: count by (alertname, reason) (ALERTS)
        eval_time: 21m
        exp_samples: [{ labels: '{alertname="StreamdepthReadingsLost", reason="late"}', value: 1 }]
      - { expr: ALERTS, eval_time: 40m }
