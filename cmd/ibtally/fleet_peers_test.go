//go:build peers

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var fleetSays = []string{
	"gpu[003,006]: mlx5_0/1: rate: expected 200 Gb/sec, found 100", "not checked: gpu008: no answer", "7 of 8 hosts answered\nstatus 1\n",
	"gpu[001-002]: <it's \"quoted\"><$(touch pwned) `id` 100%h; *>\n", "nothing was run", "interrupted 130",
}

func TestPeerFleetUnderSlurm(t *testing.T) {
	t.Parallel()
	script, _ := filepath.Abs("testdata/fleet.sh")
	got := finish(t, exec.Command(labTool("with-slurm"), "gpu[001-008]", script, binary(), "srun"))
	expect(t, got, 0, fleetSays...)
	expect(t, got, 0, "in a job: gpu003: mlx5_0/1: rate", "2 of 2 hosts answered",
		"gpu002: a job has all of it", "gpu007: Slurm has it as down", "gpu099: Slurm does not know it", "1 of 4 hosts answered")
}

func TestPeerFleetUnderClusterShell(t *testing.T) {
	t.Parallel()
	debianProgram(t, "clush", "clustershell")
	expect(t, finish(t, exec.Command("testdata/fleet.sh", binary(), "clush -R exec")), 0, fleetSays...)
}

// fleetOutput writes what clush would print for rdmastat's rates on some hosts with eight links each.
func fleetOutput(b *testing.B, hosts int) (clush string) {
	dir, random := b.TempDir(), rand.New(rand.NewPCG(19, 0))
	file, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	defer w.Flush()
	const link = `gpu%05d: {"type":"port_rate","device":"mlx5_%d","port":1,"sent_bytes_per_second":%d,"received_bytes_per_second":%[3]d,` +
		`"counters":{"rx_write_requests":%d,"rx_read_requests":2400,"rx_atomic_requests":0,"out_of_buffer":%d,"out_of_sequence":0,` +
		`"duplicate_request":0,"rnr_nak_retry_err":0,"packet_seq_err":0,"implied_nak_seq_err":0,"local_ack_timeout_err":0,` +
		`"req_cqe_error":0,"resp_cqe_error":0}}` + "\n"
	for host := 1; host <= hosts; host++ {
		for device := range 8 {
			fmt.Fprintf(w, link, host, device, 4e10+random.IntN(1e9), 1e5+random.IntN(1e4), random.IntN(1000)/999)
		}
		fmt.Fprintf(w, `gpu%05d: {"type":"summary","script":"rdmastat","status":0}`+"\n", host)
	}
	clush = filepath.Join(dir, "clush")
	if err := os.WriteFile(clush, []byte("#!/bin/sh\nexec cat "+file.Name()), 0o755); err != nil {
		b.Fatal(err)
	}
	return clush
}

// BenchmarkFleet merges the records of 10,000 hosts, and of 1,000.
func BenchmarkFleet(b *testing.B) {
	seconds, memory := map[int][]float64{}, 0.0
	clush := map[int]string{1000: fleetOutput(b, 1000), 10000: fleetOutput(b, 10000)}
	for range *rounds {
		for _, hosts := range []int{1000, 10000} {
			var took float64
			took, memory = measure(b, exec.Command(binary(), "fleet", "--via", clush[hosts], "--hosts", fmt.Sprintf("gpu[00001-%05d]", hosts), "--", "rdmastat"))
			seconds[hosts] = append(seconds[hosts], took)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds[10000]), "s")
	b.ReportMetric(memory, "MiB")
	b.ReportMetric(median(seconds[10000])/median(seconds[1000]), "x-time")
}
