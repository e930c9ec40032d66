# Deviations and critical alerts go to `pager`, the rest to `tickets`. Both only print here: replace
# their webhook_configs with pagerduty_configs, slack_configs, email_configs or the like.
route:
  receiver: tickets
  group_by: [alertname, job, key]
  group_wait: 30s # Time for an outage to show as one; see rules.yml.
  group_interval: 1m
  repeat_interval: 12h
  routes:
    - matchers: ['alertname = "StreamdepthIncidentPassed"']
      group_by: [alertname, job]
    # A silence that recurs. For a single one, use `amtool silence add`.
    - matchers: ['key = "pump-4"', 'kind = "deviation"']
      receiver: pager
      mute_time_intervals: [weekly-flush]
    # An alert keeps the severity that its incident opened with, and a deviation may still grow.
    - matchers: ['kind = "deviation"']
      receiver: pager
    - matchers: ['severity = "critical"']
      receiver: pager

time_intervals:
  - name: weekly-flush
    time_intervals:
      - weekdays: [sunday]
        times: [{ start_time: "02:00", end_time: "03:00" }] # UTC

inhibit_rules:
  - source_matchers: ['alertname = "StreamdepthDown"']
    target_matchers: ['alertname = "StreamdepthPartitionUnwatched"']
    equal: [job]

receivers:
  - name: pager
    webhook_configs:
      - url: http://pager:8080
  - name: tickets
    webhook_configs:
      - url: http://pager:8080
