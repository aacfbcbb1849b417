package main

import "errors"

func serveCommand() command {
	return describe("serve", "Run scripts on a schedule, and serve their records to Prometheus", func(a *app, _ settings) int {
		return a.fail(errors.New("serve is not available in this build"))
	})
}
