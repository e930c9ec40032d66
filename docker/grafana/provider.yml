apiVersion: 1
providers:
  - { name: streamdepth, type: file, options: { path: /etc/grafana/dashboards } }
