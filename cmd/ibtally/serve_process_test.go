package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// service is a program that runs beside a test.
type service struct {
	*exec.Cmd
	logFile string
}

func startService(t testing.TB, program string, args ...string) *service {
	t.Helper()
	s := &service{exec.Command(program, args...), writeServed(t, "log", "")}
	log, err := os.OpenFile(s.logFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	s.Stdout, s.Stderr = log, log
	s.Env = append(os.Environ(), fmt.Sprintf("IBSIM_SOCKNAME=serve%d%s", os.Getpid(), t.Name()), "IBTALLY_STATE_DIR="+t.TempDir())
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.end(syscall.SIGKILL) })
	return s
}

func (s *service) log() string {
	text, _ := os.ReadFile(s.logFile)
	return string(text)
}

func (s *service) end(signal syscall.Signal) (status int) {
	_ = s.Process.Signal(signal) // it may have ended already
	_ = s.Wait()
	return s.ProcessState.ExitCode()
}

// pollUntil waits for a state that matches a pattern, and gives the match's groups.
func pollUntil(t testing.TB, pattern string, state func() string) []string {
	t.Helper()
	wanted, tick := regexp.MustCompile(pattern), time.Tick(20*time.Millisecond)
	for deadline := time.Now().Add(time.Minute); ; <-tick {
		if now := state(); wanted.MatchString(now) {
			return wanted.FindStringSubmatch(now)
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never matched\n%.4000s", pattern, now)
		}
	}
}

func startExporter(t testing.TB, args ...string) (s *service, address string) {
	t.Helper()
	s = startService(t, binary(), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return s, pollUntil(t, `address=(\S+)\n`, s.log)[1]
}

// fetcher gives an answer's status and body, or the error.
func fetcher(client *http.Client, url string) func() string {
	return func() string {
		response, err := client.Get(url)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprintf("%d %s", response.StatusCode, body)
	}
}

func TestServeReopensItsDevice(t *testing.T) {
	t.Parallel()
	s, address := startExporter(t, "--fabric", "ibsim", "--interval", "50ms", "--stale-after", "1s", "--mad-timeout", "100ms")
	health, metrics := fetcher(http.DefaultClient, "http://"+address+"/healthz"), fetcher(http.DefaultClient, "http://"+address+"/metrics")
	for _, hosts := range []int{2, 3} {
		pollUntil(t, `^503 metrics: failed: .*ibsim`, health)
		pollUntil(t, `data_fresh\S+ 0\n`, metrics)
		device := startService(t, binary(), "simulate", "--fabric", writeServed(t, "fabric.lua", fmt.Sprintf("sim.fat_tree { hosts = %d }", hosts)))
		pollUntil(t, `^200 metrics: ok`, health)
		pollUntil(t, fmt.Sprintf(`(infiniband_hca_up\S+ 1\n){%d}`, 2*hosts), metrics)
		device.end(syscall.SIGKILL)
	}
	if status := s.end(syscall.SIGTERM); status != 0 {
		t.Errorf("status %d\n%s", status, s.log())
	}
}

func TestServeEndsOnSIGTERMDuringACommand(t *testing.T) {
	t.Parallel()
	mark := writeServed(t, "mark", "")
	s, _ := startExporter(t, writeServed(t, "slow.lua", fmt.Sprintf(`process.run { "sh", "-c", "echo $$ >%s; exec sleep 600" }`, mark)))
	child := pollUntil(t, `(\d+)\n`, (&service{logFile: mark}).log)[1]
	if status := s.end(syscall.SIGTERM); status != 0 || !strings.HasSuffix(s.log(), "level=INFO msg=stopped\n") {
		t.Errorf("status %d\n%s", status, s.log())
	}
	if _, err := os.Stat("/proc/" + child); err == nil {
		t.Error("the script's command still runs")
	}
}

func TestServeCarriesOnPastAStuckScript(t *testing.T) {
	t.Parallel()
	pipe := t.TempDir() + "/pipe"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	_, address := startExporter(t, "--fabric", writeServed(t, "fabric.lua", "sim.fat_tree {}"), "--max-time", "1s",
		writeServed(t, "stuck.lua", fmt.Sprintf(`fabric.discover() io.open(%q)`, pipe)), "metrics")
	pollUntil(t, `^503 stuck: failed: .*--max-time.*\nmetrics: ok`, fetcher(http.DefaultClient, "http://"+address+"/healthz"))
}

func TestServeOffersTLSAndPasswords(t *testing.T) {
	t.Parallel()
	// Making these from valid parameters does not fail.
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	hash, _ := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	both := writeServed(t, "both.pem", string(public)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	_, address := startExporter(t, "--fabric", "demo", "--web-config",
		writeServed(t, "web.yml", fmt.Sprintf("tls_server_config: {cert_file: %s, key_file: %[1]s}\nbasic_auth_users: {prom: %q}\n", both, hash)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(public)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	pollUntil(t, `(?s)^200 .*infiniband_switch_up`, fetcher(client, "https://prom:right@"+address+"/metrics"))
	for start, want := range map[string]string{"https://prom:wrong@": "401 ", "https://": "401 ", "http://prom:right@": "400 "} {
		if got := fetcher(client, start+address+"/metrics")(); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %.100s, want %s", start, got, want)
		}
	}
}

var benchedFabrics = []struct{ name, scenario string }{
	{"12000", "sim.fat_tree { pods = 20, leaves = 10, spines = 10, hosts = 10 } sim.traffic {}"},
	{"120000", "sim.fat_tree { pods = 43, leaves = 21, spines = 21, hosts = 23 } sim.traffic {}"},
}

// benchScript times a whole process, simulator included, and reports its peak memory.
func benchScript(b *testing.B, scenario string, args ...string) {
	args = append([]string{"--fabric", writeServed(b, "fabric.lua", scenario), "--virtual-time"}, args...)
	for b.Loop() {
		command := exec.Command(binary(), args...)
		if got := finish(b, command); got.status > 1 {
			b.Fatalf("status %d\n%s", got.status, got.stderr)
		}
		b.ReportMetric(float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "peak-MiB")
	}
}

func metricsOf(address string) func() string {
	return fetcher(http.DefaultClient, "http://"+address+"/metrics")
}
