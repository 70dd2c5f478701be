global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: portent
    static_configs: [{targets: ["portent:7470"]}]
    authorization: {credentials_file: /run/secrets/read-token}
