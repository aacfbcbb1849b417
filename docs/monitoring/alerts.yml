# Alert rules for `ibtally serve` and `ibtally metrics`. They judge what rises: a healthy fabric has many counters above 0.
groups:
  - name: ibtally-watch
    rules:
      - alert: InfinibandFault
        expr: ibtally_fault_open unless ibtally_fault_acknowledged == 1
        labels: {severity: "{{ $labels.severity }}"}
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.place }}. `ibtally events` has the details."
          hosts: "{{ $labels.hosts }}"

  # Where watch runs, it covers what most of these do, and they keep quiet. They know nothing of acknowledgements.
  - name: infiniband
    rules:
      - alert: InfinibandBadCable
        expr: >
          (rate({__name__=~"infiniband_(switch|hca)_port_symbol_error_total"}[5m]) > 10
          or rate({__name__=~"infiniband_(switch|hca)_port_receive_errors_total"}[5m]) > 10
          or rate({__name__=~"infiniband_(switch|hca)_port_link_error_recovery_total"}[5m]) > 5 / 60
          or rate({__name__=~"infiniband_(switch|hca)_port_local_link_integrity_errors_total"}[5m]) > 0
          or rate({__name__=~"infiniband_(switch|hca)_port_excessive_buffer_overrun_errors_total"}[5m]) > 0)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        labels: {severity: critical}
        annotations:
          summary: Damaged data is arriving. Reseat and clean both ends, then replace the cable.
          # Names are looked up here and not joined in the expression, which would lose the alert while the link is down.
          cable: &cable >-
            {{ with printf "last_over_time({__name__=~'infiniband_.+_uplink_info',guid='%s',port='%s'}[1d])" $labels.guid $labels.port | query -}}
            {{ with (first .).Labels }}{{ .switch }}{{ .hca }}/{{ .port }} <-> {{ .uplink }}/{{ .uplink_port }}{{ end }}{{ end }}

      - alert: InfinibandLinkFlapping
        expr: >
          (increase(infiniband_switch_port_link_downed_total[15m]) >= 3
          or increase(infiniband_switch_port_link_downed_total[25h]) >= 2
            and on (job, guid, port) infiniband_switch_uplink_info{uplink_type="SW"})
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        labels: {severity: critical}
        annotations:
          summary: The link keeps going down. Unless its host is rebooting, reseat or replace the cable.
          cable: *cable

      - alert: InfinibandSwitchLinkDown
        expr: >
          (infiniband_switch_port_state_id == 1
          and on (job, guid, port) last_over_time(infiniband_switch_uplink_info{uplink_type="SW"}[1d]))
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A link between switches that was up in the last day is down.
          cable: *cable

      - alert: InfinibandNotOneMaster
        expr: infiniband_subnet_masters != 1 unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 2m # a standby needs about a minute to take over
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} subnet managers answer as master. `ibtally health` says which, and what to do."

      - alert: InfinibandLinkNotActive
        expr: >
          (infiniband_switch_port_state_id == 2 or infiniband_switch_port_state_id == 3)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The link is up and carries no data. Check that a subnet manager is running.
          cable: *cable

      - alert: InfinibandLinkSlow
        expr: >
          (infiniband_switch_port_rate_bytes_per_second < infiniband_switch_port_best_rate_bytes_per_second)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The link runs below what both ends allow. Check the cable's rating, and reseat it.
          cable: *cable

      - alert: InfinibandDiscards
        expr: >
          (rate({__name__=~"infiniband_(switch|hca)_port_transmit_discards_total"}[5m]) > 100)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The port drops packets. Look for congestion at the receiver behind it.
          cable: *cable

      - alert: InfinibandNodeSilent
        expr: >
          (infiniband_switch_up == 0 or infiniband_hca_up == 0)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The node is on the fabric and its counters cannot be read, so no other rule covers it.

      - alert: InfinibandCountersSaturated
        expr: count by (job, fabric, counter) ({__name__=~"infiniband_(switch|hca)_port_saturated"})
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.counter }} is stuck at its maximum on {{ $value }} ports, so no rule sees it rise. Clear it with perfquery."

  # `watch` finds these itself, so they speak only without it. Every link has raw errors, and half have some after FEC.
  - name: infiniband-phy
    rules:
      - alert: InfinibandLinkDegrading
        expr: >
          (rate(infiniband_phy_raw_errors_total[15m]) / rate(infiniband_phy_received_total[15m]) > 1e-5
          or rate(infiniband_phy_effective_errors_total[15m]) / rate(infiniband_phy_received_total[15m]) > 1e-11)
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The bit error rate is above NVIDIA's limit. `ibtally inspect` says which part to suspect.
          cable: *cable

      - alert: InfinibandModuleHot
        expr: infiniband_module_temperature_celsius > 70 unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The module is above 70 C. Check the fans and the airflow.
          cable: *cable

      - alert: InfinibandLaneDim
        expr: >
          infiniband_module_rx_power_dbm < ignoring (lane) group_left infiniband_module_rx_power_low_dbm
          unless on (job, fabric) ibtally_run_open_faults{script="watch"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Lane {{ $labels.lane }} gets less light than its module's limit. Clean the fibre at both ends.
          cable: *cable

  # These need `metrics --host` or `--host-only` on each host.
  - name: rdma-hosts
    rules:
      - alert: RdmaPortDown
        expr: ibtally_rdma_port_state_id != 4 and max_over_time(ibtally_rdma_port_state_id[1d]) == 4
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} was active in the last day, and is not now. Check its cable."

      - alert: RoceBadCable
        expr: increase(ibtally_rdma_net_stat_total{counter=~"rx_(crc_errors|symbol_err)_phy"}[15m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "Damaged packets arrive at {{ $labels.netdev }}. Clean and reseat both ends, then replace the cable."

      - alert: RocePausedByNetwork
        expr: rate(ibtally_rdma_net_stat_total{counter=~"rx_.+_pause_duration"}[15m]) / 1e6 > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The switch holds {{ $labels.netdev }} back. Look there for congestion, or for a host that pauses it."

      - alert: RoceHostCannotKeepUp
        expr: rate(ibtally_rdma_net_stat_total{counter=~"tx_.+_pause_duration"}[15m]) / 1e6 > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.netdev }} holds its switch back. Check its PCIe link and the receiving program."

      - alert: RdmaPcieNarrow
        expr: ibtally_rdma_port_pcie_lanes < ibtally_rdma_port_best_pcie_lanes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} has fewer PCIe lanes than it can use. Reseat the adapter."

  - name: ibtally
    rules:
      - alert: IbtallyFinding
        expr: ibtally_finding
        for: 2m
        labels: {severity: '{{ or $labels.severity "warning" }}'}
        annotations:
          summary: "{{ $labels.script }} finds {{ $labels.kind }} at {{ $labels.node }} {{ $labels.port }}. Run it for the details."

      - alert: IbtallyUnchecked
        expr: ibtally_run_unchecked > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.script }} cannot check everything. ibtally_unchecked says where."

      - alert: IbtallyScriptFailing
        expr: ibtally_serve_script_success == 0 or ibtally_serve_data_fresh == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.script }} gives no new results. /healthz and the log say why."

      - alert: IbtallyTextfileStale
        expr: time() - ibtally_sweep_timestamp_seconds > 900 unless on (job, instance, fabric) ibtally_serve_info
        labels: {severity: critical}
        annotations:
          summary: The textfile is more than 15 minutes old. Check the job that writes it.

      - alert: IbtallyDown
        expr: >
          (up == 0) * on (job, instance) group_left (fabric) topk by (job, instance) (1, last_over_time(ibtally_serve_info[1d]))
          or absent(ibtally_run_status)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An exporter gives no data, so its share of the fabric is not watched.
