package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/engine/serve"
)

func serveCommand() command {
	c := describe("serve", "Run scripts on a schedule, and serve their records to Prometheus", (*app).serve,
		argument("script", "a script, in quotes with its own arguments if it has any (default metrics and watch)", false, true),
		engine.Flag{Names: []string{"--host-only"}, Help: "run the default scripts on this host's own links, and send no MAD"},
		option("--listen", "ADDR", "where to serve /metrics, /healthz and /report (default "+defaultListen+")"),
		period("--interval", "from one round of the scripts to the next (default 30s)"),
		period("--rediscover", "keep a topology that is not seen to change for this long (default 10m)"),
		period("--stale-after", "withdraw results older than this (default 5m, or three intervals if that is longer)"),
		option("--shard", "I/N", "read only the Ith of N shares of the nodes, counting from 1"),
		engine.Flag{Names: []string{"--web-config"}, Type: "file", Help: "TLS and basic authentication, in the format of Prometheus's exporter-toolkit"})
	c.header.Description = "The scripts run one after another, each for at most --max-time (default 2m). None can reset a counter, and a scrape sends no MAD."
	c.header.Examples = []string{"ibtally serve", "ibtally serve metrics 'watch --exec /usr/local/bin/page'", "ibtally serve --listen :9315 --shard 1/2",
		"ibtally serve --device mlx5_4 --fabric-label storage --listen :9316"}
	return c
}

const defaultListen = "127.0.0.1:9315"

func (a *app) serve(args settings) int {
	server, err := a.newServer(args, nil)
	if err != nil {
		return a.fail(err)
	}
	listener, err := net.Listen("tcp", cmp.Or(args.text("--listen"), defaultListen))
	if err != nil {
		return a.fail(fmt.Errorf("%w: give --listen a free address, such as %s", err, defaultListen))
	}
	log := a.logger()
	restore := engine.Intercept(a.ctx, func(signal syscall.Signal) bool {
		if signal == syscall.SIGHUP {
			log.Info("reading the rules and acknowledgements again")
			server.Wake()
		}
		return signal == syscall.SIGHUP
	}, syscall.SIGHUP)
	defer restore()
	if err := server.Serve(a.ctx, listener, args.text("--web-config")); err != nil {
		log.Error("stopped", "error", err)
		return engine.StatusWrong
	}
	log.Info("stopped")
	return engine.StatusClean
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(a.stderr, nil)) }

// newServer checks all that can be checked before the first run. A clock, if given, replaces the system's.
func (a *app) newServer(args settings, clock engine.Clock) (*serve.Server, error) {
	for _, name := range []string{"--allow-reset", "--format", "--output"} {
		if a.globals.has(name) {
			return nil, fmt.Errorf("serve only reads, and only serves Prometheus text: leave out %s", name)
		}
	}
	config := serve.Config{Interval: cmp.Or(args.duration("--interval"), 30*time.Second), Log: a.logger()}
	if config.StaleAfter = cmp.Or(args.duration("--stale-after"), max(5*time.Minute, 3*config.Interval)); config.StaleAfter <= config.Interval {
		return nil, fmt.Errorf("--stale-after must be longer than the interval of %v, or every result is withdrawn before the next", config.Interval)
	}
	shard, shards, err := parseShard(args)
	if err != nil {
		return nil, err
	}
	if err := serve.CheckWebConfig(args.text("--web-config")); err != nil {
		return nil, fmt.Errorf("--web-config: %s cannot be used: %w", args.text("--web-config"), err)
	}
	if config.Jobs, err = a.jobs(scriptsOf(args, shards)); err != nil {
		return nil, err
	}
	config.Options, err = a.start(func(c *bindings.Config) {
		c.Rediscover, c.Shard, c.Shards, c.Clock = cmp.Or(args.duration("--rediscover"), 10*time.Minute), shard, shards, cmp.Or(clock, c.Clock)
	})
	if _, virtual := config.Options.Clock.(*engine.VirtualClock); virtual && err == nil {
		err = errors.New("serve goes by the real time, as Prometheus does: leave out --virtual-time and IBTALLY_VIRTUAL_TIME")
	}
	if err != nil {
		return nil, err
	}
	config.Options.Clock, config.Options.MaxTime = cmp.Or(clock, config.Options.Clock), cmp.Or(config.Options.MaxTime, 2*time.Minute)
	config.Info = []record.Field{record.Text("version", cmp.Or(version, "development")), record.Text("source", a.session.Source()),
		record.Integer("shard", uint64(shard)), record.Integer("shards", uint64(shards))}
	return serve.New(config), nil
}

func parseShard(args settings) (shard, shards int, err error) {
	if !args.has("--shard") {
		return 1, 1, nil
	}
	first, second, _ := strings.Cut(args.text("--shard"), "/")
	shard, firstError := strconv.Atoi(first)
	shards, err = strconv.Atoi(second)
	if firstError != nil || err != nil || shard < 1 || shard > shards {
		return 0, 0, fmt.Errorf("--shard: %q is not I/N with I from 1 to N, such as 1/2 on one host and 2/2 on another", args.text("--shard"))
	}
	return shard, shards, nil
}

// scriptsOf gives the scripts to run. A shard is too little for watch, which follows symptoms from switch to switch.
func scriptsOf(args settings, shards int) []string {
	lines := args.all("script")
	switch {
	case lines == nil && args.has("--host-only"):
		return []string{"metrics --host-only", "watch --host-only"}
	case lines == nil && shards > 1:
		return []string{"metrics"}
	case lines == nil:
		return []string{"metrics", "watch"}
	}
	return lines
}

// jobs loads each script and parses its arguments.
func (a *app) jobs(lines []string) (jobs []serve.Job, err error) {
	a.residents = map[*engine.Script]*engine.Resident{}
	taken := map[string]bool{}
	for _, line := range lines {
		words, err := splitWords(line)
		if err != nil {
			return nil, err
		}
		s, err := a.find(words[0])
		if err != nil {
			return nil, err
		}
		args, err := a.engine.Parse(s.Header, nil, words[1:])
		if err == nil && (args.Help || args.Version) {
			err = errors.New("that would not run the script")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; `ibtally %s --help` lists its options, and global ones go outside the quotes", line, err, words[0])
		}
		// The name is a label, so a script that is given twice needs two.
		for n, name := 2, s.Name; taken[s.Name]; n++ {
			s.Name = name + "-" + strconv.Itoa(n)
		}
		taken[s.Name] = true
		run := func(ctx context.Context, o engine.Options) engine.Result { return a.runJob(ctx, s, args, o) }
		jobs = append(jobs, serve.Job{Name: s.Name, Run: run})
	}
	return jobs, nil
}

func (a *app) runJob(ctx context.Context, s *engine.Script, args *engine.Arguments, o engine.Options) engine.Result {
	if a.residents[s] == nil {
		a.residents[s] = a.engine.Resident(s, args)
	}
	a.session.BeginTurn(o.Round)
	result := a.residents[s].Round(ctx, o)
	if result.Stuck {
		a.replaceSession()
	}
	return result
}

// replaceSession leaves the session to a script that is stuck in it. The scripts that wait there start anew.
func (a *app) replaceSession() {
	for _, resident := range a.residents {
		resident.Stop()
	}
	clear(a.residents)
	a.session.Release()
	a.session = a.session.Successor()
	a.engine = &engine.Engine{Modules: a.session.Modules(), Bundled: a.engine.Bundled, SearchPath: a.engine.SearchPath}
}

// splitWords splits a script from its arguments at spaces outside quotes. The path of a file stays whole.
func splitWords(line string) (words []string, err error) {
	if info, err := os.Stat(line); err == nil && !info.IsDir() {
		return []string{line}, nil
	}
	var quote rune
	inWord := false
	for _, r := range line {
		if quote == 0 && unicode.IsSpace(r) {
			inWord = false
			continue
		} else if !inWord {
			words, inWord = append(words, ""), true
		}
		switch {
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		default:
			words[len(words)-1] += string(r)
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("%s: the closing %c is missing", line, quote)
	} else if len(words) == 0 {
		return nil, errors.New("a script's name is empty: is a shell variable unset?")
	}
	return words, nil
}
