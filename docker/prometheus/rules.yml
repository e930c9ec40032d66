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

      # A scrape may land between two rules, so one that holds a state looks for the worker itself.
      - record: partition:streamdepth_open_incidents
        expr: |
          max by (job, partition, key, kind, severity, feature) (streamdepth_open_incidents)
          or (
            partition:streamdepth_open_incidents
            and on (job, partition) present_over_time(streamdepth_restored[1h])
            unless on (job, partition) streamdepth_restored == 1
          )

      # Make the 600 seconds several times the longest usual pause between records. `watch` tells
      # its step, and is given at least three of them.
      - record: partition:streamdepth_silent
        expr: |
          (
            time() - max by (job, partition) (streamdepth_last_record_timestamp_seconds) > 600
            and max by (job, partition) (streamdepth_lag) == 0
            and max by (job, partition) (streamdepth_models) > 0
            and on (job, partition) streamdepth_restored == 1
            unless on (job) (
              time() - max by (job) (streamdepth_last_record_timestamp_seconds)
              < 3 * max by (job) (streamdepth_step_seconds)
            )
          )
          or (
            partition:streamdepth_silent
            and on (job, partition) present_over_time(streamdepth_restored[1h])
            unless on (job, partition) streamdepth_restored == 1
          )

      # The value is the time at which each incident was first seen here.
      - record: partition:streamdepth_open_since
        expr: |
          (partition:streamdepth_open_since and partition:streamdepth_open_incidents)
          or (0 * partition:streamdepth_open_incidents + time())

      - record: job:streamdepth_newly_failing_keys
        expr: |
          count by (job) (count by (job, key) (
            partition:streamdepth_open_since > time() - 900 unless partition:streamdepth_in_outage
          ))

      # An outage begins when 5 keys, and 1% of all, fail within 15 minutes. It takes in the
      # incidents of the next 15 minutes. Later ones page by themselves, or as another outage.
      - record: job:streamdepth_outage_began
        expr: |
          job:streamdepth_outage_began > time() - 900
          or floor(time() + 0 * (
            job:streamdepth_newly_failing_keys >= 5
            unless job:streamdepth_newly_failing_keys < sum by (job) (streamdepth_models) / 100
          ))

      # The value is when the outage began. An incident older than Alertmanager's group_wait has
      # paged already, and keeps its own alert, which would otherwise seem to have resolved.
      - record: partition:streamdepth_in_outage
        expr: |
          (partition:streamdepth_in_outage and partition:streamdepth_open_incidents)
          or (
            0 * (partition:streamdepth_open_since > time() - 20)
            + on (job) group_left job:streamdepth_outage_began
          )

      - alert: StreamdepthOutage
        expr: count_values by (job) ("began", partition:streamdepth_in_outage)
        labels:
          severity: critical
        annotations:
          summary: Many keys have failed together
          description: >-
            Still open:
            {{- range printf "topk(50, count by (key) (partition:streamdepth_in_outage{job=%q} == %s))" $labels.job $labels.began | query | sortByLabel "key" }}
            {{ .Labels.key }}{{ end }}
          link: >-
            {{ with printf "streamdepth_restored{job=%q}" $labels.job | query -}}
            http://{{ (first .).Labels.instance }}/{{ end }}

      # No `for`: the monitor has already confirmed the incident. `severity` is the incident's own.
      - alert: StreamdepthIncident
        expr: partition:streamdepth_open_incidents unless partition:streamdepth_in_outage
        annotations:
          summary: >-
            {{ with $labels.key }}{{ . }}: {{ end }}{{ $labels.kind }}
            {{- with $labels.feature }} ({{ . }}){{ end }}
          description: The link shows the readings, and what was expected.
          # The page of the worker that holds the key, at the address by which it is scraped.
          link: >-
            {{ with printf "streamdepth_incident_number{job=%q, partition=%q, key=%q, kind=%q, feature=%q}" $labels.job $labels.partition $labels.key $labels.kind $labels.feature | query -}}
            http://{{ (first .).Labels.instance }}/#key={{ $labels.key | urlquery }}&incident={{ first . | value | printf "%.0f" }}{{ end }}

      # It opened and closed between two scrapes, as when a service catches up after a stop.
      - alert: StreamdepthIncidentPassed
        expr: max by (job, key, kind, feature) (streamdepth_brief_incidents)
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.key }}{{ . }}: {{ end }}{{ $labels.kind }}
            {{- with $labels.feature }} ({{ . }}){{ end }}, already over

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
        expr: streamdepth_ready == 0 unless rate(streamdepth_records_total[2m]) > 0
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

      # A reason's counter is born with its first loss, which `increase` alone would not see.
      - alert: StreamdepthReadingsLost
        expr: |
          sum by (job, reason) (
            increase(streamdepth_unjudged_total[15m]) > 0
            or (streamdepth_unjudged_total unless streamdepth_unjudged_total offset 15m)
          )
          unless on (reason)
          streamdepth_unjudged_total{reason=~"warming|maintenance|retired|already_seen|empty|not_a_number"}
        labels:
          severity: warning
        annotations:
          summary: "Some readings are not judged: {{ $labels.reason }}"
          description: The service's log has the cause.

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
