package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/scenario"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/source"
)

const (
	demoName = "demo"
	demoFile = "scenarios/demo.lua"
)

// SimModule declares the sim module, which builds this session's simulator.
func (s *Session) SimModule() *engine.Module { return scenario.Module(s) }

func (s *Session) startScenario(ctx context.Context, text []byte) error {
	s.useLive(source.Scenario, sim.New(s.config.Clock))
	s.scenarioDir = filepath.Dir(s.Name())
	if err := s.runScenario(ctx, s.Name(), text); err != nil {
		return err
	}
	_, err := s.sim.Connect()
	s.sim.Advance()
	s.sim.Begin()
	return err
}

// runScenario builds the simulated fabric. People pass scenarios around as data, so one always runs in the sandbox.
func (s *Session) runScenario(ctx context.Context, file string, text []byte) error {
	e := &engine.Engine{Modules: []*engine.Module{s.SimModule(), json.Module()}, Bundled: s.config.Bundled}
	script, err := e.Load(file, text)
	if err != nil {
		return err
	}
	var said strings.Builder
	result := e.Run(ctx, script, nil, engine.Options{
		Stdout:    &said,
		Stderr:    &said,
		Program:   "scenario",
		Role:      scenario.RoleScenario,
		Sandbox:   true,
		Clock:     s.config.Clock,
		MaxTime:   s.config.MaxTime,
		MaxMemory: s.config.MaxMemory,
	})
	if result.Err != nil {
		return errors.New(strings.TrimSpace(said.String()))
	}
	_, _ = io.WriteString(cmp.Or(s.config.Stderr, io.Discard), said.String()) // only its own prints
	return nil
}

// Simulator gives the simulator that is being built, and raises if there is none.
func (s *Session) Simulator(c engine.Call) *sim.Sim {
	if s.sim == nil || s.kind() != source.Scenario {
		c.Raise("there is no simulated fabric here: call this inside test.case, or in a scenario file")
	}
	return s.sim
}

// Beside gives a path that is relative to the scenario or test file.
func (s *Session) Beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.scenarioDir, path)
}

// Load starts the simulator from the demo scenario, or from a saved topology.
func (s *Session) Load(c engine.Call, file string) {
	simulator := s.Simulator(c)
	if file == demoName && s.config.Bundled != nil {
		demo, err := s.open(demoName)
		c.Check(err)
		c.Check(s.runScenario(c.Context(), demoName, demo.Scenario))
		return
	}
	c.Uses(s.Beside(file), engine.Reading)
	content, err := source.OpenReading(s.Beside(file))
	c.Reject(err)
	s.files = append(s.files, content.Path)
	c.Check(simulator.Load(content.Reading.Fabric))
}
