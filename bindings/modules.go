package bindings

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/acks"
	"github.com/ibtally/ibtally/bindings/internal/bit"
	"github.com/ibtally/ibtally/bindings/internal/clock"
	"github.com/ibtally/ibtally/bindings/internal/config"
	"github.com/ibtally/ibtally/bindings/internal/csv"
	"github.com/ibtally/ibtally/bindings/internal/history"
	"github.com/ibtally/ibtally/bindings/internal/html"
	"github.com/ibtally/ibtally/bindings/internal/journal"
	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/localhost"
	"github.com/ibtally/ibtally/bindings/internal/luatest"
	"github.com/ibtally/ibtally/bindings/internal/out"
	"github.com/ibtally/ibtally/bindings/internal/process"
	"github.com/ibtally/ibtally/bindings/internal/query"
	"github.com/ibtally/ibtally/bindings/internal/routes"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/sqlite"
	"github.com/ibtally/ibtally/bindings/internal/state"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/bindings/internal/term"
	"github.com/ibtally/ibtally/bindings/internal/text"
	"github.com/ibtally/ibtally/bindings/internal/web"
	"github.com/ibtally/ibtally/engine"
)

// General gives the modules that need no fabric, for programs that embed the engine.
func General() []*engine.Module {
	return []*engine.Module{
		out.Module(), clock.Module(), json.Module(), csv.Module(), config.Module(), journal.Module(), term.Module(),
		process.Module(), html.Module(), text.Module(), web.Module(), bit.Module(),
	}
}

// Modules gives every module. Nothing is opened until a script uses it.
func (s *Session) Modules() []*engine.Module {
	return append(modulesOf(s.inner), luatest.Module(s.inner, &s.tests, modulesOf))
}

// modulesOf gives all but the test module, which runs scripts on sessions of their own.
func modulesOf(s *session.Session) []*engine.Module {
	book := acks.NewBook(s)
	sources := slices.Concat(
		[]*engine.Module{subnet.Module(s), sweeps.PMAModule(s), sweeps.SMPModule(s), sweeps.SAModule(s), sweeps.PHYModule(s)},
		[]*engine.Module{routes.Module(s), history.Module(s)},
		localhost.Modules(s.Host),
	)
	return slices.Concat(
		sources,
		[]*engine.Module{query.Module(sources), state.Module(s), sqlite.Module(s), book.Module()},
		General(),
		[]*engine.Module{s.SimModule()},
	)
}
