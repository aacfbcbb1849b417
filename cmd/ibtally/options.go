package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/scripts"
)

const (
	errBrokenPipe    = syscall.EPIPE
	statusBrokenPipe = 128 + int(syscall.SIGPIPE)
)

func option(name, placeholder, help string) engine.Flag {
	return engine.Flag{Names: []string{name}, Placeholder: placeholder, Help: help}
}

func integer(name string, low, high float64, help string) engine.Flag {
	return engine.Flag{Names: []string{name}, Type: "integer", Min: &low, Max: &high, Help: help}
}

func period(name, help string) engine.Flag {
	return engine.Flag{Names: []string{name}, Type: "duration", Positive: true, Help: help}
}

var globalFlags = []engine.Flag{
	option("--fabric", "SOURCE", "hardware (the default), demo, ibsim, or a file: a saved topology, a scenario, a snapshot or an ibdiagnet dump; also IBTALLY_FABRIC"),
	{Names: []string{"--format"}, Choices: engine.Formats, Help: "json is one object a line"},
	option("--output", "FILE", "replace this file, whole or not at all"),
	{Names: []string{"--fail-on"}, Choices: engine.Severities, Help: "only findings of this severity or worse make the status 1"},
	option("--sysfs", "DIR", "the folder that stands for /sys"),
	{Names: []string{"--node-name-map"}, Type: "file", Help: "names for node GUIDs (default /etc/rdma/ib-node-name-map)"},
	option("--device", "NAME", "the local adapter, and so the fabric and its memory (default: the first with an active InfiniBand port)"),
	integer("--device-port", 1, 254, "its port"),
	option("--fabric-label", "NAME", "the label fabric of every metric, and that field of what watch gives to --exec"),
	{Names: []string{"--m-key"}, Type: "mask", Placeholder: "KEY", Help: "the M_Key; IBTALLY_M_KEY keeps it off the command line"},
	{Names: []string{"--m-keys"}, Type: "file", Help: "each port's own M_Key (default /var/cache/opensm/guid2mkey)"},
	{Names: []string{"--vs-keys"}, Type: "file", Help: "the keys for PHY data (default /var/cache/opensm/guid2vskey)"},
	integer("--pkey-index", 0, 65535, "the P_Key index of PMA and SA requests"),
	integer("--service-level", 0, 15, "use this SL, and do not ask the SA"),
	period("--mad-timeout", "for each attempt (default 500ms)"),
	integer("--mad-attempts", 1, 100, "for each request (default 3)"),
	integer("--smp-window", 1, 4096, "SMPs in flight (default 8)"),
	integer("--pma-window", 1, 4096, "PMA requests in flight (default 128)"),
	integer("--pma-window-per-lid", 1, 256, "of those, to one LID (default 2)"),
	option("--trace", "", "log every MAD to standard error, without keys"),
	option("--allow-reset", "", "let -e and the REPL reset counters"),
	option("--sandbox", "", "take away files, processes, the environment and resets"),
	period("--max-time", "stop a script that runs longer"),
	option("--max-memory", "SIZE", "stop a script that needs more, as in 512M (default 1G)"),
	option("--virtual-time", "", "on a simulated fabric, skip every wait; also IBTALLY_VIRTUAL_TIME=1"),
	{Names: []string{"--version"}, Type: "version", Help: "print the version"},
}

func findGlobal(name string) bool {
	return slices.ContainsFunc(globalFlags, func(f engine.Flag) bool { return f.Names[0] == name })
}

// settings holds options that have been checked. The last use of each counts.
type settings []engine.Use

func (s settings) all(name string) (texts []string) {
	for _, use := range s {
		if use.Flag.Names[0] == name {
			texts = append(texts, use.Text)
		}
	}
	return texts
}

func (s settings) has(name string) bool { return s.all(name) != nil }

func (s settings) text(name string) string {
	texts := append([]string{""}, s.all(name)...)
	return texts[len(texts)-1]
}

func (s settings) number(name string) (n float64) {
	for _, use := range s {
		if use.Flag.Names[0] == name {
			n, _ = use.Flag.Number(use.Text) // parsing has checked it
		}
	}
	return n
}

func (s settings) duration(name string) time.Duration {
	return time.Duration(s.number(name) * float64(time.Second))
}

var sizePattern = regexp.MustCompile(`^(\d+\.?\d*) ?([KMGT]?)(?:I?B)?$`)

func parseSize(text string) (uint64, error) {
	if match := sizePattern.FindStringSubmatch(strings.ToUpper(text)); match != nil {
		n, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		if size := n * float64(uint64(1)<<(10*strings.Index("_KMGT", cmp.Or(match[2], "_")))); size >= 16<<20 && size < 1<<50 {
			return uint64(size), nil
		}
	}
	return 0, fmt.Errorf("--max-memory: %q is not a size of 16M or more, such as 512M or 2G", text)
}

func (a *app) access() (bindings.Access, error) {
	g := a.globals
	access := bindings.Access{Device: g.text("--device"), Port: int(g.number("--device-port")), NodeNameMap: g.text("--node-name-map"), MAD: mad.Config{
		SMPWindow: int(g.number("--smp-window")), PMAWindow: int(g.number("--pma-window")), PMAWindowPerLID: int(g.number("--pma-window-per-lid")),
		Timeout: g.duration("--mad-timeout"), Attempts: int(g.number("--mad-attempts")), PKeyIndex: uint16(g.number("--pkey-index")),
	}}
	access.VSKeys, access.MKeys = g.text("--vs-keys"), g.text("--m-keys")
	if g.has("--service-level") {
		access.Level = new(uint8(g.number("--service-level")))
	}
	if g.has("--trace") {
		access.MAD.Trace = func(line string) { fmt.Fprintln(a.stderr, line) }
	}
	var err error
	if access.MAD.MKey, err = engine.ParseUint(cmp.Or(g.text("--m-key"), a.mKey, "0")); err != nil {
		return access, fmt.Errorf("IBTALLY_M_KEY: %w", err)
	}
	return access, nil
}

// virtualStart is now, unless an exercise needs a memory of the past.
func virtualStart() (time.Time, error) {
	text := os.Getenv("IBTALLY_VIRTUAL_START")
	if text == "" {
		return time.Now(), nil
	}
	start, err := time.ParseInLocation("2006-01-02 15:04", text, time.Local)
	if err != nil {
		return start, fmt.Errorf("IBTALLY_VIRTUAL_START: %q is not a time such as 2026-01-05 02:30", text)
	}
	return start, nil
}

// options turns the global options into an interpreter's and a session's.
func (a *app) options() (engine.Options, bindings.Config, error) {
	g := a.globals
	memory, sizeError := parseSize(cmp.Or(g.text("--max-memory"), "1G"))
	access, accessError := a.access()
	source := cmp.Or(g.text("--fabric"), os.Getenv("IBTALLY_FABRIC"), "hardware")
	var clock engine.Clock = engine.RealClock{}
	var misuse error
	if isReal := source == "hardware" || source == "ibsim"; isReal && g.has("--virtual-time") {
		misuse = errors.New("--virtual-time needs a simulated fabric, such as --fabric demo")
	} else if !isReal && (g.has("--virtual-time") || os.Getenv("IBTALLY_VIRTUAL_TIME") == "1") {
		var start time.Time
		start, misuse = virtualStart()
		clock = engine.NewVirtualClock(start)
	}
	for _, name := range []string{"--fabric", "--output", "--sysfs", "--fabric-label"} {
		if g.has(name) && g.text(name) == "" {
			misuse = fmt.Errorf("%s is empty: is a shell variable unset?", name)
		}
	}
	options := engine.Options{Stdout: a.stdout, Stderr: a.stderr, Format: g.text("--format"), Output: g.text("--output"), Clock: clock, Program: a.program,
		Source: source, MaxTime: g.duration("--max-time"), MaxMemory: memory, Sandbox: g.has("--sandbox"), AllowResets: g.has("--allow-reset"),
		FailOn: g.text("--fail-on")}
	label := g.text("--fabric-label")
	if label != "" {
		options.Labels = []record.Field{record.Text("fabric", label)}
	}
	return options, bindings.Config{Fabric: source, Label: label, Sysfs: g.text("--sysfs"), Clock: clock, Access: access, Bundled: scripts.FS, Stderr: a.stderr,
		MaxTime: options.MaxTime, MaxMemory: memory}, cmp.Or(sizeError, accessError, misuse)
}

// start loads the source of counters, and names it if it is not hardware.
func (a *app) start(adjust func(*bindings.Config)) (engine.Options, error) {
	options, config, err := a.options()
	if adjust != nil {
		adjust(&config)
	}
	if err != nil {
		return options, err
	}
	err = a.load(config.Fabric, func() error { return a.session.Configure(a.ctx, config) })
	if err != nil {
		return options, err
	}

	if notice := a.session.Notice(); notice != "" {
		fmt.Fprintf(a.stderr, "%s: %s\n", a.program, notice)
	}
	for _, warning := range a.session.Warnings() {
		fmt.Fprintf(a.stderr, "%s: %s\n", a.program, record.Printable(warning, false))
	}
	options.Inputs = slices.Concat(a.session.Files(), a.globals.all("--node-name-map"), a.globals.all("--vs-keys"), a.globals.all("--m-keys"))
	return options, nil
}
