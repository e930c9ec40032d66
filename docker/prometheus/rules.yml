groups:
  # These alerts are about partitions, not workers, so they have no `instance` label. While no
  # worker has a partition, its last state is held for up to an hour. A restart or a rebalance
  # therefore neither resolves an alert nor sends it again.
  - name: streamdepth-incidents
    rules:
      - record: partition:streamdepth_watched
        expr: max by (job, partition) (streamdepth_restored) == 1

      - record: partition:streamdepth_unwatched
        expr: |
          max by (job, partition) (present_over_time(streamdepth_restored[1h]))
          unless partition:streamdepth_watched

      - record: partition:streamdepth_open_incidents
        expr: |
          max by (job, partition, key, kind, severity, feature) (streamdepth_open_incidents)
          or (
            partition:streamdepth_open_incidents
            and on (job, partition) partition:streamdepth_unwatched
          )

      # Make the 600 seconds several times the longest usual pause between records.
      - record: partition:streamdepth_silent
        expr: |
          (
            time() - max by (job, partition) (streamdepth_last_record_timestamp_seconds) > 600
            and max by (job, partition) (streamdepth_lag) == 0
            and max by (job, partition) (streamdepth_models) > 0
            and partition:streamdepth_watched
          )
          or (partition:streamdepth_silent and partition:streamdepth_unwatched)

      # No `for`: the monitor has already confirmed the incident. `severity` is the incident's own.
      - alert: StreamdepthIncident
        expr: partition:streamdepth_open_incidents
        annotations:
          summary: >-
            {{ with $labels.key }}{{ . }}: {{ end }}{{ $labels.kind }}
            {{- with $labels.feature }} ({{ . }}){{ end }}
          description: The incident topic has the readings, and what was expected.

      - alert: StreamdepthPartitionSilent
        expr: partition:streamdepth_silent
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No records arrive on partition {{ $labels.partition }}
          description: All its keys have stopped, so none is left to reveal the others' silence.

  - name: streamdepth-health
    rules:
      - alert: StreamdepthDown
        expr: absent(streamdepth_ready{job="streamdepth"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No streamdepth worker answers

      - alert: StreamdepthPartitionUnwatched
        expr: partition:streamdepth_unwatched
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No worker is judging partition {{ $labels.partition }}

      - alert: StreamdepthWorkerStalled
        expr: streamdepth_ready == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Worker {{ $labels.instance }} makes no progress
          description: Its log says what it is waiting for.

      - alert: StreamdepthFallingBehind
        expr: sum by (job) (streamdepth_lag) > 10000 and sum by (job) (deriv(streamdepth_lag[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Records arrive faster than they are judged
          description: Add workers, up to one for each partition.

      - alert: StreamdepthDeadLetters
        expr: sum by (job) (increase(streamdepth_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Some records cannot be read
          description: Each is in the dead letter topic, with the reason in a header.

      - alert: StreamdepthModelsEvicted
        expr: sum by (job) (increase(streamdepth_evictions_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: Keys are losing their models
          description: Raise kafka.max_keys.

      - alert: StreamdepthTransactionsFailing
        expr: sum by (job) (increase(streamdepth_failed_transactions_total[15m])) > 5
        labels:
          severity: warning
        annotations:
          summary: Transactions keep failing
          description: Nothing is lost, but each failure costs a restore. The log has the cause.
