# For `promtool test rules`: each alert fires on its fault, and none on a healthy port with old errors.
rule_files: [../../../docs/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'infiniband_switch_port_symbol_error_total{port="healthy"}', values: 90000+1x30}
      - {series: 'infiniband_switch_port_link_downed_total{port="healthy"}', values: 40x20 41x10}
      - {series: 'infiniband_switch_port_state_id{port="never-cabled"}', values: 1x30}
      - {series: 'infiniband_switch_port_state_id{port="host-off"}', values: 4x5 1x25}
      - {series: 'infiniband_switch_uplink_info{port="host-off",uplink_type="CA"}', values: 1x5 stale}
      - {series: 'infiniband_hca_port_receive_errors_total{port="bad"}', values: 0+660x30}
      - {series: 'infiniband_switch_port_link_downed_total{port="flap"}', values: 0+1x30}
      - {series: 'infiniband_switch_port_state_id{port="lost"}', values: 4x5 1x25}
      - {series: 'infiniband_switch_uplink_info{port="lost",uplink_type="SW"}', values: 1x5 stale}
      - {series: 'infiniband_switch_port_state_id{port="init"}', values: 2x30}
      - {series: 'infiniband_switch_port_rate_bytes_per_second{port="slow"}', values: 1x30}
      - {series: 'infiniband_switch_port_best_rate_bytes_per_second{port="slow"}', values: 2x30}
      - {series: 'infiniband_switch_port_transmit_discards_total{port="drops"}', values: 0+6600x30}
      - {series: 'infiniband_hca_up{port="silent"}', values: 0x30}
      - {series: 'infiniband_hca_port_saturated{counter="VL15Dropped"}', values: 1x30}
      - {series: 'ibtally_finding{port="found"}', values: 1x30}
      - {series: 'ibtally_run_status', values: 3x30}
      - {series: 'ibtally_run_unchecked', values: 1x30}
      - {series: 'ibtally_serve_data_fresh', values: 0x30}
      - {series: 'ibtally_sweep_timestamp_seconds{instance="textfile"}', values: 0x30}
      - {series: 'ibtally_serve_info{instance="shard"}', values: 1x5 stale}
      - {series: 'up{instance="shard"}', values: 1x5 0x25}
      - {series: 'up{instance="unrelated",port="other"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, port) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="InfinibandBadCable",port="bad"}', value: 1}
          - {labels: '{alertname="InfinibandLinkFlapping",port="flap"}', value: 1}
          - {labels: '{alertname="InfinibandSwitchLinkDown",port="lost"}', value: 1}
          - {labels: '{alertname="InfinibandLinkNotActive",port="init"}', value: 1}
          - {labels: '{alertname="InfinibandLinkSlow",port="slow"}', value: 1}
          - {labels: '{alertname="InfinibandDiscards",port="drops"}', value: 1}
          - {labels: '{alertname="InfinibandNodeSilent",port="silent"}', value: 1}
          - {labels: '{alertname="InfinibandCountersSaturated"}', value: 1}
          - {labels: '{alertname="IbtallyFinding",port="found"}', value: 1}
          - {labels: '{alertname="IbtallyUnchecked"}', value: 1}
          - {labels: '{alertname="IbtallyScriptFailing"}', value: 1}
          - {labels: '{alertname="IbtallyTextfileStale"}', value: 1}
          - {labels: '{alertname="IbtallyDown"}', value: 1}
