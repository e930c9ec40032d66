global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # Scrape every worker: each shows only its own partitions. Give each consumer group its own job.
  - job_name: streamdepth
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464 }
