//go:build peers

package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// These benchmarks run what users run, with its default options, on `ibtally simulate` in another process.

const lastRelease = "4e05312"

var largeRounds = flag.Int("serve-rounds", 100, "how many rounds BenchmarkLargeServe waits for")

// releaseBinary builds the last release from the repository's history.
func releaseBinary(b *testing.B) string {
	folder := b.TempDir()
	const script = `git -C ../.. archive "$1" | tar -x -C "$2" && cd "$2" && CGO_ENABLED=0 go build -o ibtally ./cmd/ibtally`
	if output, err := exec.Command("sh", "-c", script, "sh", lastRelease, folder).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(folder, "ibtally")
}

// steady is an old and busy fabric with one bad cable, and no link that comes and goes.
func steady(shape string) string {
	return "sim.fat_tree { " + shape + " }\nsim.traffic { age = '30d' }\nsim.bad_cable { port = 'leaf02/3' }\n"
}

// usage is what one command took.
type usage struct{ seconds, processor, mebibytes float64 }

func (s *simulator) usageOf(b *testing.B, program string, args ...string) usage {
	command := s.command(program, args...)
	command.Env = append(command.Env, "IBTALLY_STATE_DIR="+b.TempDir())
	seconds, mebibytes := measure(b, command)
	return usage{seconds, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), mebibytes}
}

// BenchmarkSteadyWatch takes the rounds from the third to the twenty-second, which are twice all the turns.
func BenchmarkSteadyWatch(b *testing.B) {
	const few, many = 2, 22
	release := releaseBinary(b)
	for name, shape := range map[string]string{"12000": smallTree, "120000": largeTree} {
		b.Run(name, func(b *testing.B) {
			s := startSimulate(b, steady(shape))
			perRound := func(program string, many int) float64 {
				watch := func(count int) usage {
					return s.usageOf(b, program, "watch", "--every", "1ms", "--count", fmt.Sprint(count))
				}
				return (watch(many).processor - watch(few).processor) / float64(many-few)
			}
			var seconds, ratios []float64
			for range *rounds {
				ours, theirs := perRound(binary(), many), perRound(release, few+4) // the release has no turns
				seconds, ratios = append(seconds, ours), append(ratios, ours/theirs)
			}
			b.Log("against the release:", ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(seconds), "cpu-s")
			b.ReportMetric(median(ratios), "x-release")
		})
	}
}

// BenchmarkSteadyMADs counts a round's queries over two simulated hours, so that every slower read has its turn.
func BenchmarkSteadyMADs(b *testing.B) {
	const few, many, ports = 2, 242, 12000
	scenario := writeServed(b, "steady.lua", steady(smallTree))
	// A check that reads nothing tells the count in each round.
	const check = `return { kinds = {}, run = function() io.stderr:write("sent ", fabric.stats().sent, "\n") end }`
	site := b.TempDir()
	if err := os.CopyFS(site, fstest.MapFS{"checks/count.lua": {Data: []byte(check)}}); err != nil {
		b.Fatal(err)
	}
	b.Setenv("IBTALLY_PATH", site)
	sentBy := func(count int) float64 {
		got := ibtally(b, "--fabric", scenario, "--virtual-time", "watch", "--count", fmt.Sprint(count), "--folder", b.TempDir())
		counts := regexp.MustCompile(`sent (\d+)`).FindAllStringSubmatch(got.stderr, -1)
		if counts == nil {
			b.Fatal(got)
		}
		sent, _ := strconv.ParseFloat(counts[len(counts)-1][1], 64) // the pattern has made sure
		return sent
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((sentBy(many)-sentBy(few))/(many-few)/ports, "MADs/port")
}

// BenchmarkLargeScripts lets this binary and the release's take turns on 120,000 ports.
func BenchmarkLargeScripts(b *testing.B) {
	release, s := releaseBinary(b), startSimulate(b, steady(largeTree))
	for _, line := range []string{"health", "report --output page.html"} {
		b.Run(strings.Fields(line)[0], func(b *testing.B) {
			var seconds, memory, times, processors, memories []float64
			for range *rounds {
				ours, theirs := s.usageOf(b, binary(), strings.Fields(line)...), s.usageOf(b, release, strings.Fields(line)...)
				seconds, memory = append(seconds, ours.seconds), append(memory, ours.mebibytes)
				times = append(times, ours.seconds/theirs.seconds)
				processors = append(processors, ours.processor/theirs.processor)
				memories = append(memories, ours.mebibytes/theirs.mebibytes)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(seconds), "s")
			b.ReportMetric(median(memory), "MiB")
			b.ReportMetric(median(times), "x-time")
			b.ReportMetric(median(processors), "x-cpu")
			b.ReportMetric(median(memories), "x-memory")
		})
	}
}

// BenchmarkLargeServe gives the peak memory of serve on 120,000 ports, while /report and /metrics are in use.
// Only the interval is not the default, to spare the waits between the rounds.
func BenchmarkLargeServe(b *testing.B) {
	simulated := startService(b, binary(), "simulate", "--fabric", writeServed(b, "steady.lua", steady(largeTree)))
	pollUntil(b, "ready", simulated.log)
	server, address := startExporter(b, "--fabric", "ibsim", "--interval", "1s")
	runs := regexp.MustCompile(`ibtally_serve_script_(runs|failures)_total\{script="\w+"\} (\d+)`)
	started, pages := time.Now(), 0
	for done := 0; done < *largeRounds; {
		<-time.After(30 * time.Second) // as Prometheus would
		if strings.HasPrefix(lastOf(b, "http://"+address+"/report"), "200") {
			pages++
		}
		for _, match := range runs.FindAllStringSubmatch(lastOf(b, "http://"+address+"/metrics"), -1) {
			if count, _ := strconv.Atoi(match[2]); match[1] == "runs" {
				done = count
			} else if count > 0 {
				b.Fatalf("a script has failed:\n%s", server.log())
			}
		}
	}

	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if peak == nil || pages == 0 {
		b.Fatalf("%d pages, and the status %q", pages, status)
	}
	kibibytes, _ := strconv.ParseFloat(string(peak[1]), 64) // the pattern has made sure
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kibibytes/1024, "MiB")
	b.ReportMetric(float64(pages), "pages")
	b.ReportMetric(time.Since(started).Seconds()/float64(*largeRounds), "round-s")
}

// lastOf reads a whole answer, and gives its status and its end.
func lastOf(b *testing.B, url string) string {
	const kept = 16 << 10
	response, err := http.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	var last []byte
	for piece := make([]byte, kept); err == nil; {
		var size int
		size, err = response.Body.Read(piece)
		last = append(last[max(len(last)-kept, 0):], piece[:size]...)
	}
	if err != io.EOF { //nolint:errorlint // a Reader gives it bare
		b.Fatal(err)
	}
	return fmt.Sprintf("%d %s", response.StatusCode, last)
}
