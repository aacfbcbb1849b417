package bindings

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/scenario"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
)

// The roles of interpreters that get the sim and test modules.
const (
	RoleScenario = scenario.RoleScenario
	RoleTest     = scenario.RoleTest
)

// runScenario builds the simulated fabric. A scenario is data that people pass around, so it always runs in the sandbox.
func (s *Session) runScenario(ctx context.Context, file string, source []byte) error {
	e := &engine.Engine{Modules: []*engine.Module{s.simModule(), json.Module()}, Bundled: s.config.Bundled}
	script, err := e.Load(file, source)
	if err != nil {
		return err
	}
	s.scenarioDir = filepath.Dir(file)
	var said strings.Builder
	result := e.Run(ctx, script, nil, engine.Options{Stdout: &said, Stderr: &said, Program: "scenario", Role: RoleScenario, Sandbox: true,
		Clock: s.config.Clock, MaxTime: s.config.MaxTime, MaxMemory: s.config.MaxMemory})
	if result.Err != nil {
		return errors.New(strings.TrimSpace(said.String()))
	}
	_, _ = io.WriteString(cmp.Or(s.config.Stderr, io.Discard), said.String()) // only its own prints
	return nil
}

// lab gives the simulator that is being built.
func (s *Session) lab(c call) *sim.Sim {
	if s.sim == nil || s.kind != sourceScenario {
		c.Raise("there is no simulated fabric here: call this inside test.case, or in a scenario file")
	}
	return s.sim
}

func (s *Session) simModule() *engine.Module { return scenario.Module(sessionLab{s}) }

// sessionLab is the session as the sim module sees it.
type sessionLab struct{ session *Session }

func (l sessionLab) Simulator(c call) *sim.Sim { return l.session.lab(c) }

func (sessionLab) CheckCounter(c call, name string) { indexOf(c, fullLayout, name) }

func (sessionLab) Find(f *fabric.Fabric, address fabric.Address) (*fabric.Port, error) {
	port, err := f.Find(address)
	if err != nil {
		return nil, (&fabricObject{Fabric: f}).withSuggestion(address, err)
	}
	return port, nil
}

func (l sessionLab) Load(c call, file string) {
	s := l.session
	if file == "demo" && s.config.Bundled != nil {
		s.lab(c)
		source, err := fs.ReadFile(s.config.Bundled, "scenarios/demo.lua")
		c.Check(err)
		dir := s.scenarioDir
		c.Check(s.runScenario(c.Context(), "demo", source))
		s.scenarioDir = dir
		return
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(s.scenarioDir, file)
	}
	f, err := loadTopology(file)
	c.Reject(err)
	c.Check(s.lab(c).Load(f))
}
