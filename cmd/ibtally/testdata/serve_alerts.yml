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
      - {series: 'infiniband_subnet_masters{port="dead"}', values: 0x30}
      - {series: 'infiniband_subnet_masters{port="healthy"}', values: 1x30}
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
          - {labels: '{alertname="InfinibandNotOneMaster",port="dead"}', value: 1}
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

  # Two flaps a day, a degrading link and bad optics; and where watch runs, only its faults that nobody has acknowledged.
  - interval: 5m
    input_series:
      - {series: 'infiniband_switch_port_link_downed_total{port="rare"}', values: 0x20 1x144 2x20}
      - {series: 'infiniband_switch_uplink_info{port="rare",uplink_type="SW"}', values: 1x190}
      - {series: 'infiniband_phy_received_total{port="worn"}', values: 0+1e14x190}
      - {series: 'infiniband_phy_raw_errors_total{port="worn"}', values: 0+2e9x190}
      - {series: 'infiniband_phy_received_total{port="fine"}', values: 0+1e14x190}
      - {series: 'infiniband_phy_raw_errors_total{port="fine"}', values: 0+1e7x190}
      - {series: 'infiniband_module_temperature_celsius{port="hot"}', values: 75x190}
      - {series: 'infiniband_module_rx_power_dbm{port="dim",lane="2"}', values: -8x190}
      - {series: 'infiniband_module_rx_power_low_dbm{port="dim"}', values: -6x190}
      - {series: 'ibtally_rdma_port_state_id{port="lost"}', values: 4x100 1x90}
      - {series: 'ibtally_rdma_port_state_id{port="spare"}', values: 1x190}
      - {series: 'ibtally_rdma_net_stat_total{port="crc",counter="rx_crc_errors_phy"}', values: 0+5x190}
      - {series: 'ibtally_rdma_net_stat_total{port="held",counter="rx_prio3_pause_duration"}', values: 0+1e8x190}
      - {series: 'ibtally_rdma_net_stat_total{port="holding",counter="tx_prio3_pause_duration"}', values: 0+1e8x190}
      - {series: 'ibtally_rdma_port_pcie_lanes{port="narrow"}', values: 8x190}
      - {series: 'ibtally_rdma_port_best_pcie_lanes{port="narrow"}', values: 16x190}
      - {series: 'ibtally_run_status', values: 0x190}
      - {series: 'ibtally_run_open_faults{job="watched",script="watch"}', values: 2x190}
      - {series: 'infiniband_switch_port_link_downed_total{job="watched",port="covered"}', values: 0+9x190}
      - {series: 'ibtally_fault_open{job="watched",port="new"}', values: 1x190}
      - {series: 'ibtally_fault_acknowledged{job="watched",port="new"}', values: 0x190}
      - {series: 'ibtally_fault_open{job="watched",port="known"}', values: 1x190}
      - {series: 'ibtally_fault_acknowledged{job="watched",port="known"}', values: 1x190}
    promql_expr_test:
      - expr: count by (alertname, port) (ALERTS{alertstate="firing"})
        eval_time: 15h
        exp_samples:
          - {labels: '{alertname="InfinibandLinkFlapping",port="rare"}', value: 1}
          - {labels: '{alertname="InfinibandLinkDegrading",port="worn"}', value: 1}
          - {labels: '{alertname="InfinibandModuleHot",port="hot"}', value: 1}
          - {labels: '{alertname="InfinibandLaneDim",port="dim"}', value: 1}
          - {labels: '{alertname="InfinibandFault",port="new"}', value: 1}
          - {labels: '{alertname="RdmaPortDown",port="lost"}', value: 1}
          - {labels: '{alertname="RoceBadCable",port="crc"}', value: 1}
          - {labels: '{alertname="RocePausedByNetwork",port="held"}', value: 1}
          - {labels: '{alertname="RoceHostCannotKeepUp",port="holding"}', value: 1}
          - {labels: '{alertname="RdmaPcieNarrow",port="narrow"}', value: 1}

  # Two fabrics in one job: the watcher of one does not silence the other's rules, and each alert says which it is.
  - interval: 1m
    input_series:
      - {series: 'ibtally_run_status{job="ib",fabric="compute"}', values: 0x30}
      - {series: 'ibtally_run_open_faults{job="ib",fabric="compute",script="watch"}', values: 0x30}
      - {series: 'infiniband_subnet_masters{job="ib",fabric="compute"}', values: 0x30}
      - {series: 'infiniband_subnet_masters{job="ib",fabric="storage"}', values: 0x30}
      - {series: 'infiniband_hca_port_saturated{job="ib",fabric="compute",counter="VL15Dropped"}', values: 1x30}
      - {series: 'infiniband_hca_port_saturated{job="ib",fabric="storage",counter="VL15Dropped"}', values: 1x30}
      - {series: 'ibtally_serve_info{job="ib",fabric="backup",instance="c"}', values: 1x5 stale}
      - {series: 'up{job="ib",instance="c"}', values: 1x5 0x25}
    promql_expr_test:
      - expr: count by (alertname, fabric) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="InfinibandNotOneMaster",fabric="storage"}', value: 1}
          - {labels: '{alertname="InfinibandCountersSaturated",fabric="compute"}', value: 1}
          - {labels: '{alertname="InfinibandCountersSaturated",fabric="storage"}', value: 1}
          - {labels: '{alertname="IbtallyDown",fabric="backup"}', value: 1}
